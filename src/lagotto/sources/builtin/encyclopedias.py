"""Encyclopedias, which `BUILTIN_ENGINES` may add to the web engines."""

from urllib.parse import quote

from lagotto.sources.builtin.engine import JsonEngine
from lagotto.sources.builtin.session import EngineRequest, EngineSite
from lagotto.sources.circuit_breaker import CallRate
from lagotto.sources.hits import from_html, make_hit, one_line
from lagotto.sources.json_values import JsonObject
from lagotto.sources.query import SearchQuery
from lagotto.types import Hit

_EDITIONS = {"nb": "no", "fil": "tl"}  # where a Wikipedia's host is not its language's code


class Wikipedia(JsonEngine):
    """The search API of the Wikipedia in the query's language."""

    name = "wikipedia"
    site = EngineSite(
        "wikipedia.org", as_browser=False
    )  # Wikimedia's policy asks programs to name themselves
    rate = CallRate(interval=1, burst=8)
    is_encyclopedia = True
    list_name = "pages"

    async def fetch(self, query: SearchQuery) -> bytes:
        url = f"{_wikipedia_origin(query)}/w/rest.php/v1/search/page"
        return await self.session.fetch(EngineRequest(url, {"q": query.terms, "limit": "3"}))

    def read_item(self, item: JsonObject, query: SearchQuery) -> Hit | None:
        url = _article_url(f"{_wikipedia_origin(query)}/wiki/", item.get("key"))
        return make_hit(url, item.get("title"), from_html(item.get("excerpt")))


class Grokipedia(JsonEngine):
    """Grokipedia's suggestion for a title."""

    name = "grokipedia"
    site = EngineSite("grokipedia.com")
    rate = CallRate(interval=1, burst=8)
    is_encyclopedia = True

    async def fetch(self, query: SearchQuery) -> bytes:
        params = {"query": query.terms, "limit": "1"}
        return await self.session.fetch(EngineRequest("https://grokipedia.com/api/typeahead", params))

    def read_item(self, item: JsonObject, query: SearchQuery) -> Hit | None:
        url = _article_url("https://grokipedia.com/page/", item.get("slug"))
        return make_hit(url, item.get("title"), item.get("snippet"))


def _wikipedia_origin(query: SearchQuery) -> str:
    language = query.locale.language if query.locale else "en"
    return f"https://{_EDITIONS.get(language, language)}.wikipedia.org"


def _article_url(base: str, key: object) -> str | None:
    name = one_line(key, 500)
    return base + quote(name, safe="/:(),'!*") if name else None
