"""Hits on their way to becoming results: their pages are read as they arrive, and slow ones are left."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from msgspec import Struct

from lagotto.context import RequestContext
from lagotto.errors import PageError
from lagotto.operations.pages import Page, PageOptions, Pages
from lagotto.ranking import detect_language, without_links
from lagotto.runtime.tasks import cancel_all
from lagotto.types import Hit

_TOP_HITS = 3


class Patience(Struct, frozen=True):
    """Seconds to wait for pages."""

    longest: float
    for_top_hits: float  # the engine's best, even when enough others are in
    for_stragglers: float  # the rest, from the moment when enough are in


@dataclass
class Lead:
    hit: Hit
    position: int
    page: Page | None = None
    failure: str | None = None  # why there is no page, if one was wanted

    @property
    def title(self) -> str:
        return self.hit.title or (self.page.document.title if self.page else "")

    @property
    def text(self) -> str:
        return self.page.document.content if self.page else ""

    @cached_property
    def words(self) -> str:
        """The text without the targets of its links, which would fill most of a passage."""
        return without_links(self.text)

    @property
    def published(self) -> datetime | None:
        # The engine's date comes first: it may know of an update that the page does not state.
        return self.hit.published or (self.page.document.published if self.page else None)

    @cached_property
    def language(self) -> str | None:
        # Templates often declare English whatever the text is in.
        sample = self.words[:4000] or f"{self.hit.title} {self.hit.snippet}"
        return detect_language(sample) or (self.page.document.language if self.page else None)


async def read_leads(
    pages: Pages,
    leads: list[Lead],
    options: PageOptions,
    *,
    enough: int,
    patience: Patience,
    context: RequestContext,
) -> None:
    """Give each lead its page, or the reason why it has none."""

    async def read(lead: Lead) -> None:
        try:
            lead.page = await pages.get(lead.hit.url, options, context)
        except PageError as error:
            lead.failure = str(error)

    latest = context.within(patience.longest)
    top_hits_by = latest.within(patience.for_top_hits)
    stragglers_by = None
    pending = {asyncio.create_task(read(lead)): lead for lead in leads}
    try:
        while pending:
            if not stragglers_by and sum(lead.page is not None for lead in leads) >= enough:
                stragglers_by = latest.within(patience.for_stragglers)
            stop = stragglers_by or latest
            if any(lead.position < _TOP_HITS for lead in pending.values()):
                stop = max(stop, top_hits_by, key=lambda each: each.deadline)
            done, _ = await asyncio.wait(pending, timeout=stop.time_left, return_when=asyncio.FIRST_COMPLETED)
            if not done:
                break
            for task in done:
                del pending[task]
                task.result()
    finally:
        cancel_all(pending)
    for lead in pending.values():
        if not lead.page:
            lead.failure = "the site was too slow to wait for"
