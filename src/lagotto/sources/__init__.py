"""Where hits come from: SearXNG, the built-in engines and Brave, and the chain over them."""

from lagotto.sources.chain import Chain
from lagotto.sources.query import MAX_SITES, Found, Query

__all__ = ["MAX_SITES", "Chain", "Found", "Query"]
