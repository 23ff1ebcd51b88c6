"""Bing's web, news and image search."""

import time
from base64 import urlsafe_b64decode
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import parse_qs

from lagotto.sources.builtin.engine import HtmlEngine, attribute_of, dated_snippet, text_of
from lagotto.sources.builtin.session import EngineRequest, EngineSite
from lagotto.sources.circuit_breaker import CallRate
from lagotto.sources.dates import read_date
from lagotto.sources.hits import make_hit
from lagotto.sources.json_values import parse_object
from lagotto.sources.query import SearchLocale, SearchQuery
from lagotto.types import Hit

if TYPE_CHECKING:
    from turbohtml import Element

_ORIGIN = "https://www.bing.com"
_DEFAULT_MARKET = SearchLocale("en", "us")
_WEB_AGES = {"day": "ez1", "week": "ez2", "month": "ez3"}
_NEWS_AGES = {"day": 7, "week": 8, "month": 9}  # it has none for a year
_IMAGE_AGE_MINUTES = {"day": 1440, "week": 10_080, "month": 44_640, "year": 525_600}


class _BingEngine(HtmlEngine):
    # A client without cookies is reported to get unrelated hits, and no news.
    site = EngineSite("bing.com", front_page=f"{_ORIGIN}/")
    rate = CallRate(interval=2, burst=8)  # no probe has reported a limit
    known_failures: ClassVar = {"#b_captcha, .captcha": "CAPTCHA"}

    async def _get(self, path: str, params: dict[str, str], query: SearchQuery) -> bytes:
        params = {"q": query.terms, **params, "adlt": "strict" if query.safe_search else "moderate"}
        return await self.session.fetch(EngineRequest(_ORIGIN + path, params))


class BingWeb(_BingEngine):
    """Bing's web search. Without JavaScript, its later pages repeat the first, so they are not asked for."""

    name = "bing"
    rows = "#b_results > li.b_algo"
    no_results = "#b_results > li.b_no"

    async def fetch(self, query: SearchQuery) -> bytes:
        # With no market it takes that of our address, where an English query may find nothing to the point.
        market = query.locale or _DEFAULT_MARKET
        params = {"mkt": market.tag, "setlang": market.language}
        if query.time_range:
            today = int(time.time() // 86_400)
            age = _WEB_AGES.get(query.time_range, f"ez5_{today - 365}_{today}")
            params["filters"] = f'ex1:"{age}"'
        return await self._get("/search", params, query)

    def read_row(self, row: "Element") -> Hit | None:
        if row.select_one(".b_adSlug") is not None:
            return None
        row.remove(".algoSlug_icon")  # the word "Web" before the snippet
        snippet, date = dated_snippet(row, "p", "p .news_dt")
        url = _unwrap(attribute_of(row, "h2 a", "href"))
        return make_hit(url, text_of(row, "h2 a"), snippet, published=date)


class BingNews(_BingEngine):
    """The fragment by which Bing's news page grows."""

    name = "bing news"
    category = "news"
    last_page = 5
    rows = ".newsitem"

    async def fetch(self, query: SearchQuery) -> bytes:
        earlier_pages = query.page - 1
        params = {"InfiniteScroll": "1", "first": str(10 * earlier_pages + 1), "SFX": str(earlier_pages)}
        if query.time_range in _NEWS_AGES:
            params["qft"] = f'interval="{_NEWS_AGES[query.time_range]}"'
        return await self._get("/news/infinitescrollajax", params | _country_params(query), query)

    def parse(self, body: bytes, query: SearchQuery) -> list[Hit]:
        if not body.strip():  # a fragment with nothing at all in it is its mark for no results
            return []
        return super().parse(body, query)

    def read_row(self, row: "Element") -> Hit | None:
        # The age is one of several labels.
        dates = [read_date(label.attr("aria-label")) for label in row.select("span[aria-label]")]
        return make_hit(
            row.attr("url") or attribute_of(row, "a.title", "href"),
            row.attr("data-title") or text_of(row, "a.title"),
            text_of(row, ".snippet"),
            published=next(filter(None, dates), None),
        )


class BingImages(_BingEngine):
    """The fragment by which Bing's image page grows. We know no mark of its own for no results."""

    name = "bing images"
    category = "images"
    rows = "a.iusc[m]"

    async def fetch(self, query: SearchQuery) -> bytes:
        params = {"mmasync": "1", "first": "1", "count": "35"}
        if query.time_range:
            params["qft"] = f"filterui:age-lt{_IMAGE_AGE_MINUTES[query.time_range]}"
        return await self._get("/images/async", params | _country_params(query), query)

    def read_row(self, row: "Element") -> Hit | None:
        image = parse_object((row.attr("m") or "").encode()) or {}
        title = image.get("t")
        if isinstance(title, str):  # two private-use characters mark the query's words
            title = title.replace("\ue000", "").replace("\ue001", "")
        return make_hit(image.get("purl"), title, image=image.get("murl"))


def _country_params(query: SearchQuery) -> dict[str, str]:
    """For news and images, `mkt` is reported to be ignored or to give an empty page."""
    locale = query.locale
    return {"cc": locale.country, "setlang": locale.language} if locale else {}


def _unwrap(href: str) -> str | None:
    """A link is either direct or goes through `/ck/a?u=a1`, followed by the target in Base64."""
    path, _, query = href.partition("?")
    if not path.endswith("bing.com/ck/a"):
        return href
    encoded = parse_qs(query).get("u", [""])[0].removeprefix("a1")
    try:
        return urlsafe_b64decode(encoded + "==").decode()
    except ValueError:
        return None
