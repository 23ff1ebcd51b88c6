"""The Brave Search API."""

from collections.abc import Mapping
from typing import Any

from lagotto.context import RequestContext
from lagotto.errors import SettingsError
from lagotto.settings import Settings
from lagotto.sources.base import SourceError
from lagotto.sources.circuit_breaker import CircuitBreaker
from lagotto.sources.hits import distinct, from_html, make_hit, pictures, records
from lagotto.sources.json_client import JsonClient, JsonResponse
from lagotto.sources.query import SearchQuery, SourceResult
from lagotto.types import Hit, RateLimiter

_URL = "https://api.search.brave.com/res/v1"
_LAST_PAGE = {"web": 10, "news": 10, "images": 1}
_FIRST_INTERVAL = 1.0  # the smallest plan's, until a reply tells the real one
_MARGIN = 1.1  # calls that leave a second apart may arrive within one
_LANGUAGES = {"ja": "jp", "no": "nb", "zh": "zh-hans", "pt": "pt-pt"}
_LOCAL_LANGUAGES = {("zh", "tw"): "zh-hant", ("zh", "hk"): "zh-hant", ("pt", "br"): "pt-br"}
_CHECK_KEY = "Check BRAVE_API_KEY, and that its plan covers this kind of search."


class BraveSource:
    name = "brave"

    def __init__(self, settings: Settings, rate_limiter: RateLimiter) -> None:
        key = settings.brave_api_key.get_secret_value().strip() if settings.brave_api_key else ""
        if not (key.isascii() and key.isprintable()):
            raise SettingsError("BRAVE_API_KEY: holds characters that no key has; copy it again")
        self._client = JsonClient(
            _URL,
            {"X-Subscription-Token": key},
            fix="Check this machine's network and OUTBOUND_PROXY.",
            ca_file=settings.ssl_cert_file,
            proxy=settings.outbound_proxy,
        )
        self._breaker = CircuitBreaker(self.name, rate_limiter, interval=_FIRST_INTERVAL * _MARGIN)

    async def search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        if query.page > _LAST_PAGE[query.category]:
            return SourceResult([])
        locale = _locale(query)
        try:
            return SourceResult(await self._ask(query, locale, context))
        except SourceError as failure:
            if failure.blame != "query":
                raise
            if failure.retry_after:  # another program that has this key took the second's call
                return SourceResult(await self._ask(query, locale, context))
            if not locale:
                raise
        warning = "Brave does not offer this country or language, so it searched without them"
        return SourceResult(await self._ask(query, {}, context), [warning])

    async def resting(self, query: SearchQuery) -> bool:
        return await self._breaker.resting()

    async def ready(self, context: RequestContext) -> bool:
        return True  # finding out would cost a paid call

    def health(self) -> dict[str, Any]:
        return self._breaker.health() | {"engines": []}

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _ask(self, query: SearchQuery, locale: dict[str, str], context: RequestContext) -> list[Hit]:
        async def work() -> list[Hit]:
            reply = await self._client.get(f"/{query.category}/search", {**_params(query), **locale})
            if per_second := _quota(reply.headers, "limit")[0]:
                self._breaker.interval = _MARGIN / per_second
            return _hits(_checked(reply), query)

        await self._breaker.take_turn(context)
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


def _locale(query: SearchQuery) -> dict[str, str]:
    if not (locale := query.locale):
        return {}
    language, country = locale
    params = {"search_lang": _LOCAL_LANGUAGES.get(locale) or _LANGUAGES.get(language, language)}
    return params | {"country": country.upper()} if query.country else params


def _quota(headers: Mapping[str, str], name: str) -> tuple[int | None, int | None]:
    """A rate header's figures for the second and for the month."""
    second, _, month = (part.strip() for part in headers.get(f"x-ratelimit-{name}", "").partition(","))
    return int(second) if second.isdecimal() else None, int(month) if month.isdecimal() else None


def _checked(reply: JsonResponse) -> dict[str, Any]:
    status = f"HTTP {reply.status}"
    code = str(_object((reply.data or {}).get("error")).get("code"))
    if reply.status in (402, 429):
        # A plan with no monthly limit shows it as 0, with 0 left.
        spent = _quota(reply.headers, "limit")[1] and _quota(reply.headers, "remaining")[1] == 0
        if spent or reply.status == 402 or code == "QUOTA_LIMITED":
            fix = "Raise the plan of BRAVE_API_KEY, or add a source to SEARCH_SOURCES."
            reset = _quota(reply.headers, "reset")[1]
            raise SourceError("the plan's quota is spent", fix, blame="engine", retry_after=reset)
        raise SourceError("too many requests", "Search more slowly.", blame="query", retry_after=1)
    if reply.status == 401 or "TOKEN" in code:
        raise SourceError("the key was refused", _CHECK_KEY, blame="engine")
    if reply.status == 403 or "PLAN" in code:  # perhaps only for news or images
        raise SourceError(f"{status}: not allowed for this key", _CHECK_KEY, blame="query")
    if 400 <= reply.status < 500:
        raise SourceError(
            f"{status}: it refused this query", "Simplify the query or its options.", blame="query"
        )
    if reply.status != 200 or reply.data is None:
        raise SourceError(
            status if reply.status != 200 else "the reply was not JSON", "Try again in a minute."
        )
    return reply.data


def _hits(data: dict[str, Any], query: SearchQuery) -> list[Hit]:
    results = records((_object(data.get("web")) if query.category == "web" else data).get("results"))
    wants_images = query.category == "images"
    hits = (
        make_hit(
            result.get("url"),
            from_html(result.get("title")),
            from_html(result.get("description")),
            published=result.get("page_age"),
            image=_object(result.get("properties")).get("url") if wants_images else None,
        )
        for result in results
    )
    return pictures(hits) if wants_images else distinct(hits)


def _object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
