"""Yahoo's web and news search."""

import re
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import unquote

from lagotto.sources.builtin.engine import HtmlEngine, attribute_of, dated_snippet, text_of
from lagotto.sources.builtin.session import EngineRequest, EngineSite
from lagotto.sources.circuit_breaker import CallRate
from lagotto.sources.hits import is_advertisement, make_hit
from lagotto.sources.query import SearchLocale, SearchQuery
from lagotto.types import Hit

if TYPE_CHECKING:
    from turbohtml import Element

# A first visit is led through two redirects, which set the cookie `YBV`. Without it, or over HTTP/2,
# Yahoo is reported to answer most searches with an empty 500.
_SITE = EngineSite("search.yahoo.com", http1_only=True)

_TIME_RANGES = {"day": "d", "week": "w", "month": "m"}  # it has none for a year
_COUNTRIES_WITH_A_HOST = """
    ar at au be br ca ch cl co de dk fi fr gr id ie in it mx nl no nz pe ph pl ro se sg th tr ve vn za
""".split()  # noqa: SIM905
_OTHER_HOSTS = {"es": "espanol", "gb": "uk", "my": "malaysia"}
_LANGUAGES = """
    ar bg cs da de el en es et fi fr he hr hu it ja ko lt lv nl no pl pt ro ru sk sl sv th tr
""".split()  # noqa: SIM905
_WRAPPED_TARGET = re.compile(r"https?://ri?\.search\.yahoo\.com/(?:.*?/RU=([^/]+))?")
_OWN_PAGE = re.compile(r"https?://(?:[\w-]+\.)*search\.yahoo\.com/")


class _YahooEngine(HtmlEngine):
    site = _SITE
    rate = CallRate(
        interval=5, burst=5
    )  # reports: fine 10 s apart, and warier after 100 calls in half an hour
    last_page = 10
    no_results = ".dd.zrp"
    known_failures: ClassVar = {
        ".zrpmsg": "it reports temporary problems",
        "form[action*='consent.yahoo.com']": "a consent page",
    }


class YahooWeb(_YahooEngine):
    """Yahoo's web search, which serves Bing's index."""

    name = "yahoo"
    rows = "div.algo:not(.ads)"

    async def fetch(self, query: SearchQuery) -> bytes:
        params = _params(query)
        if query.page == 1:
            params["iscqry"] = ""  # without it, the first page may hold a single hit
        else:
            params |= {"b": str(7 * (query.page - 1) + 1), "pz": "7", "bct": "0", "xargs": "0"}
        url = f"https://{_host(query.locale)}/search"
        return await self.session.fetch(EngineRequest(url, params, cookies=_preferences(query)))

    def read_row(self, row: "Element") -> Hit | None:
        # On the countries' hosts, the heading also holds the site's address, and the label only the title.
        title = attribute_of(row, "h3 a", "aria-label") or text_of(row, "h3")
        snippet, date = dated_snippet(row, ".compText", ".compText .fc-smoke")
        return make_hit(_unwrap(attribute_of(row, ".compTitle a", "href")), title, snippet, published=date)


class YahooNews(_YahooEngine):
    """Yahoo's news search. It has no host or preference for a country."""

    name = "yahoo news"
    category = "news"
    rows = "#web li:has(h4 a):not(:has(.ads))"

    async def fetch(self, query: SearchQuery) -> bytes:
        params = _params(query)
        if query.page > 1:
            params["b"] = str(10 * (query.page - 1) + 1)
        url = "https://news.search.yahoo.com/search"
        return await self.session.fetch(EngineRequest(url, params, cookies=_preferences(query)))

    def read_row(self, row: "Element") -> Hit | None:
        url = _unwrap(attribute_of(row, "h4 a", "href"))
        return make_hit(url, text_of(row, "h4"), text_of(row, "p"), published=text_of(row, ".s-time"))


def _params(query: SearchQuery) -> dict[str, str]:
    params = {"p": query.terms}
    if query.time_range in _TIME_RANGES:
        params["btf"] = _TIME_RANGES[query.time_range]
    return params


def _host(locale: SearchLocale | None) -> str:
    if locale and locale.country in _COUNTRIES_WITH_A_HOST:
        return f"{locale.country}.{_SITE.domain}"
    if locale and locale.country in _OTHER_HOSTS:
        return f"{_OTHER_HOSTS[locale.country]}.{_SITE.domain}"
    return _SITE.domain


def _preferences(query: SearchQuery) -> dict[str, str]:
    """Safe search and the language of the hits are set by the cookie of Yahoo's preferences page."""
    safety = "r" if query.safe_search else "i"
    return {"sB": f"v=1&vm={safety}&fl=1&vl=lang_{_language(query)}&pn=10&rw=new&userset=1"}


def _language(query: SearchQuery) -> str:
    """Yahoo filters by it, so it is not guessed from a country."""
    locale = query.locale
    if not (locale and query.language):
        return "any"
    if locale.language == "zh":
        return "zh_cht" if locale.country in ("tw", "hk", "mo") else "zh_chs"
    return locale.language if locale.language in _LANGUAGES else "any"


def _unwrap(href: str) -> str | None:
    """A link is either direct or goes through `r.search.yahoo.com/.../RU=`."""
    if is_advertisement(href):  # what it wraps may be the advertiser's own page
        return None
    if wrapper := _WRAPPED_TARGET.match(href):
        href = unquote(wrapper[1] or "")
    return None if _OWN_PAGE.match(href) else href
