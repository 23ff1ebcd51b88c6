"""Where hits come from: the built-in engines, SearXNG, Brave's API and Tavily's, tried in order.

To add a source, write a `SearchSource` in this folder and name it in `registry.SOURCE_KINDS`.
"""

from lagotto.sources.fallback import FallbackSource
from lagotto.sources.query import MAX_SITES, SearchQuery, SourceResult
from lagotto.sources.registry import unused_settings
from lagotto.sources.site_terms import parse_site_terms

__all__ = [
    "MAX_SITES",
    "FallbackSource",
    "SearchQuery",
    "SourceResult",
    "parse_site_terms",
    "unused_settings",
]
