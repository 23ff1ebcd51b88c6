"""Whether a list of hits is about its query at all.

An engine that suspects a program may answer with a well-formed page of hits for the query's first word,
or for nothing in it. Counting the query's words is enough to tell that from a real answer.
"""

import re
import unicodedata
from statistics import mean

from msgspec import Struct

from lagotto.sources.query import SearchQuery
from lagotto.sources.site_terms import parse_site_terms
from lagotto.types import Hit
from lagotto.writing_systems import NO_WORD_BOUNDARIES

_STEM_LENGTH = 5  # so that "tutorials" finds "tutorial"
_BEST_HITS = 3
# One character of a script without spaces, or a word long enough to mean something.
_KEYWORD = re.compile(rf"[{NO_WORD_BOUNDARIES}]|[^\W_{NO_WORD_BOUNDARIES}]{{3,}}")
# Any English page holds these. In other languages they count as keywords, which only makes us more lenient.
_STOP_WORDS = frozenset(
    """
    about and are can could did does for from has have how into not one should than that the their there this
    use was were what when where which who why will with would you your
    """.split()  # noqa: SIM905
)
_OPERATOR = re.compile(r"(?<!\S)(?:-\S+|filetype:\S+|intitle:|inurl:)")


class KeywordMatch(Struct, frozen=True):
    """How much of a query a list of hits repeats. Both figures are shares of its keywords."""

    in_any_hit: float
    in_best_hits: float  # the mean for the few hits that hold the most

    @property
    def is_on_topic(self) -> bool:
        return self.in_any_hit > 0.5


def match_keywords(query: SearchQuery, hits: list[Hit]) -> KeywordMatch:
    """`hits` must not be empty."""
    words = _OPERATOR.sub(" ", _fold(parse_site_terms(query.terms).words))
    keywords = {word[:_STEM_LENGTH] for word in _KEYWORD.findall(words) if word not in _STOP_WORDS}
    if not keywords:
        return KeywordMatch(1, 1)

    in_any_hit: set[str] = set()
    counts = []
    for hit in hits:
        text = _fold(f"{hit.title} {hit.snippet} {hit.url}")
        found = {keyword for keyword in keywords if keyword in text}
        in_any_hit |= found
        counts.append(len(found))
    best_counts = sorted(counts)[-_BEST_HITS:]
    return KeywordMatch(len(in_any_hit) / len(keywords), mean(best_counts) / len(keywords))


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
