"""SearXNG's JSON API."""

import asyncio
import re
import time
from base64 import b64encode
from contextlib import suppress
from urllib.parse import parse_qsl, unquote_to_bytes

from msgspec.structs import replace

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import BadUrl, SettingsError
from lagotto.headers import retry_after
from lagotto.runtime.health import Health
from lagotto.settings import Settings
from lagotto.sources.base import SearchSource, SourceError, missing_results_notice, refused_query
from lagotto.sources.circuit_breaker import CircuitBreaker
from lagotto.sources.hits import distinct, distinct_images, make_hit, one_line
from lagotto.sources.json_client import JsonClient, JsonResponse
from lagotto.sources.json_values import JsonObject, as_list, as_object, as_objects
from lagotto.sources.query import SearchQuery, SourceResult
from lagotto.sources.status import EngineStatus, failing_engines
from lagotto.types import Hit, Notice, RateLimiter

_CATEGORIES = {"web": "general", "news": "news", "images": "images"}
# They answer almost any query with something, so their hits alone never show that a search worked.
_ENCYCLOPEDIAS = frozenset({"wikipedia", "wikidata", "grokipedia"})
# Words that would pick an engine, a language or a time limit, or send us off to another site.
_COMMAND = re.compile(r"(?<!\S)(?:[!:<]|\?\w)\S*")
# The first word of a query that SearXNG would work out by itself, asking no engine.
_ANSWERER = re.compile(
    r"^(?:random(?= (?:string|int|float|sha256|uuid|color)$)|(?:min|max|avg|sum|prod|range)(?=[-+\d., ]+$))\b"
)
_REPLY_SECONDS = 1.0  # for SearXNG to merge and send what it has, once it stops waiting for its engines
_CONFIG_SECONDS = 300
_MAX_ENGINES = 200  # their names become metric labels
_MAX_NAME = 60

_CHECK_URL = "Check that SearXNG is running and that SEARXNG_URL is the address of its front page."
_ADD_ENGINES = "Enable more engines in SearXNG's settings.yml, or add a source to SEARCH_SOURCES."
_REPLACE_ENGINES = "If that lasts, enable other engines in SearXNG's settings.yml in their place."
_SET_UP_FIXES = {
    401: "Put the right user and password in SEARXNG_URL, as in http://user:password@host.",
    403: "Add json to search.formats in SearXNG's settings.yml, and restart it.",
    404: _CHECK_URL,
    405: _CHECK_URL,
    429: "Turn SearXNG's limiter off: set server.limiter to false in its settings.yml.",
}


def searxng_instances(settings: Settings, rate_limiter: RateLimiter) -> list[SearchSource]:
    """One source for each `SEARXNG_URL`. Their names hide the URLs, which may hold a password."""
    instances: list[SearchSource] = []
    for number, url in enumerate(settings.searxng_url, 1):
        name = f"searxng-{number}" if len(settings.searxng_url) > 1 else "searxng"
        instances.append(SearxngSource(name, url, settings, rate_limiter))
    return instances


