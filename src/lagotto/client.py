"""The Python door: Lagotto in your own process, with the method names of Tavily's client."""

import asyncio
import os
import threading
import weakref
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import AsyncExitStack
from typing import Any, ClassVar, Self, TypeVar

from lagotto.api.endpoint import EventStream, Fields, Handler
from lagotto.api.tavily.crawl import crawl, map_site
from lagotto.api.tavily.extract import extract
from lagotto.api.tavily.research import get_research, start_research
from lagotto.api.tavily.schema.crawl import CrawlRequest, CrawlResponse, MapRequest, MapResponse
from lagotto.api.tavily.schema.extract import ExtractRequest, ExtractResponse
from lagotto.api.tavily.schema.research import (
    ResearchAccepted,
    ResearchLookup,
    ResearchRequest,
    ResearchResponse,
)
from lagotto.api.tavily.schema.search import SearchRequest, SearchResponse
from lagotto.api.tavily.search import search
from lagotto.context import RequestContext
from lagotto.engine import Engine
from lagotto.errors import LagottoError
from lagotto.runtime.tasks import TaskSet
from lagotto.settings import EmbeddedSettings, Settings, load_settings

T = TypeVar("T")

_CLOSED = "this client is closed"
_FORKED = (
    "Lagotto was used before this process forked, and its threads do not survive that. "
    "Make the first call after the fork, or start processes with the spawn method."
)


class _EngineThread:
    """An engine on a thread of its own, so that it serves any thread and any event loop, or none.

    It starts at the first call, so that a server may make its client and then fork.
    """

    # Where any client was first called, since the HTTP library's threads serve them all.
    _process: ClassVar[int | None] = None

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._closed = False
        self._thread: threading.Thread | None = None
        self._stack = AsyncExitStack()
        self._calls = TaskSet()

    def submit(self, operation: Callable[[Engine], Awaitable[T]]) -> Future[T]:
        async def call() -> T:
            self._calls.add_current()
            try:
                return await operation(await asyncio.shield(asyncio.wrap_future(self._engine)))
            except asyncio.CancelledError:
                if self._closed:
                    raise LagottoError(_CLOSED) from None
                raise

        _EngineThread._process = _EngineThread._process or os.getpid()
        if _EngineThread._process != os.getpid():
            raise LagottoError(_FORKED)
        with self._lock:
            if self._closed:
                raise LagottoError(_CLOSED)
            if not self._thread:
                self._start()
            return asyncio.run_coroutine_threadsafe(call(), self._loop)

    def close(self) -> None:
        if _EngineThread._process not in (None, os.getpid()):
            return
        with self._lock:
            self._closed = True
        if not self._thread:
            return
        closing = asyncio.run_coroutine_threadsafe(self._close(), self._loop)
        closing.add_done_callback(lambda _: self._loop.call_soon_threadsafe(self._loop.stop))
        if threading.current_thread() is not self._thread:  # the garbage collector runs on any thread
            self._thread.join()
            self._loop.close()

    def _start(self) -> None:
        # Not uvloop: while it starts a child, that child's pipes leak into any that another thread starts.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="lagotto", daemon=True)
        self._thread.start()
        opening = self._stack.enter_async_context(Engine.open(self._settings))
        self._engine = asyncio.run_coroutine_threadsafe(opening, self._loop)

    async def _close(self) -> None:
        await self._calls.aclose()
        await asyncio.wait([asyncio.wrap_future(self._engine)])
        await self._stack.aclose()


