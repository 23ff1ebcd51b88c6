"""Crawl and map: one traversal of a site, as a stream of events."""

from lagotto.operations.crawl.crawler import Crawler
from lagotto.operations.crawl.types import CrawlEvent, CrawlSpec, CrawlSummary

__all__ = ["CrawlEvent", "CrawlSpec", "CrawlSummary", "Crawler"]
