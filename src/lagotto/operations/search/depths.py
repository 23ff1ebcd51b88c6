"""What each depth of search spends."""

from msgspec import Struct

from lagotto.operations.search.candidates import FetchBudget
from lagotto.operations.search.types import SearchDepth, SearchSpec
from lagotto.ranking import Effort


class DepthProfile(Struct, frozen=True):
    """How long a search waits for pages, how many it reads, and how hard it ranks them."""

    budget: FetchBudget | None  # None reads no page
    spare: int  # candidates beyond the results asked for
    least_candidates: int
    effort: Effort
    render: bool = False

    def spare_for(self, needed: int) -> int:
        return max(self.spare, self.least_candidates - needed)


DEPTHS: dict[SearchDepth, DepthProfile] = {
    "ultra-fast": DepthProfile(None, spare=2, least_candidates=5, effort="lexical"),
    "fast": DepthProfile(FetchBudget(0.4, 0.4, 0.1), spare=2, least_candidates=5, effort="light"),
    "basic": DepthProfile(FetchBudget(1.0, 1.0, 0.2), spare=3, least_candidates=8, effort="light"),
    "advanced": DepthProfile(
        FetchBudget(3.0, 1.2, 0.3), spare=5, least_candidates=10, effort="full", render=True
    ),
}

# A snippet is no stand-in for a page that the caller wants whole.
_FOR_WHOLE_PAGES = FetchBudget(6.0, 4.0, 1.5)


def budget_for(spec: SearchSpec) -> FetchBudget | None:
    usual = _FOR_WHOLE_PAGES if spec.content else DEPTHS[spec.depth].budget
    if usual and spec.fetch_timeout:
        return FetchBudget(spec.fetch_timeout, spec.fetch_timeout, spec.fetch_timeout)
    return usual