class SearxngSource(SearchSource):
    """One SearXNG instance."""

    def __init__(self, name: str, url: str, settings: Settings, rate_limiter: RateLimiter) -> None:
        try:
            parts = urls.split(urls.repair(url))
        except BadUrl as error:
            raise SettingsError(f"SEARXNG_URL: {error}") from None
        # SearXNG translates the reasons for which engines fail.
        headers = {"User-Agent": settings.user_agent, "Accept-Language": "en"}
        if parts.credentials:
            headers["Authorization"] = "Basic " + b64encode(unquote_to_bytes(parts.credentials)).decode()
        # People also paste the address of a search, as other tools ask for: `/search?q=<query>`.
        root = parts.origin + parts.path.rstrip("/").removesuffix("/search")

        self.name = name
        # With no language, it would search in that of the header above.
        self._default_params = {"language": "all", **dict(parse_qsl(parts.query))}
        self._client = JsonClient(root, headers, fix=_CHECK_URL, ca_file=settings.ssl_cert_file)
        self._breaker = CircuitBreaker(name, rate_limiter)
        self._engine_statuses: dict[str, EngineStatus] = {}
        self._engine_configs: list[JsonObject] = []
        self._configs_expire = 0.0

    async def search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        return await self._breaker.call(query, lambda: self._search(query, context), context)

    async def is_resting(self, query: SearchQuery) -> bool:
        return await self._breaker.is_resting()

    async def ready(self, context: RequestContext) -> bool:
        with suppress(SourceError, TimeoutError):
            async with asyncio.timeout(context.time_left):
                return (await self._client.get("/healthz")).status < 500
        return False

    def health(self) -> Health:
        own = self._breaker.health()
        engines = tuple(status.health for status in self._engine_statuses.values())
        if not own.ok:  # what worked before the instance failed is no longer known to
            engines = tuple(Health(engine.name, "unknown") if engine.ok else engine for engine in engines)
        elif failing := failing_engines(engines):
            own = Health(self.name, "warning", failing, _REPLACE_ENGINES)
        return replace(own, parts=engines)

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        params = {**self._default_params, **_params(query), "timeout_limit": _timeout_limit(context)}
        data = _data_of(await self._client.get("/search", params))
        results = as_objects(data.get("results"))
        failing = _unresponsive_engines(data)
        self._record_engines(results, failing)

        hits = _images(data) if query.category == "images" else _pages(data)
        if hits and (not failing or any(map(_is_from_a_web_engine, results))):
            return SourceResult(hits)

        asked = await self._engines_asked(query, context)
        if failing and _all_failed(asked, failing):
            raise SourceError("no engine answered", _ADD_ENGINES, engines=failing)
        notices = [missing_results_notice(failing)] if failing else []
        notices += _skipped_engines_notices(asked, query)
        if not hits:
            notices += _answers_without_a_page(data)
        return SourceResult(hits, notices)

    def _record_engines(self, results: list[JsonObject], failing: dict[str, str]) -> None:
        names = set(failing)
        for result in results:
            names |= _engines_of(result)
        for name in sorted(names):
            if name not in self._engine_statuses:
                if len(self._engine_statuses) >= _MAX_ENGINES:
                    continue
                self._engine_statuses[name] = EngineStatus(name, label=f"{self.name}/{name}")
            if name in failing:
                self._engine_statuses[name].failed(failing[name])
            else:
                self._engine_statuses[name].worked()

    async def _engines_asked(self, query: SearchQuery, context: RequestContext) -> set[str] | None:
        """The web engines that SearXNG will have asked, or None if it does not tell."""
        if time.monotonic() >= self._configs_expire:
            with suppress(SourceError, TimeoutError):
                async with asyncio.timeout(min(1, context.time_left / 2)):
                    response = await self._client.get("/config")
                self._engine_configs = as_objects(as_object(response.data).get("engines"))
                self._configs_expire = time.monotonic() + _CONFIG_SECONDS
        if not self._engine_configs:
            return None

        engines = _in_category(self._engine_configs, _CATEGORIES[query.category])
        if query.category == "web":  # `general` also holds dictionaries and currency converters
            engines = _in_category(engines, "web") or engines
        if query.time_range:
            engines = [engine for engine in engines if engine.get("time_range_support")]
        if query.page > 1:
            engines = [engine for engine in engines if engine.get("paging")]
        return {one_line(engine.get("name"), _MAX_NAME) for engine in engines} - _ENCYCLOPEDIAS


def _params(query: SearchQuery) -> dict[str, str | int]:
    text = _COMMAND.sub(r'"\g<0>"', query.terms)
    text = _ANSWERER.sub(r'"\g<0>"', text)
    params: dict[str, str | int] = {
        "q": text,
        "format": "json",
        "categories": _CATEGORIES[query.category],
        "pageno": query.page,
    }
    if query.time_range:
        params["time_range"] = query.time_range
    if query.safe_search:
        params["safesearch"] = 2
    if locale := query.locale:
        names_a_region = query.country or query.language != locale.language
        params["language"] = locale.tag if names_a_region else locale.language
    return params


def _timeout_limit(context: RequestContext) -> str:
    """SearXNG waits for its slowest engine. It must give up before we do, or the others' hits are lost."""
    seconds = min(context.time_left, 60)
    return f"{max(seconds - _REPLY_SECONDS, seconds / 2):.2f}"


