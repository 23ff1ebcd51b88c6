"""Renders script-built pages in one shared browser, which runs only while it is needed."""

import asyncio
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, NamedTuple

from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, OutOfTime, PageError, Unreadable
from lagotto.runtime.health import Health
from lagotto.runtime.scheduling import FairSemaphore
from lagotto.runtime.tasks import TaskSet, ignore_failure
from lagotto.settings import Settings
from lagotto.web import chromium
from lagotto.web.address import AddressPolicy
from lagotto.web.gate import Gate
from lagotto.web.response import Response

if TYPE_CHECKING:
    from playwright import async_api as playwright

PAGES_AT_ONCE = 4

_CLOSE_SECONDS = 10
_READ_SECONDS = 0.5  # of the deadline, kept for taking the HTML of a page that is still changing


class _BrowserProcess(NamedTuple):
    """A running browser, and what must end with it."""

    browser: "playwright.Browser"
    gate: Gate
    cleanup: AsyncExitStack
    work: TaskSet  # what still talks to this browser


class _BrowserCrashed(Unreadable):
    """The browser or its driver died under a page."""


class Browser:
    """The renderer of script-built pages: one Chromium, with a profile of its own for each page."""

    def __init__(self, settings: Settings, policy: AddressPolicy, *, idle_seconds: float = 60) -> None:
        self._settings = settings
        self._policy = policy
        self._idle_seconds = idle_seconds
        self._slots = FairSemaphore(PAGES_AT_ONCE)
        self._launch: asyncio.Task[_BrowserProcess] | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._stops = TaskSet()

    async def render(self, url: str, context: RequestContext) -> Response:
        """The page at `url` once its scripts have run."""
        try:
            async with asyncio.timeout(context.time_left), self._slots.hold(context):
                with context.timed("render"):
                    response = await self._render_past_crashes(url, context)
        except TimeoutError:
            raise OutOfTime("timed out while the page's scripts ran") from None
        finally:
            self._close_when_idle()
        self._policy.check_url(response.url)  # the gate sees hosts, and a blocked domain may name a path
        return response

    async def check(self, context: RequestContext) -> Health:
        """Start the browser, to see that it works."""
        try:
            async with asyncio.timeout(context.time_left):
                running = await self._running()
        except chromium.CannotRender as error:
            return error.health
        except TimeoutError:
            return Health("browser", "failed", "the browser did not start in time", chromium.REINSTALL)
        finally:
            self._close_when_idle()
        return Health("browser", "ok", f"Chromium {running.browser.version}")

    async def aclose(self) -> None:
        if self._idle:
            self._idle.cancel()
        self._retire()
        await self._stops.join()

    async def _render_past_crashes(self, url: str, context: RequestContext) -> Response:
        """The browser may have died while it was idle, or through another page's fault."""
        try:
            return await self._render(url, context)
        except _BrowserCrashed:
            return await self._render(url, context)

    async def _render(self, url: str, context: RequestContext) -> Response:
        running = await self._running()
        showing = running.work.spawn(self._show(running, url, context))
        try:
            await asyncio.wait([showing])
            return showing.result()
        finally:
            showing.cancel()  # a caller that leaves does not wait for its page to close

    async def _show(self, running: _BrowserProcess, url: str, context: RequestContext) -> Response:
        from lagotto.web.tab import Tab

        caller_is_hastier = context.time_left < self._settings.fetch_timeout
        limit = "the request's timeout" if caller_is_hastier else "FETCH_TIMEOUT"
        context = context.within(self._settings.fetch_timeout)
        # A task of its own, so that a context still gets closed if the caller leaves while it opens.
        opening = asyncio.create_task(
            running.browser.new_context(
                proxy={"server": running.gate.url, "bypass": "<-loopback>"},
                accept_downloads=False,
                service_workers="block",
            )
        )
        try:
            async with asyncio.timeout(context.time_left):
                tab = await Tab.open(await asyncio.shield(opening), self._settings.user_agent)
                settling = context.reserving(_READ_SECONDS)
                return await tab.show(url, settling, self._settings.fetch_max_bytes, limit=limit)
        except TimeoutError:
            if caller_is_hastier:
                raise
            raise FetchFailed("timed out while the page's scripts ran (FETCH_TIMEOUT)") from None
        except PageError:
            raise
        except Exception:  # Playwright has no class of error for the death of its own driver
            raise _BrowserCrashed("the browser crashed while the page's scripts ran") from None
        finally:
            await asyncio.shield(running.work.spawn(self._close_context(opening, running)))

    async def _close_context(
        self, opening: "asyncio.Task[playwright.BrowserContext]", of: _BrowserProcess
    ) -> None:
        try:
            async with asyncio.timeout(_CLOSE_SECONDS):
                await (await opening).close()
        except Exception:  # a browser that cannot close a page has hung or died
            if self._current() is of:  # and not one that has replaced it meanwhile
                self._retire()

    async def _running(self) -> _BrowserProcess:
        if self._launch and self._launch.done():
            running = self._current()
            if not running or not running.browser.is_connected():
                self._retire()
        if not self._launch:
            self._launch = asyncio.create_task(self._start())
            self._launch.add_done_callback(ignore_failure)
        # A caller with little time leaves a warm browser for the next.
        return await asyncio.shield(self._launch)

    def _current(self) -> _BrowserProcess | None:
        launch = self._launch
        if launch and launch.done() and not launch.exception():
            return launch.result()
        return None

    async def _start(self) -> _BrowserProcess:
        program = await asyncio.to_thread(chromium.locate, self._settings)
        async with AsyncExitStack() as cleanup:
            gate = Gate(self._policy, self._settings.outbound_proxy)
            await gate.open(password=False)  # Chromium cannot send one over SOCKS
            cleanup.push_async_callback(gate.aclose)
            browser = await chromium.launch(program, self._settings, cleanup)
            return _BrowserProcess(browser, gate, cleanup.pop_all(), TaskSet())

    def _close_when_idle(self) -> None:
        if self._idle:
            self._idle.cancel()
        if self._launch:
            self._idle = asyncio.get_running_loop().call_later(self._idle_seconds, self._retire_if_idle)

    def _retire_if_idle(self) -> None:
        if not self._slots.active:
            self._retire()

    def _retire(self) -> None:
        launch, self._launch = self._launch, None
        if launch:
            self._stops.spawn(self._stop(launch))

    async def _stop(self, launch: asyncio.Task[_BrowserProcess]) -> None:
        with suppress(PageError):
            running = await launch
            await running.work.join()
            await running.cleanup.aclose()
