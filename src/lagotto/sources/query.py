"""What a source is asked, and what it answers."""

import re
from typing import Literal

from msgspec import Struct

from lagotto.locales import locale_for
from lagotto.types import Hit

MAX_SITES = 5
# The strictest back end's limits: Brave refuses more.
MAX_CHARACTERS = 400
MAX_WORDS = 50

_SITE_TERM = re.compile(r"(?<![^\s(])-?site:[^\s()]{1,100}", re.IGNORECASE)
_UNSENDABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


class SearchQuery(Struct, frozen=True):
    text: str
    category: Literal["web", "news", "images"] = "web"
    page: int = 1
    time_range: Literal["day", "week", "month", "year"] | None = None
    language: str | None = None  # from `locales.language_code`
    country: str | None = None  # from `locales.country_code`
    safe_search: bool = False
    sites: tuple[str, ...] = ()  # hosts; a hint that engines may ignore, and not sent past MAX_SITES

    @property
    def locale(self) -> tuple[str, str] | None:
        return locale_for(self.language, self.country, self.text)

    @property
    def terms(self) -> str:
        """What to type into an engine: the text, cut to fit, and its `site:` terms, which outlive the cut."""
        text = " ".join(_UNSENDABLE.sub(" ", self.text).split())
        scope = _any_of([f"site:{host}" for host in self.sites])
        if len(self.sites) > MAX_SITES or len(scope) > MAX_CHARACTERS // 2:
            scope = ""  # asking for only some of the sites would lose the others
        if _cut(text, scope) != text:
            typed = list(dict.fromkeys(_SITE_TERM.findall(text)))[-MAX_SITES:]
            wanted = _any_of([term for term in typed if term[0] != "-"])
            kept = " ".join([wanted, *(term for term in typed if term[0] == "-"), scope]).strip()
            if len(kept) <= MAX_CHARACTERS * 3 // 4:
                text, scope = _SITE_TERM.sub("", text), kept
        return " ".join(f"{_cut(text, scope)} {scope}".split())


class SourceResult(Struct):
    hits: list[Hit]
    warnings: list[str] = []  # for the caller; with no hits, they say why that may not be the truth


def _any_of(terms: list[str]) -> str:
    return f"({' OR '.join(terms)})" if len(terms) > 1 else "".join(terms)


def _cut(text: str, beside: str) -> str:
    room = MAX_CHARACTERS - (len(beside) + 1 if beside else 0)
    words = text.lstrip()[: room + 1].split()[: MAX_WORDS - len(beside.split())]
    # A word cut in half goes, unless it is a long run of a script that has no spaces.
    if len(" ".join(words)) > room and len(words[-1]) < 40:
        words.pop()
    return " ".join(words)[:room]
