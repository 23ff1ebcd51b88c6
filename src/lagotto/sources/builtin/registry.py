"""The table of built-in engines, and `BUILTIN_ENGINES`' choice among them."""

from lagotto.errors import SettingsError
from lagotto.sources.builtin.bing import BingImages, BingNews, BingWeb
from lagotto.sources.builtin.brave import BraveWeb
from lagotto.sources.builtin.duckduckgo import DuckDuckGoImages, DuckDuckGoNews, DuckDuckGoWeb
from lagotto.sources.builtin.encyclopedias import Grokipedia, Wikipedia
from lagotto.sources.builtin.engine import SearchEngine
from lagotto.sources.builtin.yahoo import YahooNews, YahooWeb

# Where engines disagree, the earlier one wins a tie.
ENGINES: tuple[type[SearchEngine], ...] = (
    DuckDuckGoWeb,
    YahooWeb,
    BraveWeb,
    BingWeb,
    Wikipedia,
    Grokipedia,
    BingNews,
    DuckDuckGoNews,
    YahooNews,
    BingImages,
    DuckDuckGoImages,
)

# By the names that `BUILTIN_ENGINES` takes.
WEB_ENGINES = {engine.name.removesuffix(" web"): engine for engine in ENGINES if engine.category == "web"}
DEFAULT_WEB_ENGINES = [name for name, engine in WEB_ENGINES.items() if not engine.is_encyclopedia]


def chosen_engines(names: list[str]) -> list[type[SearchEngine]]:
    """The web engines with these names, or with none the default ones, and all news and image engines."""
    chosen = [_web_engine(name.lower()) for name in names or DEFAULT_WEB_ENGINES]
    return [engine for engine in ENGINES if engine in chosen or engine.category != "web"]


def _web_engine(name: str) -> type[SearchEngine]:
    if name == "startpage":
        raise SettingsError(
            "BUILTIN_ENGINES: Startpage now asks for a proof of work, which Lagotto does not solve",
            fix=f"remove startpage from the list, or unset it to use {', '.join(DEFAULT_WEB_ENGINES)}",
        )
    if name not in WEB_ENGINES:
        raise SettingsError(f"BUILTIN_ENGINES: {name!r} is not one of {', '.join(WEB_ENGINES)}")
    return WEB_ENGINES[name]
