"""What each `search_depth` spends."""

from msgspec import Struct

from lagotto.operations.search.leads import Patience
from lagotto.ranking import Effort
from lagotto.schema.search import SearchDepth, SearchRequest


class Depth(Struct, frozen=True):
    patience: Patience | None  # None reads no page
    spare: int  # candidates beyond the results asked for
    least_candidates: int
    effort: Effort
    render: bool = False
    credits: int = 1

    def spare_for(self, needed: int) -> int:
        return max(self.spare, self.least_candidates - needed)


DEPTHS: dict[SearchDepth, Depth] = {
    "ultra-fast": Depth(None, spare=2, least_candidates=5, effort="lexical"),
    "fast": Depth(Patience(0.4, 0.4, 0.1), spare=2, least_candidates=5, effort="light"),
    "basic": Depth(Patience(1.0, 1.0, 0.2), spare=3, least_candidates=8, effort="light"),
    "advanced": Depth(
        Patience(3.0, 1.2, 0.3), spare=5, least_candidates=10, effort="full", render=True, credits=2
    ),
}

# A snippet is no stand-in for a page that the caller wants whole.
_FOR_WHOLE_PAGES = Patience(6.0, 4.0, 1.5)


def patience_for(request: SearchRequest) -> Patience | None:
    usual = _FOR_WHOLE_PAGES if request.include_raw_content else DEPTHS[request.search_depth].patience
    if usual and (seconds := request.fetch_timeout):
        return Patience(seconds, seconds, seconds)
    return usual
