"""A tree as Markdown or as plain text, with a blank line between blocks."""

import re
from collections.abc import Iterable

from turbohtml import Element, Node, Text, parse

from lagotto.reading.html import code, tables
from lagotto.reading.html.inline import BREAK, InlineWriter
from lagotto.reading.html.links import LinkResolver
from lagotto.reading.html.outline import BLOCK_TAGS, HEADINGS, block_parents
from lagotto.reading.html.tidy import tidy
from lagotto.types import Format

_DEEPEST_INDENT = 10  # lists and quotes any deeper are not indented further
_BLOCK_START = re.compile(r"(?:#{1,6}|[-+*])(?: |$)|>|~~~|[-=_* ]+$|\[[^\]]*\]:|(\d{1,9})[.)](?: |$)")
_NESTED_LIST = re.compile(r"(?:-|1\.) ")
_OWN_LINE = re.compile(r"(?:> )*(?:```|(?:-|\d+\.)\n)")
_CONTAINERS = BLOCK_TAGS | {"td", "th"}


def write(root: Element, resolve: LinkResolver, format: Format, *, nested: set[Node] | None = None) -> str:
    """`nested` spares a walk when the caller knows the `block_parents` of `root`."""
    return "\n\n".join(
        _BlockWriter(nested or block_parents(root), resolve, format == "markdown").blocks(root)
    )


def convert(html: str, url: str, format: Format) -> str:
    """All of a piece of HTML that has no boilerplate."""
    return write(tidy(parse(html, positions=False)), LinkResolver(url), format)


