"""One SearXNG instance."""

import asyncio
import re
import time
from base64 import b64encode
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote_to_bytes

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import BadUrl, SettingsError
from lagotto.settings import Settings
from lagotto.sources.base import SourceError, listed
from lagotto.sources.circuit_breaker import CircuitBreaker, EngineStatus
from lagotto.sources.hits import ENCYCLOPEDIAS, distinct, line, make_hit, pictures, records
from lagotto.sources.json_client import JsonClient, JsonResponse
from lagotto.sources.query import SearchQuery, SourceResult
from lagotto.types import Hit, RateLimiter

_CATEGORIES = {"web": "general", "news": "news", "images": "images"}
# Words that would pick an engine, a language or a time limit, or send us off to another site.
_COMMAND = re.compile(r"(?<!\S)(?:[!:<]|\?\w)\S*")
# Queries that SearXNG would work out by itself, asking no engine.
_SUM = re.compile(
    r"^(?:random(?= (?:string|int|float|sha256|uuid|color)$)|(?:min|max|avg|sum|prod|range)(?=[-+\d., ]+$))\b"
)
_CONFIG_SECONDS = 300
_MAX_ENGINES = 200  # their names become metric labels

_CHECK_URL = "Check that SearXNG is running and that SEARXNG_URL is the address of its front page."
_MEND_ENGINES = "Enable more engines in SearXNG's settings.yml, or add a source to SEARCH_SOURCES."
_SET_UP_FAULTS = {
    401: "Put the right user and password in SEARXNG_URL, as in http://user:password@host.",
    403: "Add json to search.formats in SearXNG's settings.yml, and restart it.",
    404: _CHECK_URL,
    405: _CHECK_URL,
    429: "Turn SearXNG's limiter off: set server.limiter to false in its settings.yml.",
}


class SearxngSource:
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
        self._own_params = dict(parse_qsl(parts.query))
        self._client = JsonClient(root, headers, fix=_CHECK_URL, ca_file=settings.ssl_cert_file)
        self._breaker = CircuitBreaker(name, rate_limiter)
        self._engines: dict[str, EngineStatus] = {}
        self._config: list[dict[str, Any]] = []
        self._config_expires = 0.0

    async def search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        return await self._breaker.call(query, lambda: self._search(query, context), context)

    async def resting(self, query: SearchQuery) -> bool:
        return await self._breaker.resting()

    async def ready(self, context: RequestContext) -> bool:
        with suppress(SourceError, TimeoutError):
            async with asyncio.timeout(context.time_left):
                return (await self._client.get("/healthz")).status < 500
        return False

    def health(self) -> dict[str, Any]:
        engines = [status.health() | {"name": name} for name, status in self._engines.items()]
        return self._breaker.health() | {"engines": engines}

    async def aclose(self) -> None:
        await self._client.aclose()

    async def _search(self, query: SearchQuery, context: RequestContext) -> SourceResult:
        data = _checked(await self._client.get("/search", {**self._own_params, **_params(query)}))
        results, failing = records(data.get("results")), _failing(data)
        answering = {name for result in results for name in _engines_of(result)}
        for name in sorted(answering | failing.keys()):
            if name in self._engines or len(self._engines) < _MAX_ENGINES:
                self._engines.setdefault(name, EngineStatus(f"{self.name}/{name}")).record(failing.get(name))

        hits = _hits(data, query)
        if hits and (not failing or any(map(_is_from_the_web, results))):
            return SourceResult(hits)
        able = await self._able_engines(query, context)
        # With no list of its engines, one that is merely late is taken to be one of several.
        if failing and (able <= failing.keys() if able is not None else not _one_is_late(failing)):
            raise SourceError("no engine answered", _MEND_ENGINES, engines=failing)
        warnings = [f"results may be missing; failing engines: {listed(failing)}"] if failing else []
        if able == set() and query.page == 1:
            wanted = f"{_CATEGORIES[query.category]} searches" + " with a time range" * bool(query.time_range)
            warnings.append(f"SearXNG has no engine for {wanted}: enable one in its settings.yml")
        elif able is None and query.time_range and query.page == 1:
            warnings.append("nothing found; SearXNG skips engines that do not support a time range")
        if not hits:
            warnings += [f"SearXNG answered, naming no page: {answer}" for answer in _bare_answers(data)]
        return SourceResult(hits, warnings)

    async def _able_engines(self, query: SearchQuery, context: RequestContext) -> set[str] | None:
        """The web engines that SearXNG will have asked, or None if it does not tell."""
        if time.monotonic() >= self._config_expires:
            with suppress(SourceError, TimeoutError):
                async with asyncio.timeout(min(1, context.time_left / 2)):
                    self._config = records(((await self._client.get("/config")).data or {}).get("engines"))
                    self._config_expires = time.monotonic() + _CONFIG_SECONDS
        if not self._config:
            return None
        engines = [e for e in self._config if e.get("enabled") and _is_in(e, _CATEGORIES[query.category])]
        if query.category == "web":  # `general` also holds dictionaries and currency converters
            engines = [e for e in engines if _is_in(e, "web")] or engines
        return {
            line(engine.get("name"), 60)
            for engine in engines
            if (engine.get("time_range_support") or not query.time_range)
            and (engine.get("paging") or query.page == 1)
        } - ENCYCLOPEDIAS


