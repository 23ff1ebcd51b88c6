"""The one way to get a page. The cache holds responses, and documents are derived from them.

`service` tries the cache, then the web, then a stale copy. Each try is a `load`, which follows redirects
with `downloads`, reads with `documents`, and has script-built pages rendered. `responses` is what is kept.
"""

from lagotto.operations.pages.service import Pages
from lagotto.operations.pages.types import LoadedPage, PageOptions

__all__ = ["LoadedPage", "PageOptions", "Pages"]
