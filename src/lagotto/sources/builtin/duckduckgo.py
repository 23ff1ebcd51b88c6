"""DuckDuckGo: its page for browsers without JavaScript, and the JSON behind its news and image tabs."""

import asyncio
import re
import time
from typing import TYPE_CHECKING, ClassVar
from urllib.parse import parse_qs

from msgspec import Struct
from msgspec.structs import replace

from lagotto.sources.builtin.engine import (
    HtmlEngine,
    JsonEngine,
    attribute_of,
    parse_html,
    quote_bangs,
    text_of,
    unknown_page,
)
from lagotto.sources.builtin.session import EngineRequest, EngineSession, EngineSite
from lagotto.sources.circuit_breaker import CallRate
from lagotto.sources.hits import from_html, make_hit
from lagotto.sources.json_values import JsonObject
from lagotto.sources.query import SearchQuery
from lagotto.types import Hit, RateLimiter

if TYPE_CHECKING:
    from turbohtml import Element

_SITE = EngineSite("duckduckgo.com")
_HTML_ORIGIN = "https://html.duckduckgo.com"
_APP_ORIGIN = "https://duckduckgo.com"
_FORM_HEADERS = {"Origin": _HTML_ORIGIN, "Referer": f"{_HTML_ORIGIN}/", "Sec-Fetch-Site": "same-origin"}
_SCRIPT_HEADERS = {
    "Accept": "*/*",
    "Referer": f"{_APP_ORIGIN}/",
    "Sec-Fetch-Dest": "empty",
    "Sec-Fetch-Mode": "cors",
    "Sec-Fetch-Site": "same-origin",
}

_ANY_REGION = "wt-wt"
# Every choice of its form's `kl` field. Where a country has two, the usual one is first.
_REGIONS = """
    ar-es at-de au-en be-nl be-fr bg-bg br-pt ca-en ca-fr ch-de ch-fr cl-es cn-zh co-es cz-cs de-de dk-da
    ee-et es-es es-ca fi-fi fr-fr gr-el hk-tzh hr-hr hu-hu id-en ie-en il-en in-en is-is it-it jp-jp kr-kr
    lt-lt lv-lv mx-es my-en nl-nl no-no nz-en pe-es ph-en pk-en pl-pl pt-pt ro-ro ru-ru se-sv sg-en sk-sk
    sl-sl th-en tr-tr tw-tzh ua-uk uk-en us-en us-es vn-en xa-ar za-en
""".split()  # noqa: SIM905
_COUNTRY_PREFIXES = {"gb": "uk", "sa": "xa", "si": "sl", "sl": None}  # its `sl` is Slovenia, not Sierra Leone

_TOKEN = re.compile(rb"""vqd=["']?(\d[\d-]+)""")
_FORM_SECONDS = 3600  # how long the token in a form is good for
_MAX_FORMS = 500


class _NextPageForm(Struct, frozen=True):
    fields: dict[str, str]
    expires: float


class DuckDuckGoWeb(HtmlEngine):
    """DuckDuckGo's web search, which serves Bing's index.

    A later page is asked for only by the form of the page before it. That form holds a token, `vqd`,
    and a request without it is reported to get the address blocked.
    """

    name = "duckduckgo"
    site = _SITE
    rate = CallRate(interval=5, burst=4)  # reports: a CAPTCHA after five or six quick calls; two in 10 s pass
    rows = ".result:not(.result--ad)"
    no_results = ".no-results"
    known_failures: ClassVar = {"#challenge-form, .anomaly-modal__modal": "CAPTCHA"}

    def __init__(self, session: EngineSession, rate_limiter: RateLimiter) -> None:
        super().__init__(session, rate_limiter)
        self._forms: dict[SearchQuery, _NextPageForm] = {}  # by the page that they lead to, oldest first

    def can_serve(self, query: SearchQuery) -> bool:
        form = self._forms.get(query)
        return query.page == 1 or (form is not None and form.expires > time.monotonic())

    async def fetch(self, query: SearchQuery) -> bytes:
        fields = {"q": quote_bangs(query.terms), "b": ""} if query.page == 1 else self._forms[query].fields
        fields = fields | {"kl": _region(query)}
        if query.time_range:
            fields["df"] = query.time_range[0]
        if query.safe_search:
            fields["kp"] = "1"
        body = await self.session.fetch(
            EngineRequest(f"{_HTML_ORIGIN}/html/", form=fields, headers=_FORM_HEADERS)
        )

        if next_fields := await asyncio.to_thread(_next_page_fields, body, _offset(fields)):
            self._keep_form(replace(query, page=query.page + 1), next_fields)
        return body

    def read_row(self, row: "Element") -> Hit | None:
        return make_hit(
            _unwrap(attribute_of(row, "a.result__a", "href")),
            text_of(row, "a.result__a"),
            text_of(row, ".result__snippet"),
            published=text_of(row, ".result__extras__url > span:not([class])"),
        )

    def _keep_form(self, query: SearchQuery, fields: dict[str, str]) -> None:
        self._forms.pop(query, None)
        self._forms[query] = _NextPageForm(fields, time.monotonic() + _FORM_SECONDS)
        if len(self._forms) > _MAX_FORMS:
            del self._forms[next(iter(self._forms))]


