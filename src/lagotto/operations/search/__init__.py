"""Search: hits from the sources, their pages read as they arrive, then ranking."""

from lagotto.operations.search.searcher import Searcher
from lagotto.operations.search.types import RankedPage, SearchOutcome, SearchSpec

__all__ = ["RankedPage", "SearchOutcome", "SearchSpec", "Searcher"]
