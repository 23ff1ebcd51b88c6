"""The REST API, as one table. The routes and the OpenAPI document are both made from it."""

from lagotto.schema.crawl import CrawlRequest, CrawlResponse, MapRequest, MapResponse
from lagotto.schema.extract import ExtractRequest, ExtractResponse
from lagotto.schema.search import SearchRequest, SearchResponse
from lagotto.schema.usage import (
    FeedbackRequest,
    FeedbackResponse,
    LogsRequest,
    LogsResponse,
    UsageRequest,
    UsageResponse,
)
from lagotto.server import openwebui, research
from lagotto.server.endpoint import Endpoint

ENDPOINTS = [
    Endpoint(
        "POST",
        "/search",
        "Search the web, and get the passages that bear on the query.",
        SearchRequest,
        SearchResponse,
        lambda service, request: service.engine.search(request),
        operation="search",
    ),
    Endpoint(
        "POST",
        "/extract",
        "Read pages and files as Markdown or text.",
        ExtractRequest,
        ExtractResponse,
        lambda service, request: service.engine.extract(request),
        operation="extract",
    ),
    Endpoint(
        "POST",
        "/crawl",
        "Read the pages of a site.",
        CrawlRequest,
        CrawlResponse,
        lambda service, request: service.engine.crawl(request),
        operation="crawl",
    ),
    Endpoint(
        "POST",
        "/map",
        "List the pages of a site.",
        MapRequest,
        MapResponse,
        lambda service, request: service.engine.map(request),
        operation="map",
    ),
    *research.ENDPOINTS,
    *openwebui.ENDPOINTS,
    Endpoint(
        "GET",
        "/usage",
        "The credits that this key has used this month.",
        UsageRequest,
        UsageResponse,
        lambda service, request: service.accounts.usage(request),
    ),
    Endpoint(
        "POST",
        "/logs",
        "This key's recent requests.",
        LogsRequest,
        LogsResponse,
        lambda service, request: service.accounts.logs(request),
    ),
    Endpoint(
        "POST",
        "/feedback",
        "Record how useful a response was.",
        FeedbackRequest,
        FeedbackResponse,
        lambda service, request: service.accounts.feedback(request),
    ),
]
