"""Owns the parts' lifetimes, hands each what it needs, and offers the operations. Every door calls it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from lagotto import llm
from lagotto.context import RequestContext
from lagotto.operations.answer import Answerer
from lagotto.operations.crawl import Crawler
from lagotto.operations.extract import Extractor
from lagotto.operations.pages import Pages
from lagotto.operations.research import Researcher, ResearchSteps
from lagotto.operations.search import Searcher
from lagotto.operations.snapshots import Snapshots
from lagotto.operations.usage import OperationUsage, UsageCallback
from lagotto.ranking import Ranker
from lagotto.reading.pool import ReaderPool
from lagotto.settings import Settings
from lagotto.sources import FallbackSource
from lagotto.store.jobs import JobManager
from lagotto.store.stores import Stores
from lagotto.web.access import Web

if TYPE_CHECKING:
    from lagotto.operations.accounts import Accounts


class Engine:
    """The parts, and the operations over them."""

    def __init__(self, settings: Settings, stores: Stores, web: Web, readers: ReaderPool) -> None:
        self.settings = settings
        self.stores = stores
        self.web = web
        self.readers = readers
        self.sources = FallbackSource(settings, stores.rate_limiter)
        self.ranker = Ranker(settings)
        self.llm = llm.connect(settings)

        self.pages = pages = Pages(settings, web, readers, stores.cache)
        answerer = Answerer(self.llm, self.ranker)
        self.search = Searcher(settings, self.sources, pages, self.ranker, answerer, web, stores.cache).search
        self.extract = Extractor(pages, self.ranker).extract
        self.crawl = Crawler(settings, pages, web.robots, self.ranker).crawl
        self.snapshots = Snapshots(stores.cache, settings)

        self.on_job_usage: UsageCallback | None = None  # a server counts credits here
        research_steps = ResearchSteps(self.search, self.llm, self.ranker, self._count_job)
        self.jobs = JobManager([research_steps.job_kind(settings)])  # every kind of job
        self.research = Researcher(self.jobs, has_model=self.llm is not None)

    @cached_property
    def accounts(self) -> "Accounts":
        """Only a server has accounts, so no other door pays for importing the database layer."""
        from lagotto.operations.accounts import Accounts

        return Accounts(self.settings, self.stores)

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator["Engine"]:
        async with AsyncExitStack() as stack:
            readers = ReaderPool(settings.workers, settings.worker_max_mb)
            stack.push_async_callback(readers.aclose)
            readers.warm()
            await asyncio.sleep(0)  # the worker starts up while this process goes on with its own start
            stores = Stores(settings)
            stack.push_async_callback(stores.aclose)
            web = await Web.open(settings, stores.rate_limiter)
            stack.push_async_callback(web.aclose)
            engine = cls(settings, stores, web, readers)
            for part in (engine.pages, engine.sources, engine.ranker, engine.llm, engine.jobs):
                if part:
                    stack.push_async_callback(part.aclose)
            yield engine

    def _count_job(self, context: RequestContext, usage: OperationUsage) -> None:
        if self.on_job_usage:
            self.on_job_usage(context, usage)
