"""What a page says about itself."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from turbohtml import Document, unescape

from lagotto import urls

_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[a-z0-9]{2,8})*(?![a-z])")


class MetaRefresh(NamedTuple):
    """A meta refresh that leads to another page."""

    seconds: float
    target: str


class PageMetadata:
    """A page's title, `<meta>` and `<link>` values and JSON-LD. Make it before the page is tidied."""

    def __init__(self, page: Document, url: str) -> None:
        self.url = self.base = url
        self.title = ""
        self.meta: dict[str, str] = {}
        self.related: dict[str, str] = {}  # `<link>` targets, by their `rel`
        self.json_ld: list[dict[str, Any]] = []
        self.scripted = False
        base = None
        for element in page.iter_elements(("meta", "link", "script", "title", "base")):
            tag, attr = element.tag, element.attr
            if tag == "script":
                if attr("type") == "application/ld+json":
                    self.json_ld += _json_ld_items(element.text)
                else:
                    self.scripted = True
            elif tag == "meta":
                name = attr("property") or attr("name") or attr("itemprop") or attr("http-equiv")
                if name and (content := attr("content")):
                    self.meta.setdefault(name.lower(), content)
            elif tag == "link":
                if (rel := attr("rel")) != "stylesheet" and rel and (href := attr("href")):
                    self.related.setdefault(rel.lower(), href)
            elif tag == "base":
                base = base or attr("href")
            elif not self.title and element.namespace.value == "html":
                self.title = " ".join(element.text.split())
        if base:
            self.base = urls.resolve(url, base) or url
        self.refresh = self._refresh(page, url) if "refresh" in self.meta else None
        declared = page.root and (page.root.attr("lang") or page.root.attr("xml:lang"))
        declared = declared or self.meta_value("content-language", "og:locale")
        language = _LANGUAGE.match(declared.lower().replace("_", "-"))
        self.language = language[0] if language else None

    def meta_value(self, *names: str) -> str:
        """The first of these `<meta>` values that the page has."""
        for name in names:
            if name in self.meta:
                return " ".join(unescape(self.meta[name]).split())
        return ""

    def json_ld_value(self, key: str) -> str:
        """The first JSON-LD text under `key`."""
        return next((item[key] for item in self.json_ld if isinstance(item.get(key), str)), "")

    def link(self, *rels: str) -> str | None:
        targets = (urls.resolve(self.base, self.related[rel]) for rel in rels if rel in self.related)
        return next(filter(None, targets), None)

    @property
    def favicon(self) -> str | None:
        declared = self.link("icon", "shortcut icon", "icon shortcut", "apple-touch-icon")
        return declared or urls.resolve(self.base, "/favicon.ico")

    @property
    def kinds(self) -> str:
        """The types that the page claims, such as `article` or `product`."""
        types = [str(item.get("@type")) for item in self.json_ld]
        return " ".join([self.meta_value("og:type"), *types]).lower()

    def _refresh(self, page: Document, url: str) -> MetaRefresh | None:
        found = page.meta_refresh(self.base)
        if not found:
            return None
        seconds, reference = found
        target = urls.resolve(self.base, reference)
        names_no_page = not self.meta["refresh"].strip("0123456789.; ")
        if not target or names_no_page or urls.without_fragment(target) == urls.without_fragment(url):
            return None
        return MetaRefresh(seconds, target)


def _json_ld_items(source: str) -> Iterator[dict[str, Any]]:
    try:
        # A line break inside a string is not JSON, but it is common.
        data = msgspec.json.decode(source.replace("\n", " "))
    except (ValueError, RecursionError):
        return
    for item in data if isinstance(data, list) else [data]:
        if not isinstance(item, dict):
            continue
        graph = item.get("@graph")
        if isinstance(graph, list):
            yield from (node for node in graph if isinstance(node, dict))
        else:
            yield item
