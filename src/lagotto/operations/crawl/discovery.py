"""The pages that a site lists for crawlers: in sitemaps and in llms.txt."""

import asyncio
import itertools
from contextlib import suppress

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, PageError
from lagotto.operations.crawl.scope import Scope
from lagotto.operations.crawl.visitor import Visitor
from lagotto.types import Document, Link, Notice

MAX_ENTRIES = 50_000  # one full sitemap

_MAX_FILES = 48
_FILES_AT_ONCE = 4
_SECONDS = 20


def is_sitemap(document: Document) -> bool:
    return document.kind in ("sitemap", "sitemap-index")


class Discovery:
    """Finds the pages that a site lists.

    It reads listings in a fixed order, until `enough` wanted pages under the start path are known.
    """

    def __init__(self, visitor: Visitor, scope: Scope, enough: int) -> None:
        self._visitor = visitor
        self._scope = scope
        self._enough = enough
        self._files: dict[str, bool] = {}  # true if the site named the file, false if it is our guess
        self._near: dict[str, Link] = {}  # wanted pages under the start path
        self._far: dict[str, Link] = {}
        self.notices: list[Notice] = []

    async def run(self, start: Document) -> list[Link]:
        context = self._visitor.context
        if is_sitemap(start):
            await self._take(start)
            await self._read_files(context.within(context.time_left / 2))
        else:
            with suppress(PageError):
                named = await self._visitor.sitemaps(start.url)
                self._files = dict.fromkeys(named[: _MAX_FILES + 1], True)
            self._files = dict.fromkeys(self._guesses(start.url), False) | self._files
            await self._read_files(context.within(min(_SECONDS, context.time_left / 2)))
        return [*self._near.values(), *self._far.values()]

    def _guesses(self, start: str) -> list[str]:
        """Sites keep these at their root, and projects that share a host keep them in their own folder."""
        folders = ["".join(f"/{folder}" for folder in self._scope.folders) + "/", "/"]
        names = ["llms.txt"] if self._files else ["llms.txt", "sitemap.xml"]
        guesses = []
        for name, folder in itertools.product(names, folders):
            if url := urls.resolve(start, folder + name):
                guesses.append(url)
        return guesses

    async def _read_files(self, context: RequestContext) -> None:
        done = 0
        while len(self._near) < self._enough and done < len(self._files):
            batch = list(self._files)[done : done + _FILES_AT_ONCE]
            if done >= _MAX_FILES or not context.time_left:
                message = f"only {done} sitemaps were read; start from a sitemap for its pages"
                self.notices.append(Notice("limit", message))
                return
            done += len(batch)
            for document in await asyncio.gather(*(self._read(url, context) for url in batch)):
                if document and document.kind != "html":  # many sites answer any path with a page
                    await self._take(document)

    async def _read(self, url: str, context: RequestContext) -> Document | None:
        try:
            return await self._visitor.listing(url, context)
        except PageError as error:
            unanswered = isinstance(error, FetchFailed) and not error.http_status
            if self._files[url] or unanswered:
                message = f"pages listed in {urls.without_credentials(url)} may be missing: {error}"
                self.notices.append(Notice("unreadable", message))
            return None

    async def _take(self, listing: Document) -> None:
        if listing.kind == "sitemap-index":
            homes = (urls.split(listing.url).site, self._scope.site)
            nested = [link.url for link in listing.links if urls.split(link.url).site in homes]
            # Of a big site's sitemaps, those that are named after the start path matter most.
            nested.sort(key=lambda url: -sum(folder in url for folder in self._scope.folders))
            self._files |= dict.fromkeys(nested[: _MAX_FILES + 1], True)
            return
        for target, link in await self._scope.targets(listing.links):
            entries = self._far if target.distance or target.hub else self._near
            if not target.external and len(entries) < self._enough:
                entries.setdefault(target.key, link)
