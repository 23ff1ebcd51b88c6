"""Hits on their way to becoming results: their pages are read as they arrive, and slow ones are left."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import OutOfTime, PageError
from lagotto.markdown import without_links
from lagotto.operations.pages import LoadedPage, PageOptions, Pages
from lagotto.ranking import detect_language
from lagotto.runtime.tasks import cancel_all
from lagotto.types import Document, Hit, Image, Notice

_TOP_HITS = 3
_OLD_COPY_SECONDS = 0.2  # for reading one, in place of a page that is late


class FetchBudget(Struct, frozen=True):
    """The seconds that a search waits for pages."""

    longest: float
    for_top_hits: float  # the engine's best, even when enough others are in
    for_stragglers: float  # the rest, from the moment when enough are in


@dataclass
class SearchCandidate:
    """A hit, and its page once that has been read."""

    hit: Hit
    position: int  # in the engines' order, from 0
    page: LoadedPage | None = None
    failure: str | None = None  # why there is no page, if one was wanted
    late: bool = False  # there was no time for the page, which may yet reach the cache

    @property
    def document(self) -> Document:
        """The page's document, which is empty while there is no page."""
        return self.page.document if self.page else Document(self.hit.url)

    @property
    def title(self) -> str:
        return self.hit.title or self.document.title

    @cached_property
    def words(self) -> str:
        """The text without the targets of its links, which would fill most of a passage."""
        return without_links(self.document.content)

    @property
    def published(self) -> datetime | None:
        # The engine's date comes first: it may know of an update that the page does not state.
        return self.hit.published or self.document.published

    @cached_property
    def language(self) -> str | None:
        # Templates often declare English whatever the text is in.
        sample = self.words[:4000] or f"{self.hit.title} {self.hit.snippet}"
        return detect_language(sample) or self.document.language

    @property
    def images(self) -> list[Image]:
        return [Image(image.url, image.description or self.title) for image in self.document.images]

    @property
    def notices(self) -> list[Notice]:
        if self.page:
            return list(self.page.notices)
        if self.failure:
            message = f"the engine's snippet stands in, because {self.failure}"
            return [
                Notice(
                    "timeout" if self.late else "unreadable", message, urls.without_credentials(self.hit.url)
                )
            ]
        return []


async def read_candidates(
    pages: Pages,
    candidates: list[SearchCandidate],
    options: PageOptions,
    *,
    enough: int,
    budget: FetchBudget,
    context: RequestContext,
) -> None:
    """Give each candidate its page, or the reason why it has none."""
    options = replace(options, finish_download=True)

    async def read(candidate: SearchCandidate) -> None:
        try:
            candidate.page = await pages.get(candidate.hit.url, options, context)
        except PageError as error:
            candidate.failure = str(error)
            candidate.late = isinstance(error, OutOfTime)

    async def settle_for_less(candidate: SearchCandidate) -> None:
        """A slow page that must always be revalidated would otherwise never be more than a snippet."""
        failure = OutOfTime("the site was too slow to wait for")
        briefly = context.within(_OLD_COPY_SECONDS)
        candidate.page = await pages.outdated_copy(candidate.hit.url, options, failure, briefly)
        if not candidate.page:
            candidate.failure = str(failure)
            candidate.late = True

    all_by = context.within(budget.longest)
    top_hits_by = all_by.within(budget.for_top_hits)
    pending = {asyncio.create_task(read(candidate)): candidate for candidate in candidates}
    try:
        while pending:
            if sum(candidate.page is not None for candidate in candidates) >= enough:
                all_by = all_by.within(budget.for_stragglers)
            wait = all_by.time_left
            if any(candidate.position < _TOP_HITS for candidate in pending.values()):
                wait = max(wait, top_hits_by.time_left)
            done, _ = await asyncio.wait(pending, timeout=wait, return_when=asyncio.FIRST_COMPLETED)
            if not done:
                break
            for task in done:
                del pending[task]
                task.result()
    finally:
        cancel_all(pending)
    late = [candidate for candidate in pending.values() if not candidate.page]
    await asyncio.gather(*(settle_for_less(candidate) for candidate in late))
