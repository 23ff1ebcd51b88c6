"""Downloads that go on after their caller has stopped waiting, so that the next caller finds the page."""

import asyncio
from weakref import WeakValueDictionary

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import OutOfTime
from lagotto.operations.pages.downloads import TOO_LATE, Downloader
from lagotto.operations.pages.responses import PageCopy, ResponseCache
from lagotto.runtime.scheduling import FairSemaphore
from lagotto.runtime.tasks import TaskSet
from lagotto.settings import Settings
from lagotto.web.redirects import RedirectState

_HANDOVER_SECONDS = 1  # by which a download outlasts its caller's deadline, so that it can be taken over


class BackgroundDownloads:
    """Finishes abandoned downloads, and reads none of them.

    They get a quarter of the fetcher's slots at most, and half of a host's, so callers always find room.
    """

    def __init__(self, downloader: Downloader, responses: ResponseCache, settings: Settings) -> None:
        self._downloader = downloader
        self._responses = responses
        self._seconds = settings.fetch_timeout
        self._per_host = settings.fetch_per_host // 2
        self._limit = settings.fetch_concurrency // 4 if self._per_host else 0
        self._host_slots: WeakValueDictionary[str, FairSemaphore] = WeakValueDictionary()
        self._awaited = TaskSet()
        self._abandoned = TaskSet()

    async def download(self, state: RedirectState, old: PageCopy | None, context: RequestContext) -> PageCopy:
        """Like `Downloader.download`, but neither cancelling it nor the deadline ends the download."""
        longer = context.reserving(-_HANDOVER_SECONDS)
        download = self._awaited.spawn(self._downloader.download(state, old, longer))
        try:
            await asyncio.wait([download], timeout=context.time_left)
        finally:
            if not download.done():
                self._take_over(download, state, context.in_background(self._seconds))
        if not download.done():
            raise OutOfTime(TOO_LATE)
        return download.result()

    async def aclose(self) -> None:
        self._limit = 0
        await self._abandoned.aclose()
        await self._awaited.aclose()

    def _take_over(
        self, download: asyncio.Task[PageCopy], state: RedirectState, context: RequestContext
    ) -> None:
        if len(self._abandoned) < self._limit:
            finishing = self._abandoned.spawn(self._finish(download, state, context))
            finishing.add_done_callback(lambda _: download.cancel())
        else:
            download.cancel()

    async def _finish(
        self, download: asyncio.Task[PageCopy], state: RedirectState, context: RequestContext
    ) -> None:
        """Follow the redirects to their end. The first hop joins `download`, if that is worth keeping."""
        async with asyncio.timeout(context.time_left):
            while True:
                host = urls.split(state.url).authority
                slots = self._host_slots.setdefault(host, FairSemaphore(self._per_host))
                if not state.on_wire or slots.active == slots.size:
                    download.cancel()  # it gives up its place among the callers, and queues again behind them
                async with slots.hold(context):
                    copy = await self._responses.peek(self._downloader.key(state))
                    if not copy or copy.response.location or not copy.entry.is_fresh:
                        copy = await self._downloader.download(state, copy, context)
                if not copy.response.location:
                    return
                state.follow(copy.response)
