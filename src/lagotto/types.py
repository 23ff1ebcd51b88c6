"""The values that cross between parts, and the Protocols by which one part uses another.

Reading workers import this module, so it stays free of heavy imports.
"""

import time
from datetime import datetime
from typing import Literal, Protocol, Self

from msgspec import Struct

Format = Literal["markdown", "text"]
ExtractDepth = Literal["basic", "advanced"]


class Deadline(Struct, frozen=True, order=True):
    """A moment on the monotonic clock."""

    at: float

    @classmethod
    def after(cls, seconds: float) -> Self:
        return cls(time.monotonic() + seconds)

    @property
    def left(self) -> float:
        return max(0.0, self.at - time.monotonic())

    def within(self, seconds: float) -> "Deadline":
        """This deadline, or `seconds` from now if that is sooner."""
        return min(self, Deadline.after(seconds))

    def ahead(self, seconds: float) -> "Deadline":
        """An earlier deadline that leaves `seconds` for what comes after."""
        return Deadline(self.at - seconds)


class Hit(Struct, frozen=True):
    """One entry of a search engine's list."""

    url: str
    title: str = ""
    snippet: str = ""
    published: datetime | None = None  # always with a time zone
    image: str | None = None  # in an image search, the picture that the page at `url` shows


class Link(Struct, frozen=True, array_like=True):
    url: str  # absolute, HTTP(S), through `urls.without_fragment`
    text: str = ""
    context: str = ""  # a little of the text around the link
    in_content: bool = True  # false in navigation, headers, footers and sidebars


class Image(Struct, frozen=True, array_like=True):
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
    truncated: str | None = None  # why this is only the first part of the page
    fingerprint: str = ""  # of the body, when links are asked for: equal for identical responses


class Cache(Protocol):
    """Disposable bytes. A broken store acts as an empty one: neither method raises."""

    async def get(self, key: str) -> bytes | None: ...

    async def set(self, key: str, value: bytes, seconds: float) -> None: ...


class Pacer(Protocol):
    """Spaces out calls to an engine or a host, across all callers. No method raises."""

    async def reserve(self, name: str, interval: float, *, patience: float, burst: int = 1) -> float:
        """Book a call to `name`, and return the seconds to wait before making it.

        Calls are `interval` apart once a `burst` is spent, and none starts during a rest.
        A wait longer than `patience` is returned but not booked.
        """

    async def rest(self, name: str, seconds: float) -> None:
        """Let nobody call `name` for this long. A longer rest that is under way stands."""

    async def resting(self, name: str) -> float:
        """The seconds left of `name`'s rest."""
