"""One walk over a page gives its blocks of text, and the boxes that group them."""

import re
import sys
from collections.abc import Iterable, Sequence
from enum import IntFlag, auto
from operator import attrgetter

from turbohtml import Element, Node, Text

# The parser nests elements up to 512 deep, and the walks here and in the writer take a few frames for each.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 3000))

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# A table cell is not among them, so a row of plain cells is one block.
BLOCK_TAGS = frozenset(
    (
        *HEADINGS,
        *("p", "div", "pre", "blockquote", "address", "center", "hr", "figure", "figcaption", "hgroup"),
        *("ul", "ol", "menu", "li", "dl", "dt", "dd", "table", "caption", "thead", "tbody", "tfoot", "tr"),
        *("main", "article", "section", "aside", "nav", "header", "footer", "search", "dialog"),
        *("form", "fieldset", "legend", "details", "summary", "noscript", "textarea", "xmp"),
    )
)


class Within(IntFlag):
    """What a block lies in, by tag or by ARIA role."""

    MAIN = auto()
    ARTICLE = auto()
    NAV = auto()
    ASIDE = auto()
    HEADER = auto()
    BANNER = auto()  # the site's header, as against an article's
    FOOTER = auto()
    FORM = auto()
    LIST = auto()
    TERMS = auto()
    TABLE = auto()
    FIGURE = auto()
    QUOTE = auto()
    CODE = auto()
    HEADING = auto()
    H1 = auto()
    PARAGRAPH = auto()
    LINK = auto()
    BUTTON = auto()
    DETAILS = auto()
    ARIA_HIDDEN = auto()


_WITHIN = {
    name: int(flag)
    for flag, names in {
        Within.MAIN: "main",
        Within.ARTICLE: "article",
        Within.NAV: "nav navigation menubar search",
        Within.ASIDE: "aside complementary",
        Within.HEADER: "header",
        Within.BANNER: "banner",
        Within.FOOTER: "footer contentinfo",
        Within.FORM: "form",
        Within.LIST: "li",
        Within.TERMS: "dl",
        Within.TABLE: "table",
        Within.FIGURE: "figure figcaption",
        Within.QUOTE: "blockquote",
        Within.CODE: "pre",
        Within.HEADING: "h2 h3 h4 h5 h6 heading",
        Within.HEADING | Within.H1: "h1",
        Within.PARAGRAPH: "p",
        Within.LINK: "a",
        Within.BUTTON: "button",
        Within.DETAILS: "details",
    }.items()
    for name in names.split()
}
BOILERPLATE = int(Within.NAV | Within.ASIDE | Within.FOOTER | Within.BANNER)
# Plain numbers are far quicker than flags.
_LINK, _ARIA_HIDDEN, _BANNER = map(int, (Within.LINK, Within.ARIA_HIDDEN, Within.BANNER))
_SECTIONED = int(Within.MAIN | Within.ARTICLE)
_STRONG, _ITALIC = frozenset(("b", "strong")), frozenset(("i", "em", "small"))
_COUNTED = _STRONG | _ITALIC | {"a", "br", "img", "button", "input", "label"}
_MENUS = int(Within.NAV | Within.BANNER | Within.FOOTER)
_MENU_NAME = re.compile(r"(?:sub|main|dropdown|mega)[-_]?menu|nav(?:bar|igation|\b)")
_NOTE = re.compile(r"note|admonition|callout|warning|caution|\btip")  # an aside that is part of the text
_MOST_MENU_PROSE = 1500
_parent, _text = attrgetter("parent"), attrgetter("text")


# The places in a block's counts, which are a plain tuple because that is much quicker to make.
(
    WITHIN,
    LINKS,
    LINK_LENGTH,
    FRAGMENT_LINKS,
    ABSOLUTE_LINKS,
    STRONG_LENGTH,
    ITALIC_LENGTH,
    IMAGES,
    CONTROLS,
    BREAKS,
    ELEMENTS,
) = range(11)
_NO_MARKUP = (0,) * ELEMENTS


