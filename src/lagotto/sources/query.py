"""What a source is asked, and what it answers."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from lagotto.locales import locale_for
from lagotto.sources.site_terms import parse_site_terms
from lagotto.types import Hit, Notice

Category = Literal["web", "news", "images"]

MAX_SITES = 5
# The strictest source's limits: Brave's API refuses more.
MAX_CHARACTERS = 400
MAX_WORDS = 50

_LONGEST_WORD = 40  # anything longer is a run of a script that has no spaces
_UNSENDABLE = re.compile("[\x00-\x1f\x7f\ud800-\udfff]")


class SearchLocale(NamedTuple):
    """A bare language and a country, both in lower case."""

    language: str
    country: str

    @property
    def tag(self) -> str:
        return f"{self.language}-{self.country.upper()}"


class SearchQuery(Struct, frozen=True):
    """A request for one page of hits."""

    text: str
    category: Category = "web"
    page: int = 1
    time_range: Literal["day", "week", "month", "year"] | None = None
    language: str | None = None  # from `locales.language_code`
    country: str | None = None  # from `locales.country_code`
    safe_search: bool = False
    sites: tuple[str, ...] = ()  # hosts; a hint that engines may ignore, and not sent past MAX_SITES

    @property
    def locale(self) -> SearchLocale | None:
        found = locale_for(self.language, self.country, self.text)
        return SearchLocale(*found) if found else None

    @property
    def terms(self) -> str:
        """What to type into an engine: the text, cut to fit, and its `site:` terms, which outlive the cut."""
        text = " ".join(_UNSENDABLE.sub(" ", self.text).split())
        operators = _any_site(self.sites)
        if len(self.sites) > MAX_SITES or len(operators) > MAX_CHARACTERS // 2:
            operators = ""  # asking for only some of the sites would lose the others

        if _cut(text, operators) != text:
            typed = parse_site_terms(text)
            included = [domain.host + domain.path for domain in typed.included[:MAX_SITES]]
            excluded = [f"-site:{domain.host}{domain.path}" for domain in typed.excluded[:MAX_SITES]]
            all_operators = " ".join([_any_site(included), *excluded, operators]).strip()
            if len(all_operators) <= MAX_CHARACTERS * 3 // 4:
                text, operators = typed.words, all_operators
        return " ".join(f"{_cut(text, operators)} {operators}".split())


class SourceResult(Struct):
    """A source's answer to one query."""

    hits: list[Hit]
    notices: list[Notice] = []
    off_topic: bool = False  # the hits seem to have nothing to do with the query

    @property
    def is_doubtful(self) -> bool:
        """Whether this may be a failure in disguise, so that any other answer is better."""
        return self.off_topic or (not self.hits and bool(self.notices))


def _any_site(sites: Sequence[str]) -> str:
    terms = " OR ".join(f"site:{site}" for site in sites)
    return f"({terms})" if len(sites) > 1 else terms


def _cut(text: str, operators: str) -> str:
    """As much of `text` as fits beside `operators`."""
    room = MAX_CHARACTERS - (len(operators) + 1 if operators else 0)
    most_words = MAX_WORDS - len(operators.split())
    words = text[: room + 1].split()[:most_words]
    last_word_is_cut = len(" ".join(words)) > room
    if last_word_is_cut and len(words[-1]) < _LONGEST_WORD:
        words.pop()
    return " ".join(words)[:room]