class _DuckDuckGoTab(JsonEngine):
    """A tab of DuckDuckGo's app, whose script must show the token from the app's page for that query."""

    site = _SITE
    rate = CallRate(interval=10, burst=3)  # each search is two requests

    async def _fetch_json(self, path: str, query: SearchQuery, params: dict[str, str]) -> bytes:
        terms = quote_bangs(query.terms)
        app_page = await self.session.fetch(EngineRequest(f"{_APP_ORIGIN}/", {"q": terms}))
        token = _TOKEN.search(app_page)
        if not token:
            raise unknown_page(app_page)
        params = {"q": terms, "vqd": token[1].decode(), "l": _region(query), "o": "json", **params}
        return await self.session.fetch(EngineRequest(_APP_ORIGIN + path, params, headers=_SCRIPT_HEADERS))


class DuckDuckGoNews(_DuckDuckGoTab):
    """DuckDuckGo's news search."""

    name = "duckduckgo news"
    category = "news"
    last_page = 5

    async def fetch(self, query: SearchQuery) -> bytes:
        params = {"noamp": "1", "p": "1" if query.safe_search else "-1"}
        if query.time_range:
            params["df"] = query.time_range[0]
        if query.page > 1:
            params["s"] = str(30 * (query.page - 1))
        return await self._fetch_json("/news.js", query, params)

    def read_item(self, item: JsonObject, query: SearchQuery) -> Hit | None:
        title, excerpt = from_html(item.get("title")), from_html(item.get("excerpt"))
        return make_hit(item.get("url"), title, excerpt, published=item.get("date"))


class DuckDuckGoImages(_DuckDuckGoTab):
    """DuckDuckGo's image search. Its filter for adult images is either on or off, so it is always on."""

    name = "duckduckgo images"
    category = "images"

    async def fetch(self, query: SearchQuery) -> bytes:
        params = {"p": "1"}
        if query.time_range:
            params["f"] = f"time:{query.time_range.title()},,,,,"
        return await self._fetch_json("/i.js", query, params)

    def read_item(self, item: JsonObject, query: SearchQuery) -> Hit | None:
        return make_hit(item.get("url"), from_html(item.get("title")), image=item.get("image"))


def _region(query: SearchQuery) -> str:
    locale = query.locale
    if not locale:
        return _ANY_REGION
    prefix = _COUNTRY_PREFIXES.get(locale.country, locale.country)
    regions = [region for region in _REGIONS if region.startswith(f"{prefix}-")]
    if f"{prefix}-{locale.language}" in regions:
        return f"{prefix}-{locale.language}"
    return regions[0] if regions else _ANY_REGION


def _next_page_fields(body: bytes, offset: int) -> dict[str, str] | None:
    """A page has a form for each of its neighbours, and their labels are translated."""
    for form in parse_html(body).select(".nav-link form"):
        inputs = form.select("input[type=hidden][name]")
        fields = {field.attr("name") or "": field.attr("value") or "" for field in inputs}
        if fields.get("vqd") and _offset(fields) > offset:
            return fields
    return None


def _offset(fields: dict[str, str]) -> int:
    offset = fields.get("s", "")
    return int(offset) if offset.isdecimal() else 0


def _unwrap(href: str) -> str:
    """A link is either direct or goes through `//duckduckgo.com/l/?uddg=`."""
    path, _, query = href.partition("?")
    if path.endswith("//duckduckgo.com/l/"):
        return parse_qs(query).get("uddg", [""])[0]
    return href