class Outline:
    """A page as blocks of text, and the boxes (elements with several blocks) around them.

    Blocks are in reading order. A box comes after the boxes within it, so the last is the whole page.
    """

    def __init__(self, body: Element, *, menus: bool = False) -> None:
        """Declared menus, headers and footers are half of all blocks, so by default they are left out."""
        self.texts: list[str] = []
        self.tags: list[str] = []
        self.names: list[str] = []  # tags, classes and ids
        self.counts: list[tuple[int, ...]] = []  # indexed by WITHIN, LINKS and the rest
        self.nodes: list[Sequence[Node]] = []
        self.boxes: list[tuple[int, int]] = []  # the blocks from one number up to another
        self.box_names: list[str] = []
        self.box_elements: list[Element] = []
        # What gave no block, such as a picture: the next block's number, what it lies in, and its nodes.
        self.gaps: list[tuple[int, int, Sequence[Node]]] = []
        self.block_parents = block_parents(body)
        self._menus = menus
        self._visit(body, "body", 0)

    def _visit(self, element: Element, tag: str, within: int) -> None:
        start = len(self.texts)
        outer, within = within, within | _WITHIN.get(tag, 0)
        role = element.attr("role", "")
        if role:
            within |= _WITHIN.get(role, 0)
        if tag == "aside" and _NOTE.search(f"{role} {element.attr('class')}"):
            within = outer
        elif tag == "header" and not within & _SECTIONED:
            within |= _BANNER
        if tag == "pre" or element not in self.block_parents:
            text = " ".join(element.strings) if tag == "tr" else element.text
            if not text or text.isspace():
                self.gaps.append((start, within, (element,)))
                return
            self._add(text, tag, (element,), [] if tag == "pre" else [*element.iter_elements()], within)
        elif (
            (within & _MENUS or tag == "ul")
            and not (within & _SECTIONED or self._menus)
            and _is_menu(element, within)
        ):
            self.gaps.append((start, BOILERPLATE, (element,)))
            return
        else:
            if element.attr("aria-hidden") == "true":
                within |= _ARIA_HIDDEN
            self._visit_children(element, within)
        if (end := len(self.texts)) == start:
            return
        name = f"<{tag}> {role} {element.attr('class', '')} {element.attr('id', '')}"[:100]
        if end - start == 1:
            self.names[start] += name
        elif self.boxes and self.boxes[-1] == (start, end):
            self.box_names[-1] += name
            self.box_elements[-1] = element
        else:
            self.boxes.append((start, end))
            self.box_names.append(name)
            self.box_elements.append(element)

    def _visit_children(self, element: Element, within: int) -> None:
        run: list[Node] = []
        for child in element:
            if type(child) is Text:
                if run or not child.text.isspace():
                    run.append(child)
            elif type(child) is Element:
                if (tag := child.tag) in BLOCK_TAGS or child in self.block_parents:
                    if run:
                        self._add_run(run, within)
                        run = []
                    self._visit(child, tag, within)
                else:
                    run.append(child)
        if run:
            self._add_run(run, within)

    def _add_run(self, run: list[Node], within: int) -> None:
        """Text and inline elements that stand loose between blocks."""
        text = " ".join(map(_text, run))
        if not text or text.isspace():
            self.gaps.append((len(self.texts), within, run))
            return
        inner: list[Element] = []
        for node in run:
            if type(node) is Element:
                inner.append(node)
                inner += node.iter_elements()
        self._add(text, "", run, inner, within)

    def _add(self, text: str, tag: str, nodes: Sequence[Node], inner: list[Element], within: int) -> None:
        counts = _count(inner, within) if inner else (within, *_NO_MARKUP)
        if counts[BREAKS] and tag:
            text = " ".join(nodes[0].strings)
        text = text.strip()
        if "\n" in text or "  " in text:
            text = " ".join(text.split())
        if within & _LINK:
            counts = (within, 1, len(text), *counts[FRAGMENT_LINKS:])
        self.texts.append(text)
        self.tags.append(tag)
        self.nodes.append(nodes)
        self.names.append(f"[{inner[0].tag}] {inner[0].attr('class', '')}"[:50] if inner else "")
        self.counts.append(counts)


def _count(inner: list[Element], within: int) -> tuple[int, ...]:
    links = linked = fragment_links = absolute_links = strong = italic = images = controls = breaks = 0
    for element in inner:
        if (tag := element.tag) not in _COUNTED:
            continue
        if tag == "a":
            if (href := element.attr("href")) is not None:
                links += 1
                linked += len(element.text.strip())
                fragment_links += href[:1] == "#"
                absolute_links += "//" in href
        elif tag in _STRONG:
            strong += len(element.text)
        elif tag in _ITALIC:
            italic += len(element.text)
        elif tag == "br":
            breaks += 1
        elif tag == "img":
            images += 1
        else:
            controls += 1
    return (
        within,
        links,
        linked,
        fragment_links,
        absolute_links,
        strong,
        italic,
        images,
        controls,
        breaks,
        len(inner),
    )


def _is_menu(element: Element, within: int) -> bool:
    """A landmark that was left unclosed may hold the whole page, so its name alone is not enough."""
    if not within & _MENUS and not _MENU_NAME.search(element.attr("class") or ""):
        return False
    prose = 0
    for inner in element.iter_elements(("p", "h1", "main", "article", "pre")):
        if inner.tag != "p" or (prose := prose + len(inner.text)) > _MOST_MENU_PROSE:
            return False
    return True


def block_parents(root: Element) -> set[Node]:
    """The elements that have a block somewhere within them."""
    found: set[Node] = {root}
    level: Iterable[Node] = root.iter_elements(BLOCK_TAGS)
    while level := set(map(_parent, level)) - found:
        found |= level
    return found
