"""Finding and starting Chrome or Chromium, shut off from the network and from our secrets."""

import asyncio
import importlib
import os
import shutil
import tempfile
from contextlib import AsyncExitStack, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from lagotto.errors import NeedsBrowser
from lagotto.runtime.health import Health, HealthState
from lagotto.runtime.process import child_environment
from lagotto.settings import Settings

if TYPE_CHECKING:
    from playwright.async_api import Browser

_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Google\Chrome\Application\chrome.exe",
)
_SWITCHES = (
    # Chromium calls its maker whatever it is told. Its own proxy therefore has a name that never
    # resolves, and only the contexts that show pages are given the gate.
    "--proxy-server=socks5://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--autofill-server-url=about:blank",  # else every form is described to Google from its own context
    # UDP would go round the gate.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    # Frames of other sites send client hints whatever their tab was told. Blank, they contradict nothing.
    "--enable-features=UACHOverrideBlank",
    # Only text is wanted.
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--autoplay-policy=user-gesture-required",
    "--disable-gpu",
    "--js-flags=--max-old-space-size=512",
)
_LAUNCH_MILLISECONDS = 30_000
REINSTALL = "reinstall it, or set BROWSER_PATH"


class CannotRender(NeedsBrowser):
    """A page needs the browser, which is off, absent or broken."""

    def __init__(self, reason: str, fix: str, state: HealthState = "failed") -> None:
        super().__init__(f"the page needs JavaScript, and {reason}", fix=fix)
        self.health = Health("browser", state, reason, fix)


def _no_sandbox() -> CannotRender:
    fix = "run Lagotto as an ordinary user who may create user namespaces, or set RENDER_WITHOUT_SANDBOX=true"
    return CannotRender("the browser's sandbox cannot start here", fix)


def locate(settings: Settings) -> str:
    """The browser's program. Raises if pages cannot be rendered, with the step that mends it."""
    if settings.render == "never":
        raise CannotRender("rendering is off", "set RENDER=auto", "off")
    program = settings.browser_path or next(filter(None, map(shutil.which, _PROGRAMS)), None)
    steps = []
    if not find_spec("playwright"):
        steps.append("install Lagotto's `browser` extra (`pip install playwright`)")
    if not program:
        steps.append("install Chrome or Chromium (BROWSER_PATH names one in an unusual place)")
    if steps:
        state: HealthState = "failed" if settings.browser_path else "off"
        raise CannotRender("there is no browser", " and ".join(steps), state)
    if _is_root() and not settings.render_without_sandbox:
        raise _no_sandbox()
    return str(program)


async def launch(program: str, settings: Settings, cleanup: AsyncExitStack) -> "Browser":
    """A running browser, with its sandbox if that can start. Closing `cleanup` ends all its processes."""
    await asyncio.to_thread(importlib.import_module, "playwright.async_api")
    from playwright.async_api import Error, async_playwright

    home = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="lagotto-", ignore_cleanup_errors=True))
    try:
        playwright = await cleanup.enter_async_context(async_playwright())
    except Exception:
        raise CannotRender("Playwright does not start", "reinstall the `playwright` package") from None
    environment: dict[str, str | float | bool] = {**child_environment(HOME=home)}

    async def start(*, sandbox: bool) -> "Browser":
        return await playwright.chromium.launch(
            executable_path=program,
            args=[*_SWITCHES, f"--user-agent={settings.user_agent}"],
            ignore_default_args=["--disable-popup-blocking"],
            chromium_sandbox=sandbox,
            env=environment,
            timeout=_LAUNCH_MILLISECONDS,
        )

    try:
        if not settings.render_without_sandbox:
            return await start(sandbox=True)
        if not _is_root():
            with suppress(Error):
                return await start(sandbox=True)
        return await start(sandbox=False)
    except Error as error:
        if "sandboxing failed" in error.message and not settings.render_without_sandbox:
            raise _no_sandbox() from None
        raise CannotRender("the browser does not start", REINSTALL) from None


def _is_root() -> bool:
    return hasattr(os, "geteuid") and os.geteuid() == 0
