"""Gathering candidates that pass the filter. When pages turn out not to, more hits take their places."""

import asyncio

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.operations.pages import PageOptions, Pages
from lagotto.operations.search.candidates import SearchCandidate, read_candidates
from lagotto.operations.search.depths import DEPTHS, budget_for
from lagotto.operations.search.filter import ResultFilter
from lagotto.operations.search.hits import HitFinder
from lagotto.operations.search.types import SearchSpec
from lagotto.ranking import near_duplicates
from lagotto.types import Notice, ReadOptions

_MAX_ROUNDS = 3


async def gather(
    pages: Pages, spec: SearchSpec, wanted: ResultFilter, finder: HitFinder, context: RequestContext
) -> tuple[list[SearchCandidate], list[Notice]]:
    """The candidates, and a notice if some were dropped that their pages might have saved."""
    depth = DEPTHS[spec.depth]
    budget = budget_for(spec)
    read = ReadOptions(
        format=spec.content or "markdown", images=spec.images, date=spec.dates or wanted.has_window
    )
    options = PageOptions(read, render=depth.render, freshness=spec.freshness)
    kept: list[SearchCandidate] = []
    taken = dropped_unread = 0
    for _ in range(_MAX_ROUNDS):
        needed = spec.max_results - len(kept)
        if needed <= 0:
            break
        hits = await finder.take(needed, depth.spare_for(needed))
        if not hits:
            break
        if spec.fetch_timeout:  # it counts from the first round
            context = context.within(spec.fetch_timeout)
        new = [SearchCandidate(hit, position) for position, hit in enumerate(hits, taken)]
        taken += len(hits)
        if budget:
            await read_candidates(pages, new, options, enough=needed, budget=budget, context=context)
        kept, dropped = await asyncio.to_thread(_apply_filter, wanted, kept, new)
        dropped_unread += sum(bool(candidate.failure) for candidate in dropped)
    if not dropped_unread:
        return kept, []
    message = (
        f"The filters dropped {dropped_unread} of the hits on their snippets alone, because their pages "
        "were late or unreadable. A longer fetch_timeout may find more."
    )
    return kept, [Notice("limit", message)]


def _apply_filter(
    wanted: ResultFilter, kept: list[SearchCandidate], new: list[SearchCandidate]
) -> tuple[list[SearchCandidate], list[SearchCandidate]]:
    """`kept` with the new candidates that pass, and the new ones that do not."""
    passed = list(kept)
    dropped = []
    for candidate in new:
        if wanted.keeps(candidate):
            passed.append(candidate)
        else:
            dropped.append(candidate)
    return _without_duplicates(passed), dropped


def _without_duplicates(candidates: list[SearchCandidate]) -> list[SearchCandidate]:
    by_address: dict[str, SearchCandidate] = {}
    for candidate in candidates:
        by_address.setdefault(urls.identity(candidate.document.url), candidate)
    distinct = list(by_address.values())
    copies = near_duplicates([candidate.words for candidate in distinct])
    return [candidate for index, candidate in enumerate(distinct) if index not in copies]
