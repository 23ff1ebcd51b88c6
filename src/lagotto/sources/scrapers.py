"""ddgs's engine classes, made to say why they fail and to leave what they find intact.

Importing this loads ddgs, and every call blocks, so both happen in a thread. The classes are not ddgs's
public interface: its version is capped, and tests/sources/test_ddgs_contract.py lists what we rely on.
"""

import json
import logging
import re
from types import SimpleNamespace
from typing import Any
from urllib.parse import unquote

import primp
from ddgs.base import BaseSearchEngine
from ddgs.engines import ENGINES

from lagotto import urls
from lagotto.settings import Settings
from lagotto.sources.base import SourceError
from lagotto.sources.hits import distinct, from_html, make_hit, pictures, records
from lagotto.sources.query import SearchQuery
from lagotto.types import Hit

TIMEOUT = 8  # seconds for each request

_CATEGORIES = {"web": "text", "news": "news", "images": "images"}
_NO_REGION = "wt-wt"
_DUCKDUCKGO_REGIONS = {"gb-en": "uk-en", "jp-ja": "jp-jp", "kr-ko": "kr-kr", "tw-zh": "tw-tzh"}
_SAFE_SEARCH = {"duckduckgo": {"kp": "1"}, "yahoo": {"vm": "r"}, "bing": {"adlt": "strict"}}
_BING_NEWS_AGES = {"day": 7, "week": 8, "month": 9}
_CHALLENGE_PATH = re.compile(r"/(?:sp/)?(?:captcha|sorry)")
_CHALLENGE_WORD = re.compile("(?:captcha|anomaly-modal|challenge-form)", re.IGNORECASE)
_CHALLENGE_TAG = re.compile("<(?:div|form|iframe) [^<>]{0,300}" + _CHALLENGE_WORD.pattern)
_YAHOO_LINK = re.compile(r"/RU=([^/]+)")
_CHECK_NETWORK = "Check this machine's network, OUTBOUND_PROXY and SSL_CERT_FILE."

logging.getLogger("primp").setLevel(logging.WARNING)  # below that it logs each URL, query and all


def engine_names(category: str) -> list[str]:
    return sorted(ENGINES.get(_CATEGORIES[category], ()))


def scrape(name: str, query: SearchQuery, settings: Settings) -> list[Hit] | SourceError:
    """Ask one engine. A failure is returned, not raised: by then nobody may be waiting for this thread."""
    try:
        hits = [_hit(name, query, fields) for fields in _search(name, query, settings)]
    except SourceError as failure:
        return failure
    except primp.TimeoutError:
        return SourceError("timeout", _CHECK_NETWORK)
    except primp.PrimpError:
        return SourceError("unreachable", _CHECK_NETWORK)
    except Exception as error:  # a scraper fails in any way when its page changes
        return SourceError(f"its page could not be read: {type(error).__name__}", "Upgrade Lagotto.")
    return pictures(hits) if query.category == "images" else distinct(hits)


class _Client:
    """Takes the place of ddgs's client, to which a block and a page with no results look the same."""

    def __init__(self, client: primp.Client) -> None:
        self._client = client

    def request(self, *args: Any, **kwargs: Any) -> primp.Response:
        response = self._client.request(*args, **kwargs)
        status = response.status_code
        if status == 202 or _CHALLENGE_PATH.match(urls.split(response.url).path):  # DuckDuckGo's is a 202
            raise SourceError("CAPTCHA", blame="engine")
        if status == 429:
            raise SourceError("too many requests", blame="engine")
        if status in (400, 413, 414):
            raise SourceError(f"HTTP {status}: it refused this query", blame="query")
        if status != 200:  # even a 403 may be a firewall's dislike of one query
            raise SourceError("access denied" if status == 403 else f"HTTP {status}")
        return response


def _search(name: str, query: SearchQuery, settings: Settings) -> list[dict[str, Any]]:
    base = ENGINES[_CATEGORIES[query.category]][name]
    # ddgs's own result classes drop `<T>` from text and unquote URLs.
    raw = type(base.__name__, (base,), {"result_type": SimpleNamespace})
    verify = str(settings.ssl_cert_file) if settings.ssl_cert_file else True
    engine = raw(proxy=settings.outbound_proxy, timeout=TIMEOUT, verify=verify)
    client = engine.http_client = _Client(engine.http_client.client)

    payload = _payload(engine, query)
    place = "params" if engine.search_method == "GET" else "data"
    page = client.request(engine.search_method, engine.search_url, **{place: payload}).text
    results = _results(engine, page) if page.strip() else []
    if not results and _CHALLENGE_TAG.search(page) and not _CHALLENGE_WORD.search(query.text):
        raise SourceError("CAPTCHA")  # only a guess, so it takes a second query to rest the engine
    return results


def _payload(engine: BaseSearchEngine[Any], query: SearchQuery) -> dict[str, Any]:
    locale = query.locale
    region = f"{locale[1]}-{locale[0]}" if locale else "us-en" if engine.name == "wikipedia" else _NO_REGION
    if engine.name == "duckduckgo":
        region = _DUCKDUCKGO_REGIONS.get(region, region)
    timelimit: str | None = query.time_range and query.time_range[0]
    page = query.page
    is_bing_news = (engine.name, query.category) == ("bing", "news")
    if is_bing_news:
        timelimit, page = None, page - 1  # ddgs skips its first ten stories, and takes a day for an hour
    elif engine.name == "bing":
        timelimit = query.time_range
    safety = "on" if query.safe_search else "moderate"
    payload = engine.build_payload(query.terms, region, safety, timelimit, page)

    if is_bing_news and query.time_range in _BING_NEWS_AGES:
        payload["qft"] = f'interval="{_BING_NEWS_AGES[query.time_range]}"'
    if query.safe_search:  # ddgs does not pass it on to these
        payload |= _SAFE_SEARCH.get(engine.name, {})
    if not locale:  # only DuckDuckGo has a word for "anywhere"
        payload = {key: value for key, value in payload.items() if key not in ("qsr", "cc", "setlang")}
    return payload


def _results(engine: BaseSearchEngine[Any], page: str) -> list[dict[str, Any]]:
    """Where ddgs's own steps would damage a URL or a date, the fields are taken before them."""
    if engine.name == "duckduckgo" and engine.category != "text":
        return [
            item | {"title": from_html(item.get("title")), "body": from_html(item.get("excerpt"))}
            for item in records(json.loads(page).get("results"))
        ]
    if (engine.name, engine.category) == ("bing", "images"):
        metadata: Any = engine.extract_tree(page).xpath("//a[@class='iusc']/@m")
        return [
            {"url": item.get("purl"), "title": item.get("t"), "image": item.get("murl")}
            for item in map(json.loads, metadata)
        ]
    results = engine.extract_results(page)
    if engine.category == "text":  # this drops advertisements; for news it reads "5 hours ago" as days
        results = engine.post_extract_results(results)
    return [vars(result) for result in results]


def _hit(name: str, query: SearchQuery, fields: dict[str, Any]) -> Hit | None:
    url = str(fields.get("href") or fields.get("url"))
    if name == "yahoo" and (link := _YAHOO_LINK.search(url)):
        url = unquote(link[1])
    elif url.lower().startswith(("http%3a", "https%3a")):  # cut from DuckDuckGo's redirect, still quoted
        url = unquote(url)
    image = fields.get("image") if query.category == "images" else None
    return make_hit(url, fields.get("title"), fields.get("body"), published=fields.get("date"), image=image)
