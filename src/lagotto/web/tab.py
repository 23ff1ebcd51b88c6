"""One page in the browser: load it, wait until its scripts have filled it in, and take its HTML."""

import asyncio
import re
import time
from typing import Self

from playwright.async_api import BrowserContext, Error, Page

from lagotto import urls
from lagotto.context import RequestContext
from lagotto.errors import FetchFailed, Refused, Unreadable
from lagotto.types import Notice
from lagotto.web.response import Response
from lagotto.web.traffic import PageTraffic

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
    """One page in the browser."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._traffic = PageTraffic(page)

    @classmethod
    async def open(cls, profile: BrowserContext, user_agent: str) -> Self:
        page = await profile.new_page()
        # Unlike Playwright's own option, this stops the client hints that would name Chromium beside it.
        devtools = await profile.new_cdp_session(page)
        await devtools.send("Emulation.setUserAgentOverride", {"userAgent": user_agent})
        return cls(page)

    async def show(self, url: str, context: RequestContext, max_bytes: int, *, limit: str) -> Response:
        """The page once it has settled, or as it is at the deadline. `limit` names what set the deadline."""
        traffic = self._traffic
        try:
            await self._page.goto(url, wait_until="commit", timeout=0)
        except Error as error:
            if code := re.search(r"net::(ERR_\w+)", error.message):
                raise FetchFailed(f"the browser could not load the page ({code[1]})") from None
            raise
        settled = await self._settle(context)
        html = await self._page.evaluate(_HTML, max_bytes + 1)
        if not (final := urls.resolve(url, self._page.url)):
            raise Refused("the page's scripts lead to an address that is refused or cannot be reached")
        if traffic.status >= 400:
            reason = f"the site answered the browser with HTTP {traffic.status}"
            raise FetchFailed(reason, http_status=traffic.status)
        if not isinstance(html, str):
            raise Unreadable("the page's scripts keep it from being read")
        incomplete = traffic.incomplete
        if not settled:
            reason = f"the page's scripts were still at work, so text may be missing: raise {limit}"
            incomplete = Notice("timeout", f"truncated: {reason}")
        body = html.encode(errors="replace")
        return Response(
            url=urls.without_fragment(final),
            status=traffic.status,
            content_type="text/html; charset=utf-8",
            body=body[:max_bytes],
            cut=len(body) > max_bytes,
            lifetime=traffic.lifetime,
            incomplete=incomplete,
        )

    async def _settle(self, context: RequestContext) -> bool:
        """Wait for the text to stop changing. False if the time runs out first.

        Waiting for an idle network would fail on pages that poll.
        """
        text = ""
        failures = 0
        last_change = last_request = last_placeholder = time.monotonic()
        while context.time_left and failures < _MOST_FAILURES:
            await asyncio.sleep(_POLL_SECONDS)
            before = text
            try:
                text = str(await self._page.evaluate(_TEXT))
                failures = 0
            except Error:  # a script is moving on to another page, or this one has crashed
                text = ""
                failures += 1
            now = time.monotonic()
            if text != before:
                last_change = now
            if self._traffic.pending:
                last_request = now
            quiet = now - max(last_change, last_request)

            if len(text) < _LEAST_TEXT or _PLACEHOLDER.search(text):
                last_placeholder = now
                if quiet > _DOUBT_SECONDS:
                    return True
            elif (
                quiet > _QUIET_SECONDS
                or now - last_change > _DOUBT_SECONDS
                or now - last_placeholder > _RESTLESS_SECONDS
            ):
                return True
        return False
