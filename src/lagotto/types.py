"""The values that cross between parts, and the Protocols by which one part uses another.

Reading workers import this module, so it stays free of heavy imports.
"""

from datetime import datetime
from typing import Literal, Protocol

from msgspec import Struct

Format = Literal["markdown", "text"]
ExtractDepth = Literal["basic", "advanced"]

NoticeKind = Literal[
    "truncated",  # a size limit cut the text
    "timeout",  # time ran out, and more of it would give more
    "unreadable",  # a page, or a part of one, could not be read
    "stale",  # an old copy stands in for one that could not be had
    "sources",  # a search source failed, or may have missed something
    "ranking",  # the ranking models were not used in full
    "answer",  # the language model did not write the answer, or not all of it
    "limit",  # a filter or a limit, the caller's or the server's, left something out
]


class Notice(Struct, frozen=True, array_like=True):
    """A warning to the caller: what is missing from a result, and why."""

    kind: NoticeKind
    message: str
    url: str | None = None  # the page that it is about, without credentials

    def __str__(self) -> str:
        return f"{self.url}: {self.message}" if self.url else self.message


class Hit(Struct, frozen=True):
    """One entry of a search engine's list."""

    url: str
    title: str = ""
    snippet: str = ""
    published: datetime | None = None  # always with a time zone
    image: str | None = None  # in an image search, the picture that the page at `url` shows


class Link(Struct, frozen=True, array_like=True):
    """A link that a page holds."""

    url: str  # absolute, HTTP(S), through `urls.without_fragment`
    text: str = ""
    context: str = ""  # a little of the text around the link
    in_content: bool = True  # false in navigation, headers, footers and sidebars


class Image(Struct, frozen=True, array_like=True):
    """A picture that a page shows."""

    url: str
    description: str = ""


class ReadOptions(Struct, frozen=True):
    """What is wanted from a page. Reading does no work for what is not asked."""

    depth: ExtractDepth = "basic"
    format: Format = "markdown"
    content: bool = True
    links: bool = False
    link_context: bool = False
    images: bool = True
    date: bool = True


class Document(Struct, frozen=True):
    """What reading makes of one response."""

    url: str  # where it was really found, after redirects
    kind: Literal["html", "file", "sitemap", "sitemap-index"] = "html"
    title: str = ""
    content: str = ""
    published: datetime | None = None  # always with a time zone
    language: str | None = None  # as the page declares it, in lower case: `en`, `pt-br`
    favicon: str | None = None
    canonical: str | None = None
    images: tuple[Image, ...] = ()
    links: tuple[Link, ...] = ()  # each URL once, in document order; a sitemap's entries
    refresh: str | None = None  # the target of a meta refresh that stands in for a redirect
    notices: tuple[Notice, ...] = ()  # what is missing from `content`
    fingerprint: str = ""  # of the body, when links are asked for: equal for identical responses


class Cache(Protocol):
    """Disposable bytes. A broken store acts as an empty one: no method raises."""

    async def get(self, key: str) -> bytes | None: ...

    async def set(self, key: str, value: bytes, seconds: float) -> None: ...

    async def delete(self, key: str) -> None: ...


class RateLimiter(Protocol):
    """Spaces out calls to an engine or a host, or by a key, across all callers. No method raises."""

    async def reserve(self, name: str, interval: float, *, max_wait: float, burst: int = 1) -> float:
        """Reserve a call to `name`, and return the seconds to wait before making it.

        Calls are `interval` apart once a `burst` is spent, and none starts while `name` is blocked.
        A wait longer than `max_wait` is returned, and nothing is reserved.
        """

    async def block(self, name: str, seconds: float) -> None:
        """Let nobody call `name` for this long. A longer block that is under way stands."""

    async def blocked_for(self, name: str) -> float:
        """The seconds left of `name`'s block."""
