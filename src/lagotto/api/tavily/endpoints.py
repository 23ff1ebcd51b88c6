"""Tavily's endpoints, as one table."""

from lagotto.api.endpoint import Dialect, Endpoint, Workload
from lagotto.api.tavily.crawl import crawl, map_site
from lagotto.api.tavily.extract import extract
from lagotto.api.tavily.formats import error_body
from lagotto.api.tavily.research import get_research, start_research
from lagotto.api.tavily.schema.common import ErrorResponse
from lagotto.api.tavily.schema.crawl import CrawlRequest, CrawlResponse, MapRequest, MapResponse
from lagotto.api.tavily.schema.extract import ExtractRequest, ExtractResponse
from lagotto.api.tavily.schema.research import (
    ResearchAccepted,
    ResearchLookup,
    ResearchRequest,
    ResearchResponse,
)
from lagotto.api.tavily.schema.search import SearchRequest, SearchResponse
from lagotto.api.tavily.schema.usage import (
    FeedbackRequest,
    FeedbackResponse,
    LogsRequest,
    LogsResponse,
    UsageRequest,
    UsageResponse,
)
from lagotto.api.tavily.search import search
from lagotto.api.tavily.usage import feedback, logs, usage

_EVENT = {"type": "object", "properties": {"event": {"type": "string"}, "data": {"type": "string"}}}

_ENDPOINTS = [
    Endpoint(
        "POST",
        "/search",
        "Search the web, and get the passages that bear on the query.",
        SearchRequest,
        SearchResponse,
        search,
    ),
    Endpoint(
        "POST",
        "/extract",
        "Read pages and files as Markdown or text.",
        ExtractRequest,
        ExtractResponse,
        extract,
    ),
    Endpoint(
        "POST",
        "/crawl",
        "Read the pages of a site.",
        CrawlRequest,
        CrawlResponse,
        crawl,
    ),
    Endpoint(
        "POST",
        "/map",
        "List the pages of a site.",
        MapRequest,
        MapResponse,
        map_site,
    ),
    Endpoint(
        "POST",
        "/research",
        "Start a job that researches a question and writes a cited report.",
        ResearchRequest,
        ResearchAccepted,
        start_research,
        Workload.JOB,
        also_gives={"200": {"content": {"text/event-stream": {"schema": _EVENT}}}},
    ),
    Endpoint(
        "GET",
        "/research/{request_id}",
        "The state of a research job, and its report.",
        ResearchLookup,
        ResearchResponse,
        get_research,
        Workload.LOOKUP,
        also_gives={"202": {"description": "The job has not ended yet."}},
    ),
    Endpoint(
        "GET",
        "/usage",
        "The credits that this key has used this month.",
        UsageRequest,
        UsageResponse,
        usage,
        Workload.LOOKUP,
    ),
    Endpoint(
        "POST",
        "/logs",
        "This key's recent requests.",
        LogsRequest,
        LogsResponse,
        logs,
        Workload.LOOKUP,
    ),
    Endpoint(
        "POST",
        "/feedback",
        "Record how useful a response was.",
        FeedbackRequest,
        FeedbackResponse,
        feedback,
        Workload.LOOKUP,
    ),
]

DIALECT = Dialect(_ENDPOINTS, ErrorResponse, error_body)
