"""Tells when a page was met before, under another address."""

import re

from lagotto import urls
from lagotto.types import Document

_PAGE_NUMBER = re.compile(r"[?&](?:page|paged|p|offset|start)=\d|/page/\d")


class DuplicateFilter:
    """The addresses, bodies and canonical links that a crawl has seen."""

    def __init__(self, start: str) -> None:
        self._start = urls.identity(start)
        self._copies: set[str] = set()
        self._names: set[str] = set()

    def is_copy(self, document: Document) -> bool:
        """Whether this very address or body came before. Its links are then known too."""
        return _seen_before(self._copies, urls.identity(document.url), document.fingerprint)

    def is_variant(self, document: Document) -> bool:
        """Whether a canonical link, or the same text under another query, ties it to an earlier page."""
        name = urls.identity(document.url)
        text = ""
        if document.content:
            path = name.partition("?")[0]
            text = f"{path} {hash((document.title, document.content))}"
        return _seen_before(self._names, name, self._canonical(document), text)

    def _canonical(self, document: Document) -> str:
        """The canonical link's identity, unless it is one of the usual mistakes, which would lose pages."""
        if not document.canonical:
            return ""
        ours, theirs = urls.split(document.url), urls.split(document.canonical)
        name = urls.identity(document.canonical)
        if ours.fragment:  # an app's routes all name the page that holds the app
            return ""
        if ours.path != theirs.path and (name == self._start or theirs.path == "/"):  # the home page
            return ""
        if _PAGE_NUMBER.search(document.url) and not _PAGE_NUMBER.search(document.canonical):  # page one
            return ""
        return name


def _seen_before(known: set[str], *keys: str) -> bool:
    """Whether any of the keys is known. From now on, all are."""
    seen = not known.isdisjoint(keys)
    known.update(filter(None, keys))
    return seen
