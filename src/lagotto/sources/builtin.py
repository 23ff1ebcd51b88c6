"""The source that needs no set-up: public engines, asked side by side, with their lists fused."""

import asyncio
import importlib
from functools import partial
from typing import Any

from anyio import CapacityLimiter, to_thread

from lagotto.context import RequestContext
from lagotto.errors import SettingsError
from lagotto.runtime.tasks import cancel_all, ignore_failure
from lagotto.settings import Settings
from lagotto.sources.base import SourceError, listed
from lagotto.sources.circuit_breaker import CircuitBreaker, patience
from lagotto.sources.hits import ENCYCLOPEDIAS, fuse
from lagotto.sources.query import SearchQuery, SourceResult
from lagotto.types import Hit, RateLimiter

INTERVAL = 1.0  # seconds between calls to one engine, once a burst is spent
BURST = 8
GRACE = 0.6  # how long the other engines are awaited once one has hits
LATER_PAGE_SECONDS = 4.0  # a caller that has a first page should not queue long for more

_ENCYCLOPEDIA_WEIGHT = 0.7  # alone, its one hit ranks with a web engine's sixth
_THREADS = 64
_ADD_A_SOURCE = "Try again in a minute. For steady use, set SEARXNG_URL or add brave to SEARCH_SOURCES."

Turns = dict[CircuitBreaker, float | None]  # the wait for each engine's booked call; None if it has none yet
Outcome = list[Hit] | SourceError
Outcomes = dict[CircuitBreaker, Outcome]


class BuiltinSource:
    name = "builtin"

    def __init__(self, settings: Settings, rate_limiter: RateLimiter) -> None:
        self._settings = settings
        self._rate_limiter = rate_limiter
        self._chosen = _chosen_engines(settings)
        self._engines: dict[str, dict[CircuitBreaker, str]] = {}  # by category, each with ddgs's name for it
        self._threads = CapacityLimiter(_THREADS)
        self._calls: set[asyncio.Task[Outcome]] = set()

    async def search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        if query.page > 1:
            context = context.within(LATER_PAGE_SECONDS)
        engines = await self._engines_for(query)
        web = _without_encyclopedias(engines)
        awake = [engine for engine in web if not await engine.resting()]
        outcomes: Outcomes = {}
        while turns := await _book([engine for engine in awake if engine not in outcomes], context):
            if not outcomes and _is_plain(query):
                extras = [engine for engine in engines if engine not in web and not await engine.resting()]
                turns |= {engine: 0 for engine in extras if not await engine.book(0)}
            outcomes |= await self._ask(turns, query, context)
            answers = _answers(outcomes, web)
            # One engine's empty first page may mean only that its scraper is out of date.
            if any(answers.values()) or (answers and query.page > 1):
                break
        else:  # the rest are resting or busy: each gets its trial call if one is due, or says why not
            outcomes |= await self._ask({e: None for e in web if e not in outcomes}, query, context)
        return _conclusion(outcomes, web, query)

    async def resting(self, query: SearchQuery) -> bool:
        web = _without_encyclopedias(await self._engines_for(query))
        return all([await engine.resting() for engine in web])

    async def ready(self, context: RequestContext) -> bool:
        # Only a search shows that a block has ended, so a replica taken out for one would never come back.
        return True

    def health(self) -> dict[str, Any]:
        engines = [engine.health() for category in self._engines.values() for engine in category]
        web = [engine.health() for engine in _without_encyclopedias(self._engines.get("web", {}))]
        states = {engine["state"] for engine in web or engines}
        state = next((s for s in ("ok", "unknown", "failing", "resting") if s in states), "unknown")
        reason = None if state in ("ok", "unknown") else "no engine answers"
        return {"name": self.name, "state": state, "reason": reason, "engines": engines}

    async def aclose(self) -> None:
        cancel_all(self._calls)

    async def _engines_for(self, query: SearchQuery) -> dict[CircuitBreaker, str]:
        if query.category not in self._engines:
            await asyncio.to_thread(importlib.import_module, "lagotto.sources.scrapers")
            from lagotto.sources.scrapers import engine_names

            names, suffix = engine_names(query.category), f" {query.category}"
            if query.category == "web":
                names, suffix = self._chosen or [name for name in names if name not in ENCYCLOPEDIAS], ""
            upstream = partial(
                CircuitBreaker, rate_limiter=self._rate_limiter, interval=INTERVAL, burst=BURST
            )
            self._engines.setdefault(query.category, {upstream(name + suffix): name for name in names})
        return self._engines[query.category]

    async def _ask(self, turns: Turns, query: SearchQuery, context: RequestContext) -> Outcomes:
        """Ask all at once. One that is late is left to finish, so that it earns a rest if it hangs."""
        calls = {asyncio.create_task(self._call(e, wait, query, context)): e for e, wait in turns.items()}
        for call in calls:
            self._calls.add(call)
            call.add_done_callback(self._calls.discard)
            call.add_done_callback(ignore_failure)
        pending = set(calls)
        try:
            while pending:
                done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
                if pending and any(_has_web_hits(calls[call], call.result()) for call in done):
                    await asyncio.wait(pending, timeout=GRACE)
                    break
        except asyncio.CancelledError:
            cancel_all(calls)
            raise
        return {engine: call.result() for call, engine in calls.items() if call.done()}

    async def _call(
        self, engine: CircuitBreaker, wait: float | None, query: SearchQuery, context: RequestContext
    ) -> Outcome:
        from lagotto.sources.scrapers import scrape

        async def work() -> list[Hit]:
            job = partial(scrape, self._engines[query.category][engine], query, self._settings)
            # anyio's threads are daemons, so an engine that hangs does not hold up the program's exit.
            outcome = await to_thread.run_sync(job, abandon_on_cancel=True, limiter=self._threads)
            if isinstance(outcome, SourceError):
                raise outcome
            return outcome

        try:
            await (engine.take_turn(context) if wait is None else engine.wait_for_turn(wait))
            return await engine.call(query, work, context)
        except SourceError as failure:
            return failure


