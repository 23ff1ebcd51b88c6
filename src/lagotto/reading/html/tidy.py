"""Take out of a page what no visitor reads."""

import re
from collections import defaultdict

from turbohtml import Document, Element

from lagotto.reading.html.code import mark_code
from lagotto.reading.html.maths import normalize_maths

_NO_TEXT = (
    *("head", "title", "script", "style", "template", "svg", "canvas", "iframe", "noembed", "noframes"),
    *("video", "audio", "select", "datalist", "rt", "rp"),
)
_MAYBE_HIDDEN = '[hidden], [style*="none" i], [style*="hidden" i], [role$="dialog"], dialog'
_INVISIBLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
# What a click unfolds is part of the page. React streams late parts of a page as `<div hidden id="S:1">`.
_PANEL = re.compile(r"tabpanel|region|until-found|accordion|faq|tab-?(?:pane|content)|\bS:\d", re.IGNORECASE)
_COLLAPSED = re.compile(r"collaps|spoiler|toggle|expand|panel|answer|more|comment|repl[yi]", re.IGNORECASE)
_SHORTEST_FALLBACK = 300  # a `<noscript>` with less is a notice or a tracker; forums put whole threads in one


def tidy(page: Document, *, unfold: bool = False) -> Element:
    """The page's body, without code, media and hidden text. `unfold` keeps whatever looks collapsed."""
    found: defaultdict[str, list[Element]] = defaultdict(list)  # by tag, from one walk
    for element in page.iter_elements((*_NO_TEXT, "body", "math", "noscript")):
        found[element.tag].append(element)
    normalize_maths(found["math"], found["script"])
    for tag in _NO_TEXT:
        for element in found[tag]:
            element.extract()
    body = found["body"][0] if found["body"] else Element("body")
    for element in found["noscript"]:
        if len(element.text.strip()) < _SHORTEST_FALLBACK:
            element.extract()
    for element in body.select(_MAYBE_HIDDEN):
        if _is_hidden(element, unfold) and not _is_page(element):
            element.extract()
    mark_code(body)
    return body


def _is_hidden(element: Element, unfold: bool) -> bool:
    role = element.attr("role") or ""
    if element.tag == "dialog" or role.endswith("dialog"):
        return True
    if "hidden" not in element.attrs and not _INVISIBLE.search(element.attr("style") or ""):
        return False
    names = f"{role} {element.attr('hidden')} {element.attr('class')} {element.attr('id')}"
    return not (_PANEL.search(names) or (unfold and _COLLAPSED.search(names)))


def _is_page(element: Element) -> bool:
    """Some sites hide the whole page until their scripts have run."""
    if next(element.iter_elements("main", include_self=True), None):
        return True
    return next(element.iter_elements("h1"), None) is not None and len(element.text) > 1500
