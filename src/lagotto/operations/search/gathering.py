"""Gathering leads that meet the criteria. When pages turn out not to, more hits take their places."""

import asyncio

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.operations.caching import Freshness
from lagotto.operations.pages import PageOptions, Pages
from lagotto.operations.search.criteria import Criteria
from lagotto.operations.search.depths import DEPTHS, patience_for
from lagotto.operations.search.hits import HitFinder
from lagotto.operations.search.leads import Lead, read_leads
from lagotto.ranking import near_duplicates
from lagotto.schema.search import SearchRequest
from lagotto.types import ReadOptions

_MAX_ROUNDS = 3


async def gather(
    pages: Pages, request: SearchRequest, criteria: Criteria, finder: HitFinder, context: RequestContext
) -> tuple[list[Lead], list[str]]:
    """The leads, and a warning if some were dropped that their pages might have saved."""
    depth = DEPTHS[request.search_depth]
    patience = patience_for(request)
    options = PageOptions(
        ReadOptions(
            format=request.include_raw_content or "markdown",
            images=request.include_images,
            date=request.shows_dates or criteria.has_window,
        ),
        render=depth.render,
        freshness=Freshness.of(request),
    )
    kept: list[Lead] = []
    taken = unread = 0
    for _ in range(_MAX_ROUNDS):
        needed = request.max_results - len(kept)
        if needed <= 0 or not (hits := await finder.take(needed, depth.spare_for(needed))):
            break
        if request.fetch_timeout:  # it counts from the first round
            context = context.within(request.fetch_timeout)
        leads = [Lead(hit, position) for position, hit in enumerate(hits, taken)]
        taken += len(hits)
        if patience:
            await read_leads(pages, leads, options, enough=needed, patience=patience, context=context)
        kept, dropped = await asyncio.to_thread(_sift, kept, leads, criteria)
        unread += sum(bool(lead.failure) for lead in dropped)
    doubt = (
        f"The filters dropped {unread} of the hits on their snippets alone, because their pages were late "
        "or unreadable. A longer fetch_timeout may find more."
    )
    return kept, [doubt] if unread else []


def _sift(kept: list[Lead], new: list[Lead], criteria: Criteria) -> tuple[list[Lead], list[Lead]]:
    """Add the new leads that meet the criteria and repeat no earlier one. Those that fail come second."""
    passed, dropped = list(kept), list[Lead]()
    for lead in new:
        (passed if criteria.keeps(lead) else dropped).append(lead)
    by_page: dict[str, Lead] = {}
    for lead in passed:
        by_page.setdefault(urls.identity(lead.page.document.url if lead.page else lead.hit.url), lead)
    leads = list(by_page.values())
    copies = near_duplicates([lead.words for lead in leads])
    return [lead for index, lead in enumerate(leads) if index not in copies], dropped
