"""Brave's public search page. Brave's paid API is a source of its own."""

from typing import TYPE_CHECKING

from lagotto.sources.builtin.engine import HtmlEngine, attribute_of, dated_snippet, quote_bangs, text_of
from lagotto.sources.builtin.session import EngineRequest, EngineSite
from lagotto.sources.circuit_breaker import CallRate
from lagotto.sources.hits import make_hit
from lagotto.sources.query import SearchQuery
from lagotto.types import Hit

if TYPE_CHECKING:
    from turbohtml import Element

_COUNTRIES = """
    ar at au be br ca ch cl cn de dk es fi fr gb hk id in it jp kr mx my nl no nz ph pl pt ru sa se tr tw
    us za
""".split()  # noqa: SIM905


class BraveWeb(HtmlEngine):
    """Brave's web search, the only built-in engine with an index of its own."""

    name = "brave web"  # `brave` is the API
    site = EngineSite("search.brave.com")
    rate = CallRate(interval=30, burst=4)  # reports: a 429 for the eighth call in 75 s
    last_page = 9
    rows = ".snippet[data-type=web]"
    no_results = "#bad-results-info-banner"

    async def fetch(self, query: SearchQuery) -> bytes:
        params = {"q": quote_bangs(query.terms), "source": "web"}
        if query.page > 1:
            params |= {"offset": str(query.page - 1), "spellcheck": "0"}
        if query.time_range:
            params["tf"] = "p" + query.time_range[0]
        locale = query.locale
        preferences = {
            "country": locale.country if locale and locale.country in _COUNTRIES else "all",
            "safesearch": "strict" if query.safe_search else "moderate",
            "ui_lang": "en-us",  # for the dates; it does not choose the hits
            "useLocation": "0",
            "summarizer": "0",
        }
        url = "https://search.brave.com/search"
        return await self.session.fetch(EngineRequest(url, params, cookies=preferences))

    def read_row(self, row: "Element") -> Hit | None:
        snippet, date = dated_snippet(
            row,
            # The second is for a page that has a video.
            ".generic-snippet .content, .video-snippet .content > :first-child",
            ".generic-snippet .content > span.t-secondary",
        )
        url = attribute_of(row, "a:has(.title)", "href")
        return make_hit(url, text_of(row, "a .title"), snippet, published=date)