def _data_of(response: JsonResponse) -> JsonObject:
    status = response.status
    if status in _SET_UP_FIXES:
        wait = retry_after(response.headers)
        raise SourceError(f"HTTP {status}", _SET_UP_FIXES[status], blame="engine", retry_after=wait)
    if 300 <= status < 400:
        fix = "Set SEARXNG_URL to the address that it redirects to."
        raise SourceError(f"HTTP {status}, a redirect", fix)
    if 400 <= status < 500:
        raise refused_query(status)
    if status != 200:
        raise SourceError(f"HTTP {status}", "See SearXNG's log.")

    fix = f"The URL may be wrong. {_CHECK_URL}"
    if response.data is None:
        raise SourceError("the reply was not JSON", fix, blame="engine")
    if not response.data.keys() & {"results", "answers", "infoboxes"}:
        raise SourceError("the reply held no list of results", fix, blame="engine")
    return response.data


def _images(data: JsonObject) -> list[Hit]:
    return distinct_images(
        make_hit(item.get("url"), item.get("title"), item.get("content"), image=item.get("img_src"))
        for item in as_objects(data.get("results"))
    )


def _pages(data: JsonObject) -> list[Hit]:
    hits = [
        make_hit(item.get("url"), item.get("title"), item.get("content"), published=item.get("publishedDate"))
        for item in as_objects(data.get("results"))
    ]
    hits += map(_infobox_hit, as_objects(data.get("infoboxes")))
    for answer in as_objects(data.get("answers")):
        hits.append(make_hit(answer.get("url"), snippet=answer.get("answer")))
    return distinct(hits)


def _infobox_hit(box: JsonObject) -> Hit | None:
    links = [link.get("url") for link in as_objects(box.get("urls"))]
    for url in (box.get("id"), *links):
        if hit := make_hit(url, box.get("infobox"), box.get("content")):
            return hit
    return None


def _answers_without_a_page(data: JsonObject) -> list[Notice]:
    # In searx, SearXNG's forerunner, an answer is a bare string.
    answers = [
        item.get("answer") if isinstance(item, dict) else item for item in as_list(data.get("answers"))
    ]
    answers += [box.get("content") for box in as_objects(data.get("infoboxes"))]
    texts = [one_line(answer, 500) for answer in answers[:3]]
    return [Notice("sources", f"SearXNG answered, naming no page: {text}") for text in texts if text]


def _skipped_engines_notices(asked: set[str] | None, query: SearchQuery) -> list[Notice]:
    """SearXNG skips engines that cannot serve a query, and does not say so."""
    if query.page > 1:
        return []
    if asked is None and query.time_range:
        return [Notice("sources", "nothing found; SearXNG skips engines that do not support a time range")]
    if asked == set():
        wanted = f"{_CATEGORIES[query.category]} searches"
        if query.time_range:
            wanted += " with a time range"
        return [Notice("sources", f"SearXNG has no engine for {wanted}: enable one in its settings.yml")]
    return []


def _unresponsive_engines(data: JsonObject) -> dict[str, str]:
    reasons = {}
    for entry in as_list(data.get("unresponsive_engines")):
        if len(as_list(entry)) > 1:
            reasons[one_line(entry[0], _MAX_NAME)] = one_line(entry[1], 100) or "failed"
    return dict(sorted(reasons.items()))


def _all_failed(asked: set[str] | None, failing: dict[str, str]) -> bool:
    if asked is not None:
        return asked <= failing.keys()
    # With no list of its engines, one that is merely late is taken to be one of several.
    return [reason.lower() for reason in failing.values()] != ["timeout"]


def _engines_of(result: JsonObject) -> set[str]:
    names = as_list(result.get("engines")) or [result.get("engine")]
    return {one_line(name, _MAX_NAME) for name in names} - {""}


def _is_from_a_web_engine(result: JsonObject) -> bool:
    engines = _engines_of(result)
    return not engines or not engines <= _ENCYCLOPEDIAS


def _in_category(engines: list[JsonObject], category: str) -> list[JsonObject]:
    enabled = [engine for engine in engines if engine.get("enabled")]
    return [engine for engine in enabled if category in as_list(engine.get("categories"))]
