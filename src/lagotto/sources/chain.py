"""The sources in order of preference: the first that answers serves the search."""

import asyncio
from collections import deque
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from lagotto.errors import SearchFailed
from lagotto.settings import Settings
from lagotto.sources.base import Failure, Source, listed
from lagotto.sources.brave import Brave
from lagotto.sources.builtin import Builtin
from lagotto.sources.query import Found, Query
from lagotto.sources.searxng import Searxng
from lagotto.types import Deadline, Pacer

TURN_SECONDS = 6.0  # the most that one source may take while another waits behind it

_PROBE = Query("open source software")


class Check(Struct, frozen=True):
    name: str
    ok: bool
    detail: str
    fix: str = ""


class Chain:
    def __init__(self, settings: Settings, pacer: Pacer) -> None:
        self._sources = list(_sources(settings, pacer))

    async def search(self, query: Query, deadline: Deadline) -> Found:
        """Raises SearchFailed, naming each failing engine, when no source answers."""
        queue = deque(self._sources)
        put_off: list[Source] = []
        failures: dict[str, Failure] = {}
        doubtful: Found | None = None
        while queue:
            source = queue.popleft()
            if queue and source not in put_off and await source.resting(query):
                put_off.append(source)  # to the back, as the last resort
                queue.append(source)
                continue
            turn = deadline.within(min(TURN_SECONDS, deadline.left / 2)) if queue else deadline
            try:
                found = await source.search(query, turn)
            except Failure as failure:
                failures[source.name] = failure
                continue
            if found.hits or not found.warnings:
                return found
            doubtful = doubtful or found
        if doubtful:
            return doubtful
        raise _explained(failures)

    def health(self) -> list[dict[str, Any]]:
        """Each source's `name`, `state` (unknown, ok, failing, resting), `reason` and `engines`."""
        return [source.health() for source in self._sources]

    async def check(self, deadline: Deadline) -> list[Check]:
        """Search once with every source."""
        return list(await asyncio.gather(*(_check(source, deadline) for source in self._sources)))

    async def ready(self, deadline: Deadline) -> bool:
        """Whether any source is within reach. No search is sent."""
        return any(await asyncio.gather(*(source.ready(deadline) for source in self._sources)))

    async def aclose(self) -> None:
        await asyncio.gather(*(source.aclose() for source in self._sources))


def _sources(settings: Settings, pacer: Pacer) -> Iterator[Source]:
    for kind in dict.fromkeys(settings.sources):
        if kind == "searxng":
            several = len(settings.searxng_url) > 1
            for number, url in enumerate(settings.searxng_url, 1):
                yield Searxng(f"searxng-{number}" if several else "searxng", url, settings, pacer)
        else:
            yield Builtin(settings, pacer) if kind == "builtin" else Brave(settings, pacer)


def _explained(failures: dict[str, Failure]) -> SearchFailed:
    names = ", ".join(listed(failure.engines or {name: failure.reason}) for name, failure in failures.items())
    fixes = dict.fromkeys(failure.fix for failure in failures.values() if failure.fix)
    waits = [failure.retry_after for failure in failures.values() if failure.retry_after]
    message = " ".join([f"failing engines: {names}.", *fixes])
    return SearchFailed(message, retry_after=min(waits, default=None))


async def _check(source: Source, deadline: Deadline) -> Check:
    try:
        found = await source.search(_PROBE, deadline)
    except Failure as failure:
        return Check(source.name, False, listed(failure.engines) or failure.reason, failure.fix)
    if not found.hits:
        detail = "; ".join(["a plain search found nothing", *found.warnings])
        return Check(source.name, False, detail, "Enable other engines, or add a source to SEARCH_SOURCES.")
    failing = {engine["name"]: engine["reason"] for engine in source.health()["engines"] if engine["reason"]}
    detail = f"{len(found.hits)} hits" + (f"; failing engines: {listed(failing)}" if failing else "")
    return Check(source.name, True, detail)
