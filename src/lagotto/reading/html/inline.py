"""Running text: emphasis, links, images and inline code."""

import re
from collections.abc import Iterable

from turbohtml import Element, Node, Text

from lagotto.reading.html.code import ticks_around
from lagotto.reading.html.images import source_of
from lagotto.reading.html.links import LinkResolver
from lagotto.reading.html.outline import BLOCK_TAGS

BREAK = "\0"  # stands for `<br>` until white space is settled; the parser leaves no NUL in text

_MARKS = {"b": "**", "strong": "**", "i": "*", "em": "*", "del": "~~", "s": "~~", "strike": "~~"}
_CODE = frozenset(("code", "kbd", "samp", "tt"))
_SPACED_TAGS = BLOCK_TAGS | {"td", "th", "button", "label"}
# Only what would turn text into a tag, a link or code is escaped, so that `ensure_ascii` can be searched for.
_ACTIVE = re.compile(r"`|<(?=[A-Za-z/!?]|$)|(?<=\])\(|\\(?=[!-/:-@\[-`{-~]|$)")
_PLAIN_BRACKETS = re.compile(r"[^\[\]]*(?:\[[^\[\]]*\][^\[\]]*)*")
_BARE_BRACKET = re.compile(r"(!\[[^\[\]]*\]\([^()]*\)|`[^`]*`|\\.)|([\[\]])")
_PERMALINK_MARKS = "¶#§🔗⚓\ufe0e\ufe0f\u200b \n\t"
_NOT_A_POWER = re.compile(r"\W*|st|nd|rd|th|er|re|ème|TM|SM|\[.*")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class InlineWriter:
    """Writes nodes as one line of Markdown or of plain text, with white space as it stands in the page."""

    def __init__(self, resolve: LinkResolver, *, markdown: bool) -> None:
        self.markdown = markdown
        self._resolve = resolve
        self._open: set[str] = set()  # marks that are in force, which must not be nested

    def write(self, nodes: Iterable[Node]) -> str:
        line = ""
        for node in nodes:
            if type(node) is Text:
                line += _escape(node.text) if self.markdown else node.text
            elif type(node) is Element:
                tag = node.tag
                if tag == "span":
                    line += self.write(node)
                elif tag == "a":
                    line += self._anchor(node)
                    # Only a style sheet parts a row of links, such as tags.
                    if type(after := node.next_sibling) is Element and after.tag == "a":
                        line += " "
                elif tag in _CODE and _has_line_break(node):
                    line += self._code_lines(node)
                elif tag in _CODE:
                    line = _join(line, self.code(node.text), "`")
                elif mark := _MARKS.get(tag):
                    line = _join(line, self.marked(node, mark), mark)
                else:
                    line += self._other(node, tag)
        return line

    def code(self, text: str) -> str:
        if not self.markdown:
            return text
        ticks = ticks_around(text, 1)
        return _wrap(text, ticks, ticks) if len(ticks) == 1 else f"{ticks} {text} {ticks}"

    def marked(self, nodes: Iterable[Node], mark: str) -> str:
        if not self.markdown or mark in self._open:
            return self.write(nodes)
        self._open.add(mark)
        text = self.write(nodes)
        self._open.remove(mark)
        if BREAK in text:
            return BREAK.join(_wrap(part, mark, mark) for part in text.split(BREAK))
        return _wrap(text, mark, mark)

    def link(self, text: str, href: str | None) -> str:
        """`text`, which is written already, as a link. A jump within the page leads a reader nowhere new."""
        if not (self.markdown and href and text.strip()) or not (target := self._resolve.elsewhere(href)):
            return text
        if ("[" in text or "]" in text) and not _PLAIN_BRACKETS.fullmatch(text):
            text = _BARE_BRACKET.sub(lambda found: found[1] or "\\" + found[2], text)
        return _wrap(text.replace(BREAK, " "), "[", f"]({_destination(target)})")

    def _anchor(self, anchor: Element) -> str:
        href = anchor.attr("href")
        text = self.write(anchor)
        if href and "#" in href and not text.strip(_PERMALINK_MARKS):
            return " " if text.isspace() else ""
        return self.link(text, href)

    def _code_lines(self, code: Element) -> str:
        """Inline code with line breaks in it."""
        lines = InlineWriter(self._resolve, markdown=False).write(code).split(BREAK)
        return BREAK.join(map(self.code, lines))

    def _other(self, element: Element, tag: str) -> str:
        match tag:
            case "br":
                return BREAK
            case "img":
                source = self.markdown and source_of(element, self._resolve)
                alt = re.sub(r"[\[\]\\`<>]", "", element.attr("alt") or "")
                return f"![{alt}]({_destination(source)})" if source else ""
            case "math":
                return re.sub(r"<(?=[A-Za-z/!?])", "< ", element.text).replace("](", "] (")
            case "input" if element.attr("type") == "checkbox" and element.closest("li"):
                return ("[x] " if "checked" in element.attrs else "[ ] ") if self.markdown else ""
        text = self.write(element)
        bare = text.strip()
        match tag:
            case "sup" if not _NOT_A_POWER.fullmatch(bare):
                return f"^{bare}" if bare.lstrip("-−").isalnum() else f"^({bare})"
            case "sub" if bare:
                return bare.translate(_LOWERED) if bare.isdigit() else f"_{bare}"
            case "q":
                return _wrap(text, "“", "”")
            case "li":
                return f"{BREAK}{text}{BREAK}"
        return f" {text} " if tag in _SPACED_TAGS else text


def _has_line_break(code: Element) -> bool:
    return next(code.iter_elements("br"), None) is not None


def _escape(text: str) -> str:
    if "`" in text or "<" in text or "]" in text or "\\" in text:  # far quicker than the pattern
        return _ACTIVE.sub(r"\\\g<0>", text)
    return text


def _destination(url: str) -> str:
    if "(" in url or ")" in url:
        url = url.replace("(", "%28").replace(")", "%29")
    return url.replace("|", "%7C").replace("\\", "%5C").replace("`", "%60")


def _wrap(text: str, opening: str, closing: str) -> str:
    """Marks must touch the words that they mark, so outer white space stays outside."""
    bare = text.strip()
    if not bare:
        return text
    return f"{' ' * text[0].isspace()}{opening}{bare}{closing}{' ' * text[-1].isspace()}"


def _join(line: str, more: str, mark: str) -> str:
    """`**a**` and `**b**` side by side would not parse, so they become `**ab**`."""
    if more.startswith(mark) and line.endswith(mark):
        size = len(mark)
        if line[-size - 1 : -size] not in (mark[0], "\\", " ", "") and more[size : size + 1] != mark[0]:
            return line[:-size] + more[size:]
    return line + more
