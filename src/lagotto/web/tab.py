"""One page in the browser: load it, wait until its scripts have filled it in, and take its HTML."""

import asyncio
import re
import time
from typing import Self

from playwright.async_api import BrowserContext, Error, Page, Request
from playwright.async_api import Response as Reply

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, Refused, Unreadable
from lagotto.web.response import Response

_POLL_SECONDS = 0.05
_QUIET_SECONDS = 0.3  # a page that shows text and waits for nothing is done after this long unchanged
_DOUBT_SECONDS = 2.5  # one that looks unfinished, or keeps a request open, gets this long
_RESTLESS_SECONDS = 4  # one that shows text and never stops changing gets this long
_MOST_FAILURES = 10
_LEAST_TEXT = 40
_PLACEHOLDER = re.compile(r"\b(?:loading|please wait)\s*(?:\.\.\.|…|$)", re.IGNORECASE | re.MULTILINE)

_TEXT = "document.body?.innerText.slice(0, 100000) ?? ''"
# The page as it is shown: with what web components draw, and without what only serves scripts.
_HTML = """limit => {
  const inert = document.implementation.createHTMLDocument('');
  const copy = node => {
    const twin = inert.importNode(node, false);
    const slotted = node.assignedNodes?.() ?? [];
    for (const child of slotted.length ? slotted : (node.shadowRoot ?? node).childNodes)
      if (!child.matches?.('script:not([type="application/ld+json"]), noscript, style'))
        twin.append(copy(child));
    return twin;
  };
  return ('<!doctype html>' + copy(document.documentElement).outerHTML).slice(0, limit);
}"""


class Tab:
    def __init__(self, page: Page) -> None:
        self._page = page
        self._awaited: set[Request] = set()
        self._status = 200
        page.on("request", self._on_request)
        page.on("requestfinished", lambda request: self._awaited.discard(request))
        page.on("requestfailed", lambda request: self._awaited.discard(request))
        page.on("response", self._on_response)

    @classmethod
    async def open(cls, profile: BrowserContext, user_agent: str) -> Self:
        page = await profile.new_page()
        # Unlike Playwright's own option, this stops the client hints that would name Chromium beside it.
        devtools = await profile.new_cdp_session(page)
        await devtools.send("Emulation.setUserAgentOverride", {"userAgent": user_agent})
        return cls(page)

    async def show(self, url: str, context: RequestContext, max_bytes: int) -> Response:
        try:
            await self._page.goto(url, wait_until="commit", timeout=0)
        except Error as error:
            if code := re.search(r"net::(ERR_\w+)", error.message):
                raise FetchFailed(f"the browser could not load the page ({code[1]})") from None
            raise
        await self._settle(context)
        html = await self._page.evaluate(_HTML, max_bytes + 1)
        if not (final := urls.resolve(url, self._page.url)):
            raise Refused("the page's scripts lead to an address that is refused or cannot be reached")
        if self._status >= 400:
            raise FetchFailed(
                f"the site answered the browser with HTTP {self._status}", http_status=self._status
            )
        if not isinstance(html, str):
            raise Unreadable("the page's scripts keep it from being read")
        body = html.encode(errors="replace")
        return Response(
            url=urls.without_fragment(final),
            status=self._status,
            content_type="text/html; charset=utf-8",
            body=body[:max_bytes],
            cut=len(body) > max_bytes,
        )

    async def _settle(self, context: RequestContext) -> None:
        """Wait for the text to stop changing. Waiting for an idle network fails on pages that poll."""
        text, failures = "", 0
        changed = busy = filled = time.monotonic()
        while context.time_left and failures < _MOST_FAILURES:
            await asyncio.sleep(_POLL_SECONDS)
            before = text
            try:
                text, failures = str(await self._page.evaluate(_TEXT)), 0
            except Error:  # a script is moving on to another page, or this one has crashed
                text, failures = "", failures + 1
            now = time.monotonic()
            changed = now if text != before else changed
            busy = now if self._awaited else busy
            quiet = now - max(changed, busy)
            if len(text) < _LEAST_TEXT or _PLACEHOLDER.search(text):
                filled = now
                if quiet > _DOUBT_SECONDS:
                    return
            elif quiet > _QUIET_SECONDS or now - changed > _DOUBT_SECONDS or now - filled > _RESTLESS_SECONDS:
                return

    def _on_request(self, request: Request) -> None:
        if request.resource_type in ("document", "script", "stylesheet", "fetch", "xhr"):
            self._awaited.add(request)

    def _on_response(self, reply: Reply) -> None:
        if reply.request.is_navigation_request() and reply.frame == self._page.main_frame:
            self._status = reply.status
