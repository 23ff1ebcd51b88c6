"""Which links a crawl may follow, which pages it returns, and how far each is from the start."""

import asyncio
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from lagotto import urls
from lagotto.errors import BadRequest
from lagotto.operations.crawl.types import CrawlSpec
from lagotto.types import Link

# `.js` is missing on purpose: far more links lead to pages such as /wiki/Node.js than to scripts.
_NOT_A_PAGE = re.compile(
    r"\.(?:png|jpe?g|gif|webp|avif|svg|ico|bmp|tiff?|heic|psd|mp[34]|m4[av]|mov|avi|mkv|webm|wmv|wav|ogg|flac"
    r"|zip|tar|[gx]z|tgz|bz2|zst|7z|rar|exe|msi|dmg|pkg|deb|rpm|apk|iso|bin|jar|whl|wasm|css|woff2?|[ot]tf|eot"
    r"|rss|atom)$",
    re.IGNORECASE,
)
_REMEMBERED_LINKS = 8192
_LINKS_ON_THE_LOOP = 2000  # more, as in a sitemap, would hold other requests up


class Patterns:
    """A caller's regexes. RE2 runs them, since it takes linear time whatever they are."""

    def __init__(self, field: str, patterns: Sequence[str], *, ignore_case: bool = False) -> None:
        self._compiled = []
        for index, pattern in enumerate(patterns):
            import re2  # type: ignore[import-untyped]

            options = re2.Options()
            options.log_errors = False
            options.case_sensitive = not ignore_case
            options.max_mem = 256 * 1024
            try:
                self._compiled.append(re2.compile(pattern.encode(errors="replace"), options))
            except re2.error as error:
                fault = error.args[0].decode(errors="replace")
                raise BadRequest(
                    f"{field}[{index}]: not a valid regular expression ({fault})."
                    " Write .* for any text; lookarounds and backreferences are not supported"
                ) from None

    def __bool__(self) -> bool:
        return bool(self._compiled)

    def match(self, texts: set[str]) -> bool:
        return any(pattern.search(text.encode()) for pattern in self._compiled for text in texts)


class UrlFilters:
    """What the caller and the operator rule in and out. A wrong regex fails here, before any fetch."""

    def __init__(self, spec: CrawlSpec, blocked_domains: Sequence[str]) -> None:
        self.select_paths = Patterns("select_paths", spec.select_paths)
        self.exclude_paths = Patterns("exclude_paths", spec.exclude_paths)
        self.select_domains = Patterns("select_domains", spec.select_domains, ignore_case=True)
        self.exclude_domains = Patterns("exclude_domains", spec.exclude_domains, ignore_case=True)
        self.allow_external = spec.allow_external
        self.blocked = [urls.Domain.parse(domain) for domain in blocked_domains]
        self.named_folders = set(re.findall(r"[\w-]+", " ".join(spec.select_paths)))


class Target(NamedTuple):
    """Where a link leads, as one crawl sees it."""

    url: str
    key: str  # shared by the page's other spellings
    external: bool
    hub: bool  # not wanted for itself, but it may link to pages that are
    distance: int  # 0 under the start path, and 1 more for each folder above it


class Scope:
    """One crawl's view of addresses: its filters, applied from its start page."""

    def __init__(self, start: str, filters: UrlFilters) -> None:
        self._filters = filters
        self._start = urls.split(start)
        self.site = self._start.site
        folder, _, name = self._start.path.rpartition("/")
        is_file = re.search(r"\.[a-z]{2,5}$", name, re.IGNORECASE)
        self.folders = _segments(folder if is_file else self._start.path)
        # Most links of a site stand on every page of it.
        self.target = lru_cache(_REMEMBERED_LINKS)(self._target)

    async def targets(self, links: Sequence[Link]) -> list[tuple[Target, Link]]:
        """The links that may be followed."""
        if len(links) > _LINKS_ON_THE_LOOP:
            return await asyncio.to_thread(self._targets, links)
        return self._targets(links)

    def _targets(self, links: Sequence[Link]) -> list[tuple[Target, Link]]:
        found = []
        for link in links:
            if target := self.target(link.url):
                found.append((target, link))
        return found

    def _target(self, url: str) -> Target | None:
        """What a link to `url` is to this crawl; None if it is not to be followed."""
        filters, parts = self._filters, urls.split(url)
        if _NOT_A_PAGE.search(parts.path) or urls.covered(url, filters.blocked):
            return None
        hosts = {parts.host, parts.host.removeprefix("www."), parts.authority}
        paths = _spellings(parts) if filters.select_paths or filters.exclude_paths else set()
        if filters.exclude_domains.match(hosts) or filters.exclude_paths.match(paths):
            return None
        domain_is_selected = filters.select_domains.match(hosts)
        is_selected_subdomain = domain_is_selected and parts.site.endswith("." + self.site)
        misses_domains = bool(filters.select_domains) and not domain_is_selected
        misses_paths = bool(filters.select_paths) and not filters.select_paths.match(paths)
        hub = misses_domains or misses_paths
        key = urls.identity(url)
        if parts.site == self.site or is_selected_subdomain:
            return Target(url, key, external=False, hub=hub, distance=self._distance(parts, hub))
        if filters.allow_external and not hub:
            return Target(url, key, external=True, hub=False, distance=0)
        return None

    def _distance(self, parts: urls.UrlParts, hub: bool) -> int:
        segments = _segments(parts.path)
        if hub and segments and self._filters.named_folders.issuperset(segments):
            return -1  # /blog/ is the likeliest way to /blog/2024/.*
        shared = 0
        for ours, theirs in zip(self.folders, segments, strict=False):
            if ours != theirs:
                break
            shared += 1
        return len(self.folders) - shared


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment]


def _spellings(parts: urls.UrlParts) -> set[str]:
    """The forms of a path that a person may have had in mind when writing a regex."""
    forms = {parts.path}
    if parts.query:
        forms.add(f"{parts.path}?{parts.query}")
    if urls.is_route(parts.fragment):
        forms |= {f"{parts.path}#{parts.fragment}", parts.fragment.lstrip("!")}
    return forms | {unquote(form) for form in forms}
