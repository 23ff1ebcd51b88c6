"""The table of sources: what each name in `SEARCH_SOURCES` stands for."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from lagotto.errors import SettingsError
from lagotto.settings import Settings
from lagotto.sources.base import SearchSource
from lagotto.sources.brave import BraveSource
from lagotto.sources.builtin import BuiltinSource
from lagotto.sources.searxng import searxng_instances
from lagotto.sources.tavily import TavilySource
from lagotto.types import RateLimiter


class SourceKind(Struct, frozen=True):
    """How the source or sources of one name are made."""

    create: Callable[[Settings, RateLimiter], SearchSource | Sequence[SearchSource]]
    needs: str | None = None  # the setting without which it cannot work
    warn_if_unused: bool = True  # whether that setting is pointless while the source is not listed


SOURCE_KINDS = {
    "builtin": SourceKind(BuiltinSource),
    "searxng": SourceKind(searxng_instances, needs="searxng_url"),
    "brave": SourceKind(BraveSource, needs="brave_api_key"),
    # Tavily's clients read this variable too, so it is often set with no wish to send Tavily anything.
    "tavily": SourceKind(TavilySource, needs="tavily_api_key", warn_if_unused=False),
}


def create_sources(settings: Settings, rate_limiter: RateLimiter) -> list[SearchSource]:
    sources: list[SearchSource] = []
    for name in dict.fromkeys(settings.sources):
        kind = SOURCE_KINDS.get(name)
        if kind is None:
            raise SettingsError(f"SEARCH_SOURCES: each name must be one of {', '.join(SOURCE_KINDS)}")
        if kind.needs and not getattr(settings, kind.needs):
            raise SettingsError(f"SEARCH_SOURCES lists {name}, so {kind.needs.upper()} must be set")
        created = kind.create(settings, rate_limiter)
        sources += [created] if isinstance(created, SearchSource) else created
    return sources


def unused_settings(settings: Settings) -> dict[str, str]:
    """The settings that are set for a source that is not listed, each with the name of that source."""
    unused = {}
    for name, kind in SOURCE_KINDS.items():
        if (
            kind.needs
            and kind.warn_if_unused
            and getattr(settings, kind.needs)
            and name not in settings.sources
        ):
            unused[kind.needs.upper()] = name
    return unused