class _BlockWriter:
    """Writes an element as blocks: paragraphs, headings, lists, quotes, code and tables."""

    def __init__(self, nested: set[Node], resolve: LinkResolver, markdown: bool) -> None:
        self._nested = nested
        self._markdown = markdown
        self._inline = InlineWriter(resolve, markdown=markdown)
        self._indent_depth = 0
        self._href: str | None = None  # of a link around whole blocks, until some text has carried it

    def blocks(self, parent: Element) -> list[str]:
        if parent not in self._nested:
            return self._paragraphs(parent)
        blocks: list[str] = []
        run: list[Node] = []
        for child in parent:
            if type(child) is Element and ((tag := child.tag) in _CONTAINERS or child in self._nested):
                if run:
                    blocks += self._paragraphs(run)
                    run = []
                if tag in _SPECIAL:
                    blocks += self._special(child)
                elif len(child):  # pruning leaves many empty
                    blocks += self.blocks(child)
            elif run or type(child) is not Text or not child.text.isspace():
                run.append(child)
        return blocks + self._paragraphs(run) if run else blocks

    def _special(self, element: Element) -> list[str]:
        self._indent_depth += 1
        blocks = _SPECIAL[element.tag](self, element)
        self._indent_depth -= 1
        return blocks

    def _paragraphs(self, nodes: Iterable[Node]) -> list[str]:
        text = self._carry_link(self._inline.write(nodes))
        if BREAK not in text:
            return [self._escape_block_start(line)] if (line := _single_spaced(text)) else []
        lines = "\n".join(self._escape_block_start(_single_spaced(line)) for line in text.split(BREAK))
        paragraphs = [part.strip("\n") for part in lines.split("\n\n")]
        return [part.replace("\n", "  \n") if self._markdown else part for part in paragraphs if part]

    def _escape_block_start(self, line: str) -> str:
        """Keep a line of prose from being read as a heading, a list, a quote or a fence."""
        if self._markdown and (found := _BLOCK_START.match(line)):
            at = len(found[1] or "")
            return f"{line[:at]}\\{line[at:]}"
        return line

    def _carry_link(self, text: str) -> str:
        if self._href and text.strip() and "](" not in text:
            text, self._href = self._inline.link(text, self._href), None
        return text

    def _line(self, element: Element) -> str:
        return " ".join(self._inline.write(element).replace(BREAK, " ").split())

    def anchor(self, element: Element) -> list[str]:
        self._href = element.attr("href")
        blocks = self.blocks(element)
        self._href = None
        return blocks

    def heading(self, element: Element) -> list[str]:
        if element in self._nested and len(element.text) > 300:  # an unclosed heading swallows what follows
            return self.blocks(element)
        if not (text := self._carry_link(self._line(element))):
            return []
        return [f"{'#' * int(element.tag[1])} {text}" if self._markdown else text]

    def term(self, element: Element) -> list[str]:
        if element.has_class("sig"):  # a signature in an API reference
            plain = element.text.strip().removesuffix("¶").removesuffix("#").removesuffix("[source]")
            text = self._inline.code(" ".join(plain.split()))
            return [text] if text else []
        if element in self._nested or "*" in element.text:
            return self.blocks(element)
        text = " ".join(self._inline.marked(element, "**").replace(BREAK, " ").split())
        return [text] if text else []

    def code(self, element: Element) -> list[str]:
        if not (text := code.code_of(element)):
            return []
        fence = code.ticks_around(text, 3)
        return [f"{fence}{code.language_of(element)}\n{text}\n{fence}" if self._markdown else text]

    def quote(self, element: Element) -> list[str]:
        blocks = self.blocks(element)
        if not (blocks and self._markdown and self._indent_depth <= _DEEPEST_INDENT):
            return blocks
        return ["\n".join(f"> {line}" if line else ">" for line in "\n\n".join(blocks).split("\n"))]

    def items(self, element: Element) -> list[str]:
        start = element.attr("start") or ""
        number = int(start) if start.isdecimal() and len(start) < 9 else 1
        items: list[list[str]] = []
        for child in element:
            if type(child) is Text and not child.text.isspace():
                items.append(self._paragraphs([child]))
            elif type(child) is Element and child.tag == "li":
                items.append(self.blocks(child))
            elif type(child) is Element:
                if child.tag in ("ul", "ol") and items:  # a sublist beside its item, not within it
                    items[-1] += self._special(child)
                else:
                    items += [[block] for block in self._any(child)]
        written = []
        for blocks in filter(None, items):
            written.append(self._item(blocks, f"{number}. " if element.tag == "ol" else "- "))
            number += 1
        gap = "\n\n" if any("\n\n" in item for item in written) else "\n"
        return [gap.join(written)] if written else []

    def _any(self, element: Element) -> list[str]:
        if element.tag in _CONTAINERS or element in self._nested:
            return self._special(element) if element.tag in _SPECIAL else self.blocks(element)
        return self._paragraphs([element])

    def _item(self, blocks: list[str], marker: str) -> str:
        if not self._markdown:
            return "\n".join(blocks)
        text = blocks[0] + "".join(
            ("\n" if _NESTED_LIST.match(block) else "\n\n") + block for block in blocks[1:]
        )
        if "\n" in text and self._indent_depth <= _DEEPEST_INDENT:
            text = re.sub(r"\n(?=.)", "\n" + " " * len(marker), text)
        # On the marker's line, a fence would be missed by whoever splits the text at fences.
        return f"{marker.rstrip()}\n{' ' * len(marker)}{text}" if _OWN_LINE.match(text) else marker + text

    def table(self, element: Element) -> list[str]:
        if not tables.is_data(element):
            for cell in list(element.iter_elements("td")):
                if code.is_gutter(cell):
                    cell.extract()
            self._nested.update(element.iter_elements("tr"))
            return self.blocks(element)
        caption = [block for part in element.iter_elements("caption") for block in self.blocks(part)]
        if not (rows := tables.grid(element, self._cell)):
            return caption
        if not self._markdown:
            return [*caption, "\n".join("\t".join(row).rstrip() for row in rows)]
        rows.insert(1, ["---"] * len(rows[0]))
        return [*caption, "\n".join(f"| {' | '.join(row)} |" for row in rows)]

    def _cell(self, cell: Element) -> str:
        text = self._inline.write(cell)
        lines = [line for part in text.split(BREAK) if (line := _single_spaced(part))]
        return "<br>".join(lines).replace("|", r"\|") if self._markdown else " ".join(lines)


def _single_spaced(text: str) -> str:
    text = text.strip()
    if text.isprintable() and "  " not in text:  # no white space but the space is printable
        return text
    return " ".join(text.split())


_SPECIAL = {
    **dict.fromkeys(HEADINGS, _BlockWriter.heading),
    **dict.fromkeys(("ul", "ol", "menu"), _BlockWriter.items),
    **dict.fromkeys(("pre", "xmp", "textarea"), _BlockWriter.code),
    "a": _BlockWriter.anchor,
    "dt": _BlockWriter.term,
    "blockquote": _BlockWriter.quote,
    "table": _BlockWriter.table,
}
