"""The Brave Search API. Brave's public search page is one of the built-in engines."""

from collections.abc import Mapping
from typing import NamedTuple

from lagotto.context import RequestContext
from lagotto.headers import retry_after
from lagotto.runtime.health import Health
from lagotto.settings import Settings
from lagotto.sources.base import SearchSource, SourceError, refused_query
from lagotto.sources.circuit_breaker import CallRate, CircuitBreaker
from lagotto.sources.hits import distinct, distinct_images, from_html, make_hit
from lagotto.sources.json_client import JsonClient, JsonResponse, key_for_header
from lagotto.sources.json_values import JsonObject, as_object, as_objects
from lagotto.sources.query import SearchQuery, SourceResult
from lagotto.types import Hit, Notice, RateLimiter

_URL = "https://api.search.brave.com/res/v1"
_LAST_PAGE = {"web": 10, "news": 10, "images": 1}
_FIRST_INTERVAL = 1.0  # the smallest plan's, until a reply tells the real one
_MARGIN = 1.1  # calls that leave a second apart may arrive within one
_LANGUAGES = {"ja": "jp", "no": "nb", "zh": "zh-hans", "pt": "pt-pt"}
_REGIONAL_LANGUAGES = {"zh-TW": "zh-hant", "zh-HK": "zh-hant", "pt-BR": "pt-br"}
_CHECK_KEY = "Check BRAVE_API_KEY, and that its plan covers this kind of search."
_NO_LOCALE = Notice("sources", "Brave does not offer this country or language, so it searched without them")


class BraveSource(SearchSource):
    """Brave's paid API, called at the rate of the key's plan."""

    name = "brave"

    def __init__(self, settings: Settings, rate_limiter: RateLimiter) -> None:
        self._client = JsonClient(
            _URL,
            {"X-Subscription-Token": key_for_header(settings.brave_api_key, "BRAVE_API_KEY")},
            fix="Check this machine's network and OUTBOUND_PROXY.",
            ca_file=settings.ssl_cert_file,
            proxy=settings.outbound_proxy,
        )
        self._breaker = CircuitBreaker(self.name, rate_limiter, CallRate(_FIRST_INTERVAL * _MARGIN))

    async def search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        if query.page > _LAST_PAGE[query.category]:
            return SourceResult([])
        locale = _locale_params(query)
        try:
            return SourceResult(await self._ask(query, locale, context))
        except SourceError as error:
            if error.blame != "query":
                raise
            if error.retry_after:  # another program that has this key took the second's call
                return SourceResult(await self._ask(query, locale, context))
            if not locale:
                raise
        return SourceResult(await self._ask(query, {}, context), [_NO_LOCALE])

    async def is_resting(self, query: SearchQuery) -> bool:
        return await self._breaker.is_resting()

    def health(self) -> Health:
        return self._breaker.health()

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _ask(self, query: SearchQuery, locale: dict[str, str], context: RequestContext) -> list[Hit]:
        async def work() -> list[Hit]:
            response = await self._client.get(f"/{query.category}/search", {**_params(query), **locale})
            if per_second := _rate_header(response.headers, "limit").second:
                self._breaker.rate = CallRate(_MARGIN / per_second)
            return _hits(_data_of(response), query)

        await self._breaker.acquire(context)
        return await self._breaker.call(query, work, context)


def _params(query: SearchQuery) -> dict[str, str | int]:
    params: dict[str, str | int] = {"q": query.terms, "count": 20}
    if query.safe_search:
        params["safesearch"] = "strict"
    if query.category == "web":
        params["text_decorations"] = "false"
    if query.category != "images":
        params["offset"] = query.page - 1
        if query.time_range:
            params["freshness"] = "p" + query.time_range[0]
    return params


def _locale_params(query: SearchQuery) -> dict[str, str]:
    locale = query.locale
    if not locale:
        return {}
    language = _LANGUAGES.get(locale.language, locale.language)
    params = {"search_lang": _REGIONAL_LANGUAGES.get(locale.tag, language)}
    if query.country:
        params["country"] = locale.country.upper()
    return params


class _RateFigures(NamedTuple):
    second: int | None
    month: int | None


def _rate_header(headers: Mapping[str, str], name: str) -> _RateFigures:
    """Each `X-RateLimit-` header holds a figure for the second and one for the month, as in `1, 2000`."""
    second, _, month = headers.get(f"x-ratelimit-{name}", "").partition(",")
    return _RateFigures(_number(second), _number(month))


def _number(text: str) -> int | None:
    return int(text) if text.strip().isdecimal() else None


def _data_of(response: JsonResponse) -> JsonObject:
    status = response.status
    code = str(as_object(as_object(response.data).get("error")).get("code"))
    if status == 402 or (status == 429 and _month_is_spent(response, code)):
        fix = "Raise the plan of BRAVE_API_KEY, or add a source to SEARCH_SOURCES."
        wait = _rate_header(response.headers, "reset").month or retry_after(response.headers)
        raise SourceError("the plan's quota is spent", fix, blame="engine", retry_after=wait)
    if status == 429:
        raise SourceError("too many requests", "Search more slowly.", blame="query", retry_after=1)
    if status == 401 or "TOKEN" in code:
        raise SourceError("the key was refused", _CHECK_KEY, blame="engine")
    if status == 403 or "PLAN" in code:  # perhaps only for news or images
        raise SourceError(f"HTTP {status}: not allowed for this key", _CHECK_KEY, blame="query")
    if 400 <= status < 500:
        raise refused_query(status)
    if status != 200:
        raise SourceError(f"HTTP {status}", "Try again in a minute.")
    if response.data is None:
        raise SourceError("the reply was not JSON", "Try again in a minute.")
    return response.data


def _month_is_spent(response: JsonResponse, code: str) -> bool:
    has_limit = bool(_rate_header(response.headers, "limit").month)  # a plan with none shows 0, with 0 left
    none_left = _rate_header(response.headers, "remaining").month == 0
    return code == "QUOTA_LIMITED" or (has_limit and none_left)


def _hits(data: JsonObject, query: SearchQuery) -> list[Hit]:
    if query.category == "web":
        data = as_object(data.get("web"))
    wants_images = query.category == "images"
    hits = [
        make_hit(
            result.get("url"),
            from_html(result.get("title")),
            from_html(result.get("description")),
            published=result.get("page_age"),
            image=as_object(result.get("properties")).get("url") if wants_images else None,
        )
        for result in as_objects(data.get("results"))
    ]
    return distinct_images(hits) if wants_images else distinct(hits)
