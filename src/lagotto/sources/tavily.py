"""Tavily's search API, or any server that speaks it."""

from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import BadUrl, SettingsError
from lagotto.headers import retry_after
from lagotto.runtime.health import Health
from lagotto.settings import Settings
from lagotto.sources.base import SearchSource, SourceError, refused_query
from lagotto.sources.circuit_breaker import CircuitBreaker
from lagotto.sources.hits import distinct, distinct_images, make_hit, one_line
from lagotto.sources.json_client import JsonClient, JsonResponse, key_for_header
from lagotto.sources.json_values import JsonObject, as_list, as_object, as_objects
from lagotto.sources.query import SearchQuery, SourceResult
from lagotto.types import Hit, Notice, RateLimiter

_HOSTED_ORIGIN = "https://api.tavily.com"
_MAX_RESULTS = 20  # all that it gives: it has no second page
_MAX_WARNINGS = 10
# Where Tavily's name for a country is not Unicode's.
_COUNTRY_NAMES = {
    "ba": "bosnia and herzegovina",
    "cg": "congo",
    "cz": "czech republic",
    "mm": "myanmar",
    "tr": "turkey",
    "tt": "trinidad and tobago",
}
_CHECK_URL = "Check TAVILY_BASE_URL and this machine's network."
_NO_LOCALE = Notice("sources", "Tavily does not offer this country or language, so it searched without them")


class TavilySource(SearchSource):
    """Hosted Tavily, or the server at `TAVILY_BASE_URL`, which may be another Lagotto."""

    name = "tavily"

    def __init__(self, settings: Settings, rate_limiter: RateLimiter) -> None:
        try:
            parts = urls.split(urls.repair(settings.tavily_base_url))
        except BadUrl as error:
            raise SettingsError(f"TAVILY_BASE_URL: {error}") from None
        is_hosted = parts.origin == _HOSTED_ORIGIN
        key = key_for_header(settings.tavily_api_key, "TAVILY_API_KEY")
        self._client = JsonClient(
            parts.origin + parts.path.rstrip("/").removesuffix("/search"),
            {"Authorization": f"Bearer {key}", "User-Agent": settings.user_agent},
            fix=_CHECK_URL,
            ca_file=settings.ssl_cert_file,
            proxy=settings.outbound_proxy if is_hosted else None,
        )
        self._breaker = CircuitBreaker(self.name, rate_limiter)
        self._is_lagotto: bool | None = False if is_hosted else None  # None until the server has been asked

    async def search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        if query.page > 1:
            return SourceResult([])
        await self._breaker.acquire(context)
        return await self._breaker.call(query, lambda: self._search(query), context)

    async def is_resting(self, query: SearchQuery) -> bool:
        return await self._breaker.is_resting()

    def health(self) -> Health:
        return self._breaker.health()

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _search(self, query: SearchQuery) -> SourceResult:
        if self._is_lagotto is None:
            self._is_lagotto = await self._identify_server()
        body = _request_body(query)
        if self._is_lagotto:
            body["search_depth"] = "ultra-fast"  # it need not read the pages, since we will
        locale = _locale_fields(query)

        response = await self._client.post("/search", body | locale)
        notices = []
        if response.status in (400, 422) and locale:
            response = await self._client.post("/search", body)
            notices.append(_NO_LOCALE)
        data = _data_of(response)
        for warning in as_list(data.get("warnings"))[:_MAX_WARNINGS]:
            notices.append(Notice("sources", f"the tavily source warns: {one_line(warning, 1000)}"))
        return SourceResult(_images(data) if query.category == "images" else _pages(data), notices)

    async def _identify_server(self) -> bool:
        """Whether the server is a Lagotto. One that has a `tavily` source of its own is refused.

        That is the mark of every loop: this very server, another replica of it, or one that points back here.
        """
        response = await self._client.get("/health")
        if response.status >= 500:  # a gateway with nothing behind it just now cannot tell us
            raise SourceError(f"HTTP {response.status}", _CHECK_URL)
        health = as_object(response.data)
        if "needs_key" not in health:
            return False
        if "sources" not in health:  # they are shown only to a key that it accepts
            raise _key_refused()
        if any(source.get("name") == self.name for source in as_objects(health["sources"])):
            reason = "it is a Lagotto server with a tavily source, so searches could loop"
            fix = "Set TAVILY_BASE_URL to another server, or unset it to use hosted Tavily."
            raise SourceError(reason, fix, blame="engine")
        return True


def _request_body(query: SearchQuery) -> JsonObject:
    body: JsonObject = {
        "query": replace(query, sites=()).terms,
        "search_depth": "basic",  # one credit
        "max_results": _MAX_RESULTS,
        "topic": "news" if query.category == "news" else "general",
        "include_published_date": True,
    }
    if query.sites:
        body["include_domains"] = list(query.sites)
    if query.time_range:
        body["time_range"] = query.time_range
    if query.safe_search:
        body["safe_search"] = True
    if query.category == "images":
        body["include_images"] = body["include_image_descriptions"] = True
    return body


def _locale_fields(query: SearchQuery) -> JsonObject:
    fields = {}
    if query.language:
        fields["language"] = query.language
    if query.country and query.category != "news":  # Tavily takes a country for general searches only
        from babel import Locale

        unicode_name = Locale("en").territories.get(query.country.upper(), query.country)
        fields["country"] = _COUNTRY_NAMES.get(query.country, unicode_name.lower())
    return fields


def _data_of(response: JsonResponse) -> JsonObject:
    status = response.status
    wait = retry_after(response.headers)
    if status in (401, 403):
        raise _key_refused()
    if status in (432, 433):
        fix = "Raise the plan of TAVILY_API_KEY, or add a source to SEARCH_SOURCES."
        raise SourceError("the plan's credits are spent", fix, blame="engine", retry_after=wait)
    if status == 429:
        raise SourceError("too many requests", "Search more slowly.", blame="engine", retry_after=wait)
    if status in (400, 413, 422):
        raise refused_query(status)
    if status >= 500:
        raise SourceError(f"HTTP {status}", "Try again in a minute.", retry_after=wait)
    if status != 200:
        raise SourceError(f"HTTP {status}", _CHECK_URL, blame="engine")
    if response.data is None or not isinstance(response.data.get("results"), list):
        raise SourceError("the reply held no list of results", _CHECK_URL, blame="engine")
    return response.data


def _key_refused() -> SourceError:
    return SourceError("the key was refused", "Check TAVILY_API_KEY.", blame="engine")


def _pages(data: JsonObject) -> list[Hit]:
    return distinct(
        make_hit(
            item.get("url"), item.get("title"), item.get("content"), published=item.get("published_date")
        )
        for item in as_objects(data["results"])
    )


def _images(data: JsonObject) -> list[Hit]:
    """Tavily does not say which page shows an image, so the image stands for its page."""
    hits = []
    for image in as_list(data.get("images")):
        fields = image if isinstance(image, dict) else {"url": image}
        hits.append(make_hit(fields.get("url"), fields.get("description"), image=fields.get("url")))
    return distinct_images(hits)
