"""/search: hits from the sources, pages read as they arrive, then ranking."""

from lagotto.operations.search.searcher import Searcher

__all__ = ["Searcher"]
