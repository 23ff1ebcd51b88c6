"""POST /openwebui/search and POST /openwebui/load: Open WebUI's external search engine and web loader."""

from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from lagotto.api.endpoint import ApiResponse, Dialect, Endpoint
from lagotto.api.requests import ApiRequest, Listed, Text, at_most
from lagotto.api.tavily import formats
from lagotto.api.tavily.extract import nothing_readable
from lagotto.api.tavily.schema.common import ErrorResponse
from lagotto.context import RequestContext
from lagotto.engine import Engine
from lagotto.operations.extract import ExtractSpec
from lagotto.operations.search import SearchSpec

_LOAD_SECONDS = 10


class OpenWebUiSearchRequest(ApiRequest):
    """A search from Open WebUI."""

    query: Text = Field(description="What to search for.")
    count: Annotated[int, Field(ge=0), at_most(20)] = Field(5, description="Results, up to 20.")


class OpenWebUiResult(TypedDict):
    """One result, with its passages as the snippet."""

    link: str
    title: str
    snippet: str


class OpenWebUiLoadRequest(ApiRequest):
    """Pages that Open WebUI wants read."""

    urls: Listed[str] = Field(min_length=1, max_length=20, description="The pages to read, up to 20.")


class OpenWebUiMetadata(TypedDict):
    """Where a document came from."""

    source: str
    title: str


class OpenWebUiDocument(TypedDict):
    """One page that was read."""

    page_content: str
    metadata: OpenWebUiMetadata


async def _search(
    engine: Engine, request: OpenWebUiSearchRequest, context: RequestContext
) -> ApiResponse[list[OpenWebUiResult]]:
    outcome = await engine.search(SearchSpec(query=request.query, max_results=request.count), context)
    results = []
    for page in outcome.pages:
        snippet = formats.join_passages(page.passages)
        results.append(OpenWebUiResult(link=page.url, title=page.title, snippet=snippet))
    return ApiResponse(results, outcome.usage)


async def _load(
    engine: Engine, request: OpenWebUiLoadRequest, context: RequestContext
) -> ApiResponse[list[OpenWebUiDocument]]:
    outcome = await engine.extract(ExtractSpec(urls=request.urls, timeout=_LOAD_SECONDS), context)
    # The reply has no place for failures. Open WebUI logs an error status, but not an empty list.
    if not outcome.pages:
        raise nothing_readable(outcome.failures)
    documents = []
    for page in outcome.pages:
        # Open WebUI drops a search result unless `source` is its link exactly, so a redirect must not show.
        metadata = OpenWebUiMetadata(source=page.url, title=page.document.title)
        documents.append(OpenWebUiDocument(page_content=page.document.content, metadata=metadata))
    return ApiResponse(documents, outcome.usage)


_ENDPOINTS = [
    Endpoint(
        "POST",
        "/openwebui/search",
        "Search, as Open WebUI's external search engine.",
        OpenWebUiSearchRequest,
        list[OpenWebUiResult],
        _search,
    ),
    Endpoint(
        "POST",
        "/openwebui/load",
        "Extract, as Open WebUI's external web loader. Pages that fail are left out.",
        OpenWebUiLoadRequest,
        list[OpenWebUiDocument],
        _load,
    ),
]

DIALECT = Dialect(_ENDPOINTS, ErrorResponse, formats.error_body)
