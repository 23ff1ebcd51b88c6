"""One walk over a page gives its blocks of text, and the boxes that group them."""

from collections.abc import Sequence
from enum import IntFlag, auto
from typing import NamedTuple

from turbohtml import Element, Node, Text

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
    UNSPOKEN = auto()  # aria-hidden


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
FURNITURE = int(Within.NAV | Within.ASIDE | Within.FOOTER | Within.BANNER)
_LINK, _UNSPOKEN = int(Within.LINK), int(Within.UNSPOKEN)  # plain numbers are far quicker than flags
_SECTIONED = int(Within.MAIN | Within.ARTICLE)
_STRONG, _SLANTED = frozenset(("b", "strong")), frozenset(("i", "em", "small"))
_CONTROLS = frozenset(("button", "input", "label"))


class Counts(NamedTuple):
    """What a block holds besides plain text."""

    within: int
    links: int
    link_length: int
    jumps: int  # links to a place in this page
    outward: int  # links with a host of their own
    strong_length: int
    slanted_length: int
    images: int
    controls: int
    breaks: int
    elements: int


class Box(NamedTuple):
    """An element around two or more blocks. Wrappers around the same blocks are one box."""

    start: int
    end: int


class Outline:
    """Blocks are in reading order. A box comes after the boxes within it, so the last is the whole page."""

    def __init__(self, body: Element) -> None:
        self.texts: list[str] = []
        self.tags: list[str] = []
        self.names: list[str] = []  # tags, classes and ids
        self.counts: list[tuple[int, ...]] = []  # as in Counts
        self.nodes: list[Sequence[Node]] = []
        self.boxes: list[Box] = []
        self.box_names: list[str] = []
        self.box_elements: list[Element] = []
        # What has no text, and so perhaps a picture: the next block's number, what it lies in, and its nodes.
        self.gaps: list[tuple[int, int, Sequence[Node]]] = []
        self.holders = holders(body)
        self.designed = (
            body.select_one("div[class], div[id], ul[class], p[class], td[width], td td") is not None
        )
        self._visit(body, 0)

    def _visit(self, element: Element, within: int) -> None:
        tag = element.tag
        attr = element.attr
        role = attr("role")
        within |= _WITHIN.get(tag, 0)
        if role:
            within |= _WITHIN.get(role, 0)
        if tag == "header" and not within & _SECTIONED:
            within |= Within.BANNER.value
        start = len(self.texts)
        if tag == "pre" or element not in self.holders:
            text = " ".join(element.strings) if tag == "tr" else element.text
            if text and not text.isspace():
                self._add(
                    text, tag, (element,), list(element.iter_elements()) if tag != "pre" else [], within
                )
            else:
                self.gaps.append((start, within, (element,)))
        else:
            if attr("aria-hidden") == "true":
                within |= _UNSPOKEN
            self._visit_children(element, within)
        if (end := len(self.texts)) == start:
            return
        name = (
            f"<{tag}> {(attr('class') or '')[:80]} {(attr('id') or '')[:30]} {role or attr('itemprop') or ''}"
        )
        if end - start == 1:
            self.names[start] += name
        elif self.boxes and self.boxes[-1] == (start, end):
            self.box_names[-1] += name
            self.box_elements[-1] = element
        else:
            self.boxes.append(Box(start, end))
            self.box_names.append(name)
            self.box_elements.append(element)

    def _visit_children(self, element: Element, within: int) -> None:
        run: list[Node] = []
        for child in element:
            if type(child) is Element:
                if child.tag in BLOCK_TAGS or child in self.holders:
                    if run:
                        self._add_run(run, within)
                        run = []
                    self._visit(child, within)
                else:
                    run.append(child)
            elif type(child) is Text and (run or not child.data.isspace()):
                run.append(child)
        if run:
            self._add_run(run, within)

    def _add_run(self, run: list[Node], within: int) -> None:
        """Text and inline elements that stand loose between blocks."""
        if (text := " ".join([node.text for node in run])) and not text.isspace():
            inner = [
                e for node in run if type(node) is Element for e in node.iter_elements(include_self=True)
            ]
            self._add(text, "", run, inner, within)
        else:
            self.gaps.append((len(self.texts), within, run))

    def _add(self, text: str, tag: str, nodes: Sequence[Node], inner: list[Element], within: int) -> None:
        links = linked = jumps = outward = strong = slanted = images = controls = breaks = 0
        for element in inner:
            kind = element.tag
            if kind == "a":
                if (href := element.attr("href")) is not None:
                    links += 1
                    linked += len(element.text.strip())
                    jumps += href.startswith("#")
                    outward += "//" in href
            elif kind == "span":
                continue
            elif kind in _STRONG:
                strong += len(element.text)
            elif kind in _SLANTED:
                slanted += len(element.text)
            elif kind == "br":
                breaks += 1
            elif kind == "img":
                images += 1
            elif kind in _CONTROLS:
                controls += 1
        if breaks and tag:
            text = " ".join(nodes[0].strings)
        text = text.strip()
        if "  " in text or "\n" in text:
            text = " ".join(text.split())
        if within & _LINK:
            linked = len(text)
        self.texts.append(text)
        self.tags.append(tag)
        self.nodes.append(nodes)
        self.names.append(f"[{inner[0].tag}] {(inner[0].attr('class') or '')[:40]} " if inner else "")
        self.counts.append(
            (within, links, linked, jumps, outward, strong, slanted, images, controls, breaks, len(inner))
        )


def holders(root: Element) -> set[Node]:
    """The elements that have a block somewhere within them."""
    found: set[Node] = {root}
    for element in root.iter_elements(BLOCK_TAGS):
        parent = element.parent
        while parent is not None and parent not in found:
            found.add(parent)
            parent = parent.parent
    return found
