"""Tells when a page was met before, under another address."""

import re

from lagotto import urls
from lagotto.types import Document

_PAGE_NUMBER = re.compile(r"[?&](?:page|paged|p|offset|start)=\d|/page/\d")


class DuplicateFilter:
    def __init__(self, start: str) -> None:
        self._start = urls.identity(start)
        self._copies: set[str] = set()
        self._names: set[str] = set()

    def is_copy(self, document: Document) -> bool:
        """Whether this very address or body came before. Its links are then known too."""
        return _met(self._copies, urls.identity(document.url), document.fingerprint)

    def is_variant(self, document: Document) -> bool:
        """Whether a canonical link, or the same text under another query, ties it to an earlier page."""
        name = urls.identity(document.url)
        text = document.content and f"{name.partition('?')[0]} {hash((document.title, document.content))}"
        return _met(self._names, name, self._canonical(document), text)

    def _canonical(self, document: Document) -> str:
        """The canonical link's identity, unless it is one of the usual mistakes, which would lose pages."""
        if not document.canonical:
            return ""
        ours, theirs = urls.split(document.url), urls.split(document.canonical)
        name = urls.identity(document.canonical)
        names_the_home_page = ours.path != theirs.path and (name == self._start or theirs.path == "/")
        names_the_first_page = _PAGE_NUMBER.search(document.url) and not _PAGE_NUMBER.search(
            document.canonical
        )
        return "" if names_the_home_page or names_the_first_page or ours.fragment else name


def _met(known: set[str], *marks: str) -> bool:
    met = not known.isdisjoint(marks)
    known.update(filter(None, marks))
    return met
