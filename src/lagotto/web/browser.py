"""Renders script-built pages in one shared browser, which runs only while it is needed."""

import asyncio
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from lagotto.concurrency import Turns, mark_seen
from lagotto.errors import FetchFailed, PageError, Unreadable
from lagotto.metrics import timed
from lagotto.settings import Settings
from lagotto.types import Deadline
from lagotto.web import chromium
from lagotto.web.address import AddressPolicy
from lagotto.web.fetcher import Response
from lagotto.web.gate import Gate

if TYPE_CHECKING:
    from playwright import async_api as playwright

T = TypeVar("T")

PAGES_AT_ONCE = 4

_CLOSE_SECONDS = 10
_READ_SECONDS = 0.5  # of the deadline, kept for taking the HTML of a page that is still changing


class Health(NamedTuple):
    ok: bool
    detail: str  # the browser and its version, or what is wrong and the step that mends it


class _Running(NamedTuple):
    browser: "playwright.Browser"
    gate: Gate
    cleanup: AsyncExitStack
    work: set[asyncio.Task[Any]]  # what still talks to this browser


class _Crashed(Unreadable):
    pass


class Browser:
    def __init__(self, settings: Settings, policy: AddressPolicy, *, idle_seconds: float = 60) -> None:
        self._settings = settings
        self._policy = policy
        self._idle_seconds = idle_seconds
        self._turns = Turns(PAGES_AT_ONCE)
        self._launch: asyncio.Task[_Running] | None = None
        self._idle: asyncio.TimerHandle | None = None
        self._stops: set[asyncio.Task[Any]] = set()

    async def render(self, url: str, deadline: Deadline) -> Response:
        """The page at `url` once its scripts have run."""
        try:
            async with asyncio.timeout(deadline.left), self._turns.take():
                with timed("render"):
                    response = await self._render_past_crashes(url, deadline)
        except TimeoutError:
            raise FetchFailed("timed out while the page's scripts ran") from None
        finally:
            self._close_when_idle()
        self._policy.check_url(response.url)  # the gate sees hosts, and a blocked domain may name a path
        return response

    async def check(self, deadline: Deadline) -> Health:
        """Start the browser, to see that it works."""
        try:
            async with asyncio.timeout(deadline.left):
                running = await self._running()
        except PageError as error:
            return Health(False, str(error).removeprefix(str(chromium.cannot_render(""))))
        except TimeoutError:
            return Health(False, "the browser did not start in time: reinstall it, or set BROWSER_PATH")
        finally:
            self._close_when_idle()
        return Health(True, f"Chromium {running.browser.version}")

    async def aclose(self) -> None:
        if self._idle:
            self._idle.cancel()
        self._retire()
        await asyncio.gather(*self._stops, return_exceptions=True)

    async def _render_past_crashes(self, url: str, deadline: Deadline) -> Response:
        """The browser may have died while it was idle, or through another page's fault."""
        try:
            return await self._render(url, deadline)
        except _Crashed:
            return await self._render(url, deadline)

    async def _render(self, url: str, deadline: Deadline) -> Response:
        running = await self._running()
        showing = _spawn(self._show(running, url, deadline), running.work)
        try:
            await asyncio.wait([showing])
            return showing.result()
        finally:
            showing.cancel()  # a caller that leaves does not wait for its page to close

    async def _show(self, running: _Running, url: str, deadline: Deadline) -> Response:
        from lagotto.web.tab import Tab

        deadline = deadline.within(self._settings.fetch_timeout)
        # A task of its own, so that a context still gets closed if the caller leaves while it opens.
        opening = asyncio.create_task(
            running.browser.new_context(
                proxy={"server": running.gate.url, "bypass": "<-loopback>"},
                user_agent=self._settings.user_agent,
                accept_downloads=False,
                service_workers="block",
            )
        )
        try:
            async with asyncio.timeout(deadline.left):
                tab = Tab(await (await asyncio.shield(opening)).new_page())
                return await tab.show(url, deadline.ahead(_READ_SECONDS), self._settings.fetch_max_bytes)
        except (PageError, TimeoutError):
            raise
        except Exception:  # Playwright has no class of error for the death of its own driver
            raise _Crashed("the browser crashed while the page's scripts ran") from None
        finally:
            await asyncio.shield(_spawn(self._close_context(opening, running), running.work))

    async def _close_context(self, opening: "asyncio.Task[playwright.BrowserContext]", of: _Running) -> None:
        try:
            async with asyncio.timeout(_CLOSE_SECONDS):
                await (await opening).close()
        except Exception:  # a browser that cannot close a page has hung or died
            if self._current() is of:  # and not one that has replaced it meanwhile
                self._retire()

    async def _running(self) -> _Running:
        if self._launch and self._launch.done():
            running = self._current()
            if not running or not running.browser.is_connected():
                self._retire()
        if not self._launch:
            self._launch = asyncio.create_task(self._start())
            self._launch.add_done_callback(mark_seen)
        # A caller with little time leaves a warm browser for the next.
        return await asyncio.shield(self._launch)

    def _current(self) -> _Running | None:
        launch = self._launch
        return launch.result() if launch and launch.done() and not launch.exception() else None

    async def _start(self) -> _Running:
        program = await asyncio.to_thread(chromium.locate, self._settings)
        async with AsyncExitStack() as cleanup:
            gate = Gate(self._policy, self._settings.outbound_proxy)
            await gate.open(password=False)  # Chromium cannot send one over SOCKS
            cleanup.push_async_callback(gate.aclose)
            browser = await chromium.launch(program, self._settings, cleanup)
            return _Running(browser, gate, cleanup.pop_all(), set())

    def _close_when_idle(self) -> None:
        if self._idle:
            self._idle.cancel()
        if self._launch:
            self._idle = asyncio.get_running_loop().call_later(self._idle_seconds, self._retire_if_idle)

    def _retire_if_idle(self) -> None:
        if not self._turns.active:
            self._retire()

    def _retire(self) -> None:
        launch, self._launch = self._launch, None
        if launch:
            _spawn(self._stop(launch), self._stops)

    async def _stop(self, launch: asyncio.Task[_Running]) -> None:
        with suppress(PageError):
            running = await launch
            while running.work:
                await asyncio.wait(running.work)
            await running.cleanup.aclose()


def _spawn(work: Coroutine[Any, Any, T], among: set[asyncio.Task[Any]]) -> asyncio.Task[T]:
    task = asyncio.create_task(work)
    among.add(task)
    task.add_done_callback(among.discard)
    task.add_done_callback(mark_seen)
    return task
