"""Every link of a page, and whether it belongs to the content or to the site's boilerplate."""

from turbohtml import Element, Node

from lagotto import urls
from lagotto.types import Link

_LANDMARKS = frozenset(("nav", "aside", "header", "footer"))
_ROLES = frozenset(("navigation", "banner", "contentinfo", "complementary", "menu", "menubar", "search"))
_NAMES = frozenset(
    (
        *("nav", "navbar", "navigation", "menu", "main-menu"),
        *("sidebar", "sidenav", "breadcrumb", "breadcrumbs"),
        *("header", "footer", "site-header", "site-footer", "masthead", "topbar"),
    )
)
_WRAPPERS = (*_LANDMARKS, "div", "ul", "section")
_TEXT_LENGTH = 200
CONTEXT_LENGTH = 300


class LinkResolver:
    """Makes a page's references absolute. Pages repeat their links, so each is worked out once."""

    def __init__(self, base: str) -> None:
        self._base = base
        self._known: dict[str, str | None] = {}

    def page(self, reference: str) -> str | None:
        """The page that `reference` leads to, without a place within it."""
        reference = urls.without_fragment(reference)
        if reference not in self._known:
            self._known[reference] = urls.resolve(self._base, reference)
        return self._known[reference]

    def elsewhere(self, reference: str) -> str | None:
        """All of the address that `reference` leads to, or None if it is a jump within this page."""
        path, mark, place = reference.strip().partition("#")
        if not path and not urls.is_route(place):
            return None
        if mark and place.replace("-", "").replace(".", "").replace("_", "").isalnum():
            return (page := self.page(path)) and f"{page}#{place}"
        return urls.resolve(self._base, reference) if mark else self.page(path)


def boilerplate_elements(root: Node) -> list[Element]:
    """Navigation, headers, footers and sidebars, as far as the markup declares them."""
    found = []
    for element in root.iter_elements(_WRAPPERS):
        tag, attr = element.tag, element.attr
        declared = tag in _LANDMARKS or attr("role") in _ROLES or attr("id") in _NAMES
        if not declared and _NAMES.isdisjoint((attr("class") or "").split()):
            continue
        # An article has a header and footer of its own, and a careless name may cover the whole page.
        own = tag != "nav" and attr("role") != "navigation" and element.closest("article")
        if not own and next(element.iter_elements("main"), None) is None:
            found.append(element)
    return found


def page_links(root: Node, resolve: LinkResolver, *, context: bool) -> tuple[Link, ...]:
    aside = {
        anchor for element in boilerplate_elements(root) for anchor in element.iter_elements(("a", "area"))
    }
    links: dict[str, Link] = {}
    contexts: dict[Node, str] = {}
    for element in root.iter_elements(("a", "area", "frame")):
        reference = element.attr("src" if element.tag == "frame" else "href")
        if reference is None or not (url := resolve.page(reference)):
            continue
        known = links.get(url)
        if known and known.text and (known.in_content or element in aside):
            continue
        in_content = element not in aside or (known is not None and known.in_content)
        text = " ".join(element.text.split()) or _label(element) or (known.text if known else "")
        links[url] = Link(
            url, text[:_TEXT_LENGTH], _context(element, text, contexts) if context else "", in_content
        )
    return tuple(links.values())


def _label(anchor: Element) -> str:
    image = next(anchor.iter_elements("img"), anchor)
    return " ".join((anchor.attr("aria-label") or anchor.attr("title") or image.attr("alt") or "").split())


def _context(anchor: Element, text: str, known: dict[Node, str]) -> str:
    block = anchor.closest("p, li, tr, dt, dd, div, body") or anchor
    if block not in known:
        known[block] = " ".join(block.text.split())
    around = known[block]
    start = max(0, around.find(text, 0, 20_000) - CONTEXT_LENGTH // 3)
    return around[start : start + CONTEXT_LENGTH]
