"""Which results a search wants. Engines are asked too, but may ignore us, so it is all enforced here."""

import re
import unicodedata
from datetime import UTC, datetime, time

from lagotto import urls
from lagotto.operations.search.candidates import SearchCandidate
from lagotto.operations.search.types import DAYS_IN, SearchSpec, TimeRange
from lagotto.sources import parse_site_terms
from lagotto.types import Hit
from lagotto.web.address import AddressPolicy
from lagotto.writing_systems import NO_WORD_BOUNDARIES

_QUOTED = re.compile(r'["“„«「]([^"“”„«»「」]+)["”“»」]')
# A letter or digit of a script that parts its words with spaces: not Thai, Chinese, Japanese or the like.
_SPACED = rf"[^\W_{NO_WORD_BOUNDARIES}]"
_NOT_WITHIN_A_WORD = f"(?!(?<={_SPACED}){_SPACED})"
_PREFERRED_ODDS = 4.0
_FINANCE_SITES = [
    urls.Domain(host)
    for host in (
        *("bloomberg.com", "cnbc.com", "finance.yahoo.com", "ft.com", "investing.com", "marketwatch.com"),
        *("morningstar.com", "nasdaq.com", "reuters.com", "sec.gov", "wsj.com"),
    )
]


class ResultFilter:
    """Which hits and pages a search may return, and which it prefers."""

    def __init__(self, spec: SearchSpec, policy: AddressPolicy) -> None:
        self._spec = spec
        self._policy = policy
        site_terms = parse_site_terms(spec.query)
        self._excluded = spec.excluded_domains + site_terms.excluded
        self._sites = site_terms.included
        self._since = datetime.combine(spec.first_day, time.min, UTC) if spec.first_day else None
        self._until = datetime.combine(spec.last_day, time.max, UTC) if spec.last_day else None
        phrases = _QUOTED.findall(spec.query) if spec.exact_phrases else []
        self._phrases = [_phrase_pattern(phrase) for phrase in set(phrases)]
        self.question = site_terms.words or spec.query  # without operators

    @property
    def has_window(self) -> bool:
        return bool(self._since or self._until)

    @property
    def time_range(self) -> TimeRange | None:
        """The narrowest range that engines know and that holds the whole window."""
        if not self._since:
            return None
        days = (datetime.now(UTC) - self._since).days
        return next((name for name, length in DAYS_IN.items() if days <= length), None)

    def allows(self, url: str) -> bool:
        if self._policy.blocks(url) or urls.covered(url, self._excluded):
            return False
        return all(
            urls.covered(url, domains) for domains in (self._spec.only_domains, self._sites) if domains
        )

    def admits(self, hit: Hit) -> bool:
        """Whether a hit is worth fetching."""
        return self.allows(hit.url) and (not hit.published or self._in_window(hit.published))

    def keeps(self, candidate: SearchCandidate) -> bool:
        """Whether a result stays, now that its page has come or will not."""
        if candidate.page and urls.covered(candidate.page.document.url, self._excluded):
            return False
        if candidate.published and not self._in_window(candidate.published):
            return False
        if not candidate.published and self._spec.only_dated:
            return False
        if self._spec.only_language and self._speaks_language(candidate) is False:
            return False
        if not self._phrases:
            return True
        text = _fold(f"{candidate.title}\n{candidate.hit.snippet}\n{candidate.words}")
        return all(phrase.search(text) for phrase in self._phrases)

    def weigh(self, candidate: SearchCandidate, score: float) -> float:
        """A score with the caller's preferences in it. They scale its odds, so it stays between 0 and 1."""
        odds = 1.0
        if urls.covered(candidate.hit.url, self._spec.preferred_domains):
            odds *= _PREFERRED_ODDS
        if self._spec.topic == "finance" and urls.covered(candidate.hit.url, _FINANCE_SITES):
            odds *= 2
        if self._spec.language and self._speaks_language(candidate) is False:
            odds /= _PREFERRED_ODDS
        return round(odds * score / (odds * score + 1 - score), 5)

    def _in_window(self, moment: datetime) -> bool:
        return (not self._since or moment >= self._since) and (not self._until or moment <= self._until)

    def _speaks_language(self, candidate: SearchCandidate) -> bool | None:
        wanted, found = self._spec.language, candidate.language
        if not (wanted and found):
            return None
        return wanted.partition("-")[0] == found.partition("-")[0]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _phrase_pattern(phrase: str) -> re.Pattern[str]:
    """The phrase's words in order, whatever punctuation is between them, and not inside longer words."""
    words = re.findall(r"[^\W_]+", _fold(phrase))
    return re.compile(_NOT_WITHIN_A_WORD + r"[\W_]{0,8}+".join(words) + _NOT_WITHIN_A_WORD)
