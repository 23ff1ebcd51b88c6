"""Search and extract in the shapes of Open WebUI's `external` search engine and web loader."""

from lagotto.errors import BadRequest
from lagotto.schema.extract import ExtractRequest
from lagotto.schema.openwebui import (
    OpenWebUiDocument,
    OpenWebUiLoadRequest,
    OpenWebUiResult,
    OpenWebUiSearchRequest,
)
from lagotto.schema.search import SearchRequest
from lagotto.server.endpoint import Endpoint
from lagotto.server.service import Service


async def _search(service: Service, request: OpenWebUiSearchRequest) -> list[OpenWebUiResult]:
    response = await service.engine.search(
        SearchRequest.parse({"query": request.query, "max_results": request.count})
    )
    return [{"link": r["url"], "title": r["title"], "snippet": r["content"]} for r in response["results"]]


async def _load(service: Service, request: OpenWebUiLoadRequest) -> list[OpenWebUiDocument]:
    response = await service.engine.extract(ExtractRequest.parse({"urls": request.urls}))
    # The reply has no place for failures. Open WebUI logs an error status, but not an empty list.
    if not response["results"]:
        failed = response["failed_results"]
        raise BadRequest(f"urls: none can be read: {failed[0]['error']}", failed_results=failed)
    # Open WebUI drops a search result unless `source` is its link exactly, so a redirect must not show.
    return [
        {"page_content": r["raw_content"], "metadata": {"source": r["url"], "title": r["title"]}}
        for r in response["results"]
    ]


ENDPOINTS = [
    Endpoint(
        "POST",
        "/openwebui/search",
        "Search, as Open WebUI's external search engine.",
        OpenWebUiSearchRequest,
        list[OpenWebUiResult],
        _search,
        operation="search",
    ),
    Endpoint(
        "POST",
        "/openwebui/load",
        "Extract, as Open WebUI's external web loader. Pages that fail are left out.",
        OpenWebUiLoadRequest,
        list[OpenWebUiDocument],
        _load,
        operation="extract",
    ),
]
