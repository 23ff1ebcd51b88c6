"""What a caller asks of a page, and what it gets."""

from msgspec import Struct

from lagotto.operations.caching import Freshness
from lagotto.types import Document, Notice, ReadOptions


class PageOptions(Struct, frozen=True):
    """How to get a page, and how to read it."""

    read: ReadOptions = ReadOptions()
    render: bool = True  # a browser may be used; what one has already rendered is served in any case
    polite: bool = False  # obey robots.txt, on every hop
    freshness: Freshness = Freshness()
    finish_download: bool = False  # for the cache's sake, even if the caller stops waiting


class LoadedPage(Struct, frozen=True):
    """A page's document, and the warnings that go with it."""

    document: Document
    notices: tuple[Notice, ...] = ()
    private: bool = False  # it must not be kept for other callers
