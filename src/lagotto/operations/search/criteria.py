"""Which results a request wants. Engines are asked too, but may ignore us, so it is all enforced here."""

import re
import unicodedata
from datetime import UTC, datetime, time, timedelta

from lagotto import urls
from lagotto.operations.search.leads import Lead
from lagotto.schema.search import SearchRequest, TimeRange
from lagotto.types import Hit
from lagotto.web.address import AddressPolicy

_DAYS: dict[TimeRange, int] = {"day": 1, "week": 7, "month": 31, "year": 366}
_QUOTED = re.compile(r'["“„«「]([^"“”„«»「」]+)["”“»」]')
# Also as a part of `(site:a.com OR site:b.com)`, and before a sentence's punctuation.
_SITE = re.compile(r"(?<!\S)(?:OR\s|\()?(-?)site:([^\s()?!;]+)[)?!;]*", re.IGNORECASE)
# A letter or digit of a script that parts its words with spaces: not Thai, Chinese, Japanese or the like.
_SPACED = r"[^\W_\u0e00-\u109f\u1780-\u17ff\u2e80-\U0003ffff]"
_NOT_WITHIN_A_WORD = f"(?!(?<={_SPACED}){_SPACED})"
_PREFERRED_ODDS = 4.0
_FINANCE_SITES = [
    urls.Domain(host)
    for host in (
        *("bloomberg.com", "cnbc.com", "finance.yahoo.com", "ft.com", "investing.com", "marketwatch.com"),
        *("morningstar.com", "nasdaq.com", "reuters.com", "sec.gov", "wsj.com"),
    )
]


class Criteria:
    def __init__(self, request: SearchRequest, policy: AddressPolicy) -> None:
        self._request = request
        self._policy = policy
        listed = urls.domains_in(request.include_domains)
        self.included = listed if request.include_domains_mode == "restrict" else []
        self.preferred = [] if self.included else listed
        self._excluded = urls.domains_in(request.exclude_domains) + _sites(request.query, sign="-")
        self._sites = _sites(request.query, sign="")
        self._since, self._until = _window(request)
        phrases = _QUOTED.findall(request.query) if request.exact_match else []
        self._phrases = [_phrase_pattern(phrase) for phrase in set(phrases)]
        self.question = " ".join(_SITE.sub(" ", request.query).split()) or request.query  # without operators

    @property
    def has_window(self) -> bool:
        return bool(self._since or self._until)

    @property
    def time_range(self) -> TimeRange | None:
        """The narrowest range that engines know and that holds the whole window."""
        if not self._since:
            return None
        days = (datetime.now(UTC) - self._since).days
        return next((name for name, length in _DAYS.items() if days <= length), None)

    def allows(self, url: str) -> bool:
        if self._policy.blocks(url) or urls.covered(url, self._excluded):
            return False
        return all(urls.covered(url, domains) for domains in (self.included, self._sites) if domains)

    def admits(self, hit: Hit) -> bool:
        """Whether a hit is worth fetching."""
        return self.allows(hit.url) and (not hit.published or self._in_window(hit.published))

    def keeps(self, lead: Lead) -> bool:
        """Whether a result stays, now that its page has come or will not."""
        if lead.page and urls.covered(lead.page.document.url, self._excluded):
            return False
        if not (
            self._in_window(lead.published) if lead.published else not self._request.filter_by_published_date
        ):
            return False
        if self._request.filter_by_language and self._speaks_language(lead) is False:
            return False
        if not self._phrases:
            return True
        text = _fold(f"{lead.title}\n{lead.hit.snippet}\n{lead.words}")
        return all(phrase.search(text) for phrase in self._phrases)

    def weigh(self, lead: Lead, score: float) -> float:
        """A score with the caller's preferences in it. They scale its odds, so it stays between 0 and 1."""
        odds = 1.0
        if urls.covered(lead.hit.url, self.preferred):
            odds *= _PREFERRED_ODDS
        if self._request.topic == "finance" and urls.covered(lead.hit.url, _FINANCE_SITES):
            odds *= 2
        if self._request.language and self._speaks_language(lead) is False:
            odds /= _PREFERRED_ODDS
        return round(odds * score / (odds * score + 1 - score), 5)

    def _in_window(self, moment: datetime) -> bool:
        return (not self._since or moment >= self._since) and (not self._until or moment <= self._until)

    def _speaks_language(self, lead: Lead) -> bool | None:
        wanted, found = self._request.language, lead.language
        return wanted.partition("-")[0] == found.partition("-")[0] if wanted and found else None


def _sites(query: str, *, sign: str) -> list[urls.Domain]:
    """The domains of the query's `site:` or `-site:` terms."""
    terms = [names for its_sign, names in _SITE.findall(query) if its_sign == sign]
    return urls.domains_in(name.strip("\"'") for names in terms for name in names.split(","))


def _window(request: SearchRequest) -> tuple[datetime | None, datetime | None]:
    """Explicit dates win, since older clients send `days` unasked. Both ends count, as whole days in UTC."""
    start, end = request.start_date, request.end_date
    if not (start or end):
        days = _DAYS[request.time_range] if request.time_range else request.topic == "news" and request.days
        start = datetime.now(UTC).date() - timedelta(days) if days else None
    return (
        datetime.combine(start, time.min, UTC) if start else None,
        datetime.combine(end, time.max, UTC) if end else None,
    )


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _phrase_pattern(phrase: str) -> re.Pattern[str]:
    """The phrase's words in order, whatever punctuation is between them, and not inside longer words."""
    words = re.findall(r"[^\W_]+", _fold(phrase))
    return re.compile(_NOT_WITHIN_A_WORD + r"[\W_]{0,8}+".join(words) + _NOT_WITHIN_A_WORD)
