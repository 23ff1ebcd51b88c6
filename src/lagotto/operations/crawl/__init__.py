"""Crawl and map: one traversal of a site, which returns either its pages or their addresses."""

from lagotto.operations.crawl.crawler import Crawler

__all__ = ["Crawler"]
