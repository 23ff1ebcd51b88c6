"""Where hits come from: SearXNG, the built-in engines and Brave, and the chain over them."""

from lagotto.sources.fallback import FallbackSource
from lagotto.sources.query import MAX_SITES, SearchQuery, SourceResult

__all__ = ["MAX_SITES", "FallbackSource", "SearchQuery", "SourceResult"]