async def _book(engines: list[CircuitBreaker], context: RequestContext) -> Turns:
    """Every engine that is free now, or else the one that will be first: under load they share the work."""
    waits = {engine: await engine.book(0) for engine in engines}
    if free := [engine for engine in engines if not waits[engine]]:
        return dict.fromkeys(free, 0)
    while waits and (soonest := min(waits.values())) <= patience(context):
        engine = min(waits, key=waits.__getitem__)
        waits[engine] = await engine.book(soonest)
        if waits[engine] <= soonest:  # else another search took that turn meanwhile
            return {engine: waits[engine]}
    return {}


def _chosen_engines(settings: Settings) -> list[str]:
    chosen = list(dict.fromkeys(name.lower() for name in settings.builtin_engines))
    if chosen:
        from lagotto.sources.scrapers import engine_names

        known = engine_names("web")
        if unknown := [name for name in chosen if name not in known]:
            raise SettingsError(f"BUILTIN_ENGINES: {unknown[0]!r} is not one of {', '.join(known)}")
    return chosen


def _without_encyclopedias(engines: dict[CircuitBreaker, str]) -> list[CircuitBreaker]:
    """The engines that decide whether a search worked. An operator may choose encyclopedias alone."""
    return [engine for engine in engines if engine.name not in ENCYCLOPEDIAS] or list(engines)


def _is_plain(query: SearchQuery) -> bool:
    """Encyclopedias know no pages, dates or sites."""
    return query.page == 1 and not query.time_range and "site:" not in query.terms


def _has_web_hits(engine: CircuitBreaker, outcome: Outcome) -> bool:
    return engine.name not in ENCYCLOPEDIAS and isinstance(outcome, list) and bool(outcome)


def _answers(outcomes: Outcomes, engines: list[CircuitBreaker]) -> dict[CircuitBreaker, list[Hit]]:
    return {e: outcome for e in engines if isinstance(outcome := outcomes.get(e), list)}


def _conclusion(outcomes: Outcomes, web: list[CircuitBreaker], query: SearchQuery) -> SourceResult:
    answers = _answers(outcomes, web)
    if any(answers.values()):
        lists = _answers(outcomes, list(outcomes))
        return SourceResult(
            fuse([(1 if e in web else _ENCYCLOPEDIA_WEIGHT, hits) for e, hits in lists.items()])
        )
    failures = {e.name: outcome for e in web if isinstance(outcome := outcomes.get(e), SourceError)}
    reasons = {name: failure.reason for name, failure in failures.items()}
    if not answers:
        fix = " ".join(dict.fromkeys(failure.fix or _ADD_A_SOURCE for failure in failures.values()))
        wait = min((f.retry_after for f in failures.values() if f.retry_after), default=None)
        raise SourceError("no engine answered", fix, engines=reasons, retry_after=wait)
    if reasons:
        return SourceResult([], [f"results may be missing; failing engines: {listed(reasons)}"])
    # A scraper whose page has changed finds nothing too, so this is not passed off as certain.
    doubt = "no engine found anything; if that happens for plain queries too, run `lagotto doctor`"
    return SourceResult([], [doubt] if query.page == 1 else [])
