"""How well texts match a query's words: BM25 over one corpus of passages, and a few signals beside it.

A match is given on the scale of the models' logits, so that it can stand in for one.
"""

import math
import re
from collections import Counter
from itertools import pairwise

from msgspec import Struct

from lagotto.ranking.words import Term, fold, prose, terms

_K1, _B = 0.9, 0.75  # BM25's own parameters
_PLAIN_MATCH = 2  # the logit of a text that plainly matches
_PHRASE_BONUS = 2.5  # for a text that has all the query's words side by side

Counts = dict[Term, int]


class QueryTerms:
    """The terms of a query, and the ways in which a text may hold them."""

    def __init__(self, text: str) -> None:
        self.terms = terms(text)
        self._total_weight = sum(term.weight for term in self.terms) or 1
        self._neighbours = list(pairwise(term for term in self.terms if term.weight == 1))

    def count(self, folded: str) -> Counts:
        """Looking for a few terms is many times faster than splitting a page into words."""
        counts = {}
        for term in self.terms:
            if term.letters in folded and (found := re.findall(term.pattern, folded)):
                counts[term] = len(found)
        return counts

    def coverage(self, counts: Counts) -> float:
        """The share of the query that a text holds, whatever the other texts hold."""
        return sum(term.weight for term in counts) / self._total_weight

    def proximity(self, folded: str, counts: Counts) -> float:
        """The share of the query's neighbouring words that are neighbours in the text."""
        if len(counts) < 2 or not self._neighbours:
            return 0
        near = 0
        for first, second in self._neighbours:
            if first in counts and second in counts:
                near += _follows(second.letters, first.letters, folded)
        return near / len(self._neighbours)

    def share_of_title(self, title: str) -> float:
        """The share of a title that the query holds: high for the page about the very thing."""
        asked = {term.letters for term in self.terms}
        title_terms = terms(title[:200])
        held = sum(term.weight for term in title_terms if term.letters in asked)
        return held / (sum(term.weight for term in title_terms) or 1)


def _follows(second: str, first: str, folded: str) -> bool:
    """Whether `second` comes within a word or two after one of the first few places of `first`."""
    return any(second in after[:16] for after in folded.split(first, 8)[1:])


class _CountedText(Struct, gc=False):
    counts: Counts
    length: int
    bonus: float


class Bm25Corpus:
    """The passages of all pages together, so that a term's rarity means the same on each."""

    def __init__(self, query: QueryTerms) -> None:
        self._query = query
        self._texts: list[_CountedText] = []
        self._document_frequency: Counter[Term] = Counter()
        self._total_length = 0

    def add(self, text: str, bonus: float = 0) -> None:
        folded = fold(prose(text))
        counts = self._query.count(folded)
        bonus += _PHRASE_BONUS * self._query.proximity(folded, counts)
        self._texts.append(_CountedText(counts, len(folded), bonus))
        self._document_frequency.update(counts.keys())
        self._total_length += len(folded)

    def logits(self) -> list[float]:
        """One for each text, in the order in which they were added."""
        scores = self._bm25_scores()
        # BM25 only compares. So that the best of a bad lot stays weak, its coverage sets the scale.
        best, best_coverage = 1e-9, 0.0
        for text, score in zip(self._texts, scores, strict=True):
            if score > best:
                best, best_coverage = score, self._query.coverage(text.counts)
        logits = []
        for text, score in zip(self._texts, scores, strict=True):
            relative = score / best * math.sqrt(best_coverage)
            logit = 8 * relative + 4 * self._query.coverage(text.counts) + text.bonus - 8
            # Between texts that all hold the query, words say little: the engine's order should decide.
            logits.append(min(logit, _PLAIN_MATCH + (logit - _PLAIN_MATCH) / 4))
        return logits

    def _bm25_scores(self) -> list[float]:
        size = len(self._texts)
        rarity = {}
        for term, holders in self._document_frequency.items():
            rarity[term] = term.weight * math.log(1 + (size - holders + 0.5) / (holders + 0.5))
        scores = []
        for text in self._texts:
            damping = _K1 * (1 - _B + _B * text.length * size / (self._total_length or 1))
            scores.append(
                sum(rarity[term] * count / (count + damping) for term, count in text.counts.items())
            )
        return scores
