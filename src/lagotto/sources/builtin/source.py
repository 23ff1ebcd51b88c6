"""Which engines are asked for a query, and how long they are awaited."""

import asyncio
from pathlib import Path

from lagotto.context import RequestContext
from lagotto.runtime.health import Health, HealthState
from lagotto.runtime.tasks import TaskSet, cancel_all
from lagotto.settings import Settings
from lagotto.sources.base import SearchSource, SourceError
from lagotto.sources.builtin.answers import EngineAnswers, EngineOutcome
from lagotto.sources.builtin.check import check_engine
from lagotto.sources.builtin.engine import SearchEngine
from lagotto.sources.builtin.registry import chosen_engines
from lagotto.sources.builtin.session import EngineSession
from lagotto.sources.circuit_breaker import longest_wait
from lagotto.sources.query import Category, SearchQuery, SourceResult
from lagotto.sources.site_terms import parse_site_terms
from lagotto.sources.status import failing_engines
from lagotto.types import RateLimiter

# How long the others are awaited once one engine has hits. Bing is reported to take 0.4 s, the rest 1.3 s.
GRACE_SECONDS = 1.0
LATER_PAGE_SECONDS = 4.0  # a caller that has a first page should not queue long for more

# The wait for each engine's reserved call, or None if it has none yet.
Reservations = dict[SearchEngine, float | None]


class BuiltinSource(SearchSource):
    """The built-in engines as one source."""

    name = "builtin"

    def __init__(self, settings: Settings, rate_limiter: RateLimiter) -> None:
        kinds = chosen_engines(settings.builtin_engines)
        self._sessions = {site: EngineSession(site, settings) for site in {kind.site for kind in kinds}}
        self._engines = [kind(self._sessions[kind.site], rate_limiter) for kind in kinds]
        self._calls = TaskSet()

    async def search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        engines = self._engines_for(query)
        if not engines:  # none has a page this far on
            return SourceResult([])
        if query.page > 1:
            context = context.within(LATER_PAGE_SECONDS)

        answers = EngineAnswers(query, engines)
        extras = await self._reserve_encyclopedias(query, engines)
        while not answers.is_settled and (remaining := answers.not_heard_from()):
            reservations = await _reserve(remaining, context)
            if not reservations:  # all are resting or busy: each gets a trial call, or says why not
                reservations = dict.fromkeys(remaining)
            await self._ask(reservations | extras, query, answers, context)
            extras = {}
        return answers.result()

    async def is_resting(self, query: SearchQuery) -> bool:
        engines = self._engines_for(query)
        return bool(engines) and not await _not_resting(engines)

    def health(self) -> Health:
        return self._summarize({engine: engine.breaker.health() for engine in self._engines})

    async def check(self, context: RequestContext, pages_folder: Path | None) -> Health:
        findings = await asyncio.gather(*(check_engine(e, context, pages_folder) for e in self._engines))
        summary = self._summarize(dict(zip(self._engines, findings, strict=True)))
        working = sum(finding.ok for finding in findings)
        detail = f"{working} of {len(findings)} engines work"
        return Health(self.name, summary.state, detail, summary.fix, parts=summary.parts)

    async def aclose(self) -> None:
        await self._calls.aclose()
        for session in self._sessions.values():
            session.close()

    def _deciding_engines(self, category: Category) -> list[SearchEngine]:
        """Those that decide whether a search worked. An operator may choose encyclopedias alone."""
        engines = [engine for engine in self._engines if engine.category == category]
        return [engine for engine in engines if not engine.is_encyclopedia] or engines

    def _engines_for(self, query: SearchQuery) -> list[SearchEngine]:
        return [engine for engine in self._deciding_engines(query.category) if engine.can_serve(query)]

    async def _reserve_encyclopedias(self, query: SearchQuery, deciding: list[SearchEngine]) -> Reservations:
        """They know no pages, dates or sites, and are not worth a wait."""
        extras = [engine for engine in self._engines if engine.is_encyclopedia and engine not in deciding]
        if not extras or query.category != "web" or query.page > 1 or query.time_range:
            return {}
        if parse_site_terms(query.terms).words != query.terms:
            return {}
        return {engine: 0 for engine in await _not_resting(extras) if not await engine.breaker.reserve(0)}

    async def _ask(
        self, reservations: Reservations, query: SearchQuery, answers: EngineAnswers, context: RequestContext
    ) -> None:
        """Ask all at once. One that is late is left to finish, so that it earns a rest if it hangs."""
        calls = {self._calls.spawn(_call(e, wait, query, context)): e for e, wait in reservations.items()}
        pending = set(calls)
        try:
            while pending and not answers.has_trusted_hits:
                done, pending = await asyncio.wait(pending, return_when=asyncio.FIRST_COMPLETED)
                for call in done:
                    answers.add(calls[call], call.result())
            if pending:
                done, pending = await asyncio.wait(pending, timeout=GRACE_SECONDS)
                for call in done:
                    answers.add(calls[call], call.result())
        except asyncio.CancelledError:
            cancel_all(calls)
            raise

    def _summarize(self, healths: dict[SearchEngine, Health]) -> Health:
        """The source has failed when no web engine works, and is not plainly well while any engine fails."""
        parts = tuple(healths.values())
        failing = failing_engines(parts)
        fix = " ".join(dict.fromkeys(part.fix for part in parts if part.fix))
        web_states = {healths[engine].state for engine in self._deciding_engines("web")}
        if web_states <= {"resting", "failed"}:
            state: HealthState = "failed" if "failed" in web_states else "resting"
            return Health(self.name, state, "no engine answers", fix, parts=parts)
        if failing:
            return Health(self.name, "warning", failing, fix, parts=parts)
        return Health(self.name, "ok" if any(part.ok for part in parts) else "unknown", parts=parts)


async def _not_resting(engines: list[SearchEngine]) -> list[SearchEngine]:
    return [engine for engine in engines if not await engine.breaker.is_resting()]


async def _reserve(engines: list[SearchEngine], context: RequestContext) -> Reservations:
    """Every engine that is free now, or else the one that will be first: under load they share the work."""
    waits = {engine: await engine.breaker.reserve(0) for engine in await _not_resting(engines)}
    if free := [engine for engine, wait in waits.items() if not wait]:
        return dict.fromkeys(free, 0)
    while waits and (soonest := min(waits.values())) <= longest_wait(context):
        engine = min(waits, key=waits.__getitem__)
        waits[engine] = await engine.breaker.reserve(soonest)
        if waits[engine] <= soonest:  # else another search took that call meanwhile
            return {engine: waits[engine]}
    return {}


async def _call(
    engine: SearchEngine, wait: float | None, query: SearchQuery, context: RequestContext
) -> EngineOutcome:
    try:
        if wait is None:
            await engine.breaker.acquire(context)
        else:
            await engine.breaker.wait(wait)
        return await engine.breaker.call(query, lambda: engine.search(query), context)
    except SourceError as error:
        return error
