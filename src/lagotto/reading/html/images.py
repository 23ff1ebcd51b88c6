"""A page's pictures, wherever a lazy loader has put their addresses."""

import re
from collections.abc import Iterable
from itertools import islice

from turbohtml import Element

from lagotto.reading.html.links import LinkResolver
from lagotto.types import Image

_LAZY = ("data-src", "data-lazy-src", "data-original", "data-lazy")
_SETS = ("data-srcset", "data-lazy-srcset", "srcset")
_CANDIDATE = re.compile(r"[\s,]*(\S*[^\s,])(?:,|\s+(\d+(?:\.\d+)?)?[^,]*|$)")
_PIXEL_SIZES = frozenset(("0", "1", "2", "0px", "1px"))
_DESCRIPTION_LENGTH = 300


def source_of(image: Element, resolve: LinkResolver) -> str | None:
    """None for a tracking pixel, a spacer, or a picture with no address."""
    attr = image.attr
    if attr("width") in _PIXEL_SIZES or attr("height") in _PIXEL_SIZES:
        return None
    for name in (*_LAZY, "src"):
        if (
            (reference := attr(name))
            and not reference.startswith("data:")
            and (url := resolve.page(reference))
        ):
            return url
    before = islice(image.previous_siblings, 12)  # in a `<picture>`
    for element in (image, *(node for node in before if type(node) is Element and node.tag == "source")):
        for name in _SETS:
            if candidates := _CANDIDATE.findall((element.attr(name) or "").strip(", \n\t")):
                largest = max(candidates, key=lambda candidate: float(candidate[1] or 1))
                if url := resolve.page(largest[0]):
                    return url
    return None


def describe(elements: Iterable[Element], resolve: LinkResolver) -> dict[str, Image]:
    """By address, each with its alt text or else its caption."""
    images: dict[str, Image] = {}
    for element in elements:
        if (url := source_of(element, resolve)) and not (url in images and images[url].description):
            text = (element.attr("alt") or "").strip() or _caption(element) or element.attr("title") or ""
            images[url] = Image(url, " ".join(text.split())[:_DESCRIPTION_LENGTH])
    return images


def _caption(image: Element) -> str:
    figure = image.closest("figure")
    for element in islice(figure.iter_elements(), 100) if figure else ():
        if element.tag == "figcaption":
            return element.text[: 10 * _DESCRIPTION_LENGTH]
    return ""
