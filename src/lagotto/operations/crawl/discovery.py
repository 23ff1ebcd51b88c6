"""The pages that a site lists for crawlers: in sitemaps and in llms.txt."""

import asyncio
from collections.abc import Awaitable, Callable

from lagotto import urls
from lagotto.errors import PageError
from lagotto.operations.crawl.scope import Scope
from lagotto.types import Deadline, Document, Link

_MAX_FILES = 50
_FILES_AT_ONCE = 4
_MAX_ENTRIES = 50_000  # one full sitemap
_ENTRIES_A_TURN = 500  # sorted out before other requests get the event loop back


def usual_places(start: str, scope: Scope, named: list[str]) -> list[str]:
    """The sitemaps that robots.txt names, and the files that sites keep at their root or beside their docs."""
    folders = ["/" + "".join(f"{folder}/" for folder in scope.folders), "/"]
    guesses = [f"{folder}llms.txt" for folder in folders]
    if not named:
        guesses += [f"{folder}sitemap.xml" for folder in folders]
    return list(dict.fromkeys([*filter(None, (urls.resolve(start, path) for path in guesses)), *named]))


class Discovery:
    """Reads listings in a fixed order, until `enough` pages under the start path are known."""

    def __init__(
        self, read: Callable[[str, Deadline], Awaitable[Document]], scope: Scope, enough: int
    ) -> None:
        self._read = read
        self._scope = scope
        self._enough = enough
        self._files: list[str] = []
        self._near: dict[str, Link] = {}
        self._far: dict[str, Link] = {}
        self.warnings: list[str] = []

    async def run(self, files: list[str], deadline: Deadline, given: Document | None = None) -> list[Link]:
        self._files = list(files)
        if given:
            await self._take(given)
        done = 0
        while len(self._near) < self._enough and (batch := self._files[done : done + _FILES_AT_ONCE]):
            if done >= _MAX_FILES:
                self.warnings.append(f"only the site's first {done} sitemaps were read")
                break
            done += len(batch)
            for document in await asyncio.gather(*(self._try(url, deadline) for url in batch)):
                if document:
                    await self._take(document)
            if not deadline.left:
                self.warnings.append(
                    "the site's sitemaps came too slowly; pages listed only there may be missing"
                )
                break
        return [*self._near.values(), *self._far.values()]

    async def _try(self, url: str, deadline: Deadline) -> Document | None:
        try:
            document = await self._read(url, deadline)
        except PageError:  # most of these files are guesses
            return None
        return None if document.kind == "html" else document  # many sites answer any path with a page

    async def _take(self, document: Document) -> None:
        if document.kind == "sitemap-index":
            homes = (urls.split(document.url).site, self._scope.site)
            nested = [link.url for link in document.links if urls.split(link.url).site in homes]
            self._files = list(dict.fromkeys([*self._files, *nested]))[: 2 * _MAX_FILES]
            return
        for count, link in enumerate(document.links, 1):
            target = self._scope.target(link.url)
            if target and not target.external:
                entries = self._far if target.distance or target.hub else self._near
                if len(entries) < _MAX_ENTRIES:
                    entries.setdefault(target.key, link)
            if len(self._near) >= self._enough:
                return
            if not count % _ENTRIES_A_TURN:
                await asyncio.sleep(0)