def _params(query: SearchQuery) -> dict[str, str | int]:
    text = _SUM.sub(r'"\g<0>"', _COMMAND.sub(r'"\g<0>"', query.terms))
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
        language, country = locale
        regional = query.country or query.language != language
        params["language"] = f"{language}-{country.upper()}" if regional else language
    return params


def _checked(reply: JsonResponse) -> dict[str, Any]:
    status = f"HTTP {reply.status}"
    if reply.status in _SET_UP_FAULTS:
        raise SourceError(status, _SET_UP_FAULTS[reply.status], blame="engine")
    if 300 <= reply.status < 400:
        raise SourceError(f"{status}, a redirect", "Set SEARXNG_URL to the address that it redirects to.")
    if 400 <= reply.status < 500:
        raise SourceError(
            f"{status}: it refused this query", "Simplify the query or its options.", blame="query"
        )
    if reply.status != 200:
        raise SourceError(status, "See SearXNG's log.")
    if reply.data is None or not reply.data.keys() & {"results", "answers", "infoboxes"}:
        reason = "the reply was not JSON" if reply.data is None else "the reply held no list of results"
        raise SourceError(reason, f"The URL may be wrong. {_CHECK_URL}", blame="engine")
    return reply.data


def _hits(data: dict[str, Any], query: SearchQuery) -> list[Hit]:
    results = records(data.get("results"))
    if query.category == "images":
        return pictures(
            make_hit(r.get("url"), r.get("title"), r.get("content"), image=r.get("img_src")) for r in results
        )
    hits = [
        make_hit(r.get("url"), r.get("title"), r.get("content"), published=r.get("publishedDate"))
        for r in results
    ]
    for box in records(data.get("infoboxes")):
        addresses = [box.get("id"), *(link.get("url") for link in records(box.get("urls")))]
        pages = (make_hit(address, box.get("infobox"), box.get("content")) for address in addresses)
        hits.append(next(filter(None, pages), None))
    hits += [make_hit(a.get("url"), None, a.get("answer")) for a in records(data.get("answers"))]
    return distinct(hits)


def _bare_answers(data: dict[str, Any]) -> list[str]:
    answers = [a.get("answer") if isinstance(a, dict) else a for a in _list(data.get("answers"))]
    answers += [box.get("content") for box in records(data.get("infoboxes"))]
    return [text for answer in answers[:3] if (text := line(answer, 500))]


def _failing(data: dict[str, Any]) -> dict[str, str]:
    pairs = (pair for pair in _list(data.get("unresponsive_engines")) if len(_list(pair)) > 1)
    return dict(sorted((line(pair[0], 60), line(pair[1], 100) or "failed") for pair in pairs))


def _one_is_late(failing: dict[str, str]) -> bool:
    return [reason.lower() for reason in failing.values()] == ["timeout"]


def _engines_of(result: dict[str, Any]) -> set[str]:
    return {line(name, 60) for name in _list(result.get("engines")) or [result.get("engine")]} - {""}


def _is_from_the_web(result: dict[str, Any]) -> bool:
    engines = _engines_of(result)
    return not engines or not engines <= ENCYCLOPEDIAS


def _is_in(engine: dict[str, Any], category: str) -> bool:
    return category in _list(engine.get("categories"))


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