class _BaseClient:
    """What the blocking and the asyncio client share: each call, as a future of its response."""

    def __init__(self, **settings: Any) -> None:
        """Settings come from the environment and `.env`. Arguments, such as `searxng_url=`, win over them."""
        self._thread = _EngineThread(load_settings(EmbeddedSettings, **settings))
        self._close = weakref.finalize(self, self._thread.close)

    def _call(self, handler: Handler[Fields, T], request: Fields) -> Future[T]:
        context = RequestContext()

        async def call(engine: Engine) -> T:
            return (await handler(engine, request, context)).body

        return self._thread.submit(call)

    def _search(self, query: str, options: dict[str, Any]) -> Future[SearchResponse]:
        return self._call(search, SearchRequest.parse({"query": query, **options}))

    def _extract(self, urls: str | list[str], options: dict[str, Any]) -> Future[ExtractResponse]:
        return self._call(extract, ExtractRequest.parse({"urls": urls, **options}))

    def _crawl(self, url: str, options: dict[str, Any]) -> Future[CrawlResponse]:
        return self._call(crawl, CrawlRequest.parse({"url": url, **options}))

    def _map(self, url: str, options: dict[str, Any]) -> Future[MapResponse]:
        return self._call(map_site, MapRequest.parse({"url": url, **options}))

    def _research(self, question: str, options: dict[str, Any]) -> Future[ResearchAccepted | EventStream]:
        return self._call(start_research, ResearchRequest.parse({"input": question, **options}))

    def _next_chunk(self, chunks: EventStream) -> Future[bytes]:
        return self._thread.submit(lambda _: anext(chunks, b""))

    def _get_research(self, request_id: str, include_usage: bool | None) -> Future[ResearchResponse]:
        lookup = ResearchLookup.parse({"request_id": request_id, "include_usage": include_usage})
        return self._call(get_research, lookup)


def _wait(work: Future[T]) -> T:
    try:
        return work.result()
    finally:
        work.cancel()  # Ctrl-C stops the work too


class Lagotto(_BaseClient):
    """Options are the REST fields. A failure raises a `lagotto.errors.LagottoError`."""

    def search(self, query: str, **options: Any) -> SearchResponse:
        return _wait(self._search(query, options))

    def extract(self, urls: str | list[str], **options: Any) -> ExtractResponse:
        return _wait(self._extract(urls, options))

    def crawl(self, url: str, **options: Any) -> CrawlResponse:
        return _wait(self._crawl(url, options))

    def map(self, url: str, **options: Any) -> MapResponse:
        return _wait(self._map(url, options))

    def research(self, input: str, **options: Any) -> ResearchAccepted | Iterator[bytes]:
        """Start a job, which lives as long as this client. With `stream=True`, its server-sent events."""
        started = _wait(self._research(input, options))
        if isinstance(started, dict):
            return started
        return iter(lambda: _wait(self._next_chunk(started)), b"")

    def get_research(self, request_id: str, include_usage: bool | None = None) -> ResearchResponse:
        return _wait(self._get_research(request_id, include_usage))

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncLagotto(_BaseClient):
    """`Lagotto` for asyncio."""

    async def search(self, query: str, **options: Any) -> SearchResponse:
        return await asyncio.wrap_future(self._search(query, options))

    async def extract(self, urls: str | list[str], **options: Any) -> ExtractResponse:
        return await asyncio.wrap_future(self._extract(urls, options))

    async def crawl(self, url: str, **options: Any) -> CrawlResponse:
        return await asyncio.wrap_future(self._crawl(url, options))

    async def map(self, url: str, **options: Any) -> MapResponse:
        return await asyncio.wrap_future(self._map(url, options))

    async def research(self, input: str, **options: Any) -> ResearchAccepted | AsyncIterator[bytes]:
        started = await asyncio.wrap_future(self._research(input, options))
        if isinstance(started, dict):
            return started

        async def chunks() -> AsyncIterator[bytes]:
            while chunk := await asyncio.wrap_future(self._next_chunk(started)):
                yield chunk

        return chunks()

    async def get_research(self, request_id: str, include_usage: bool | None = None) -> ResearchResponse:
        return await asyncio.wrap_future(self._get_research(request_id, include_usage))

    async def close(self) -> None:
        await asyncio.to_thread(self._close)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
