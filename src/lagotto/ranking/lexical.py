"""How well texts match a query's words: BM25 over one pool of passages, and a few signs beside it.

A match is given as a *strength*, on the scale of the models' logits, so that it can stand in for one.
"""

import math
import re
from collections import Counter
from itertools import pairwise

from msgspec import Struct

from lagotto.ranking.slices import Steps
from lagotto.ranking.words import Term, fold, prose, terms

_K1, _B = 0.9, 0.75
_SURE = 2  # the strength of a text that plainly matches

Counts = dict[Term, int]


class QueryTerms:
    def __init__(self, text: str) -> None:
        self.terms = terms(text)
        self._weight = sum(term.weight for term in self.terms) or 1

    def count(self, folded: str) -> Counts:
        """Looking for a few terms is many times faster than splitting a page into words."""
        return {
            term: n
            for term in self.terms
            if term.letters in folded and (n := len(re.findall(term.pattern, folded)))
        }

    def coverage(self, counts: Counts) -> float:
        """The share of the query that a text holds. No other text has a say in it."""
        return sum(term.weight for term in counts) / self._weight

    def phrasing(self, folded: str, counts: Counts) -> float:
        """The share of the query's neighbouring words that are neighbours in the text."""
        pairs = list(pairwise(term for term in self.terms if term.weight == 1))
        near = sum(_follows(b.letters, a.letters, folded) for a, b in pairs if a in counts and b in counts)
        return near / (len(pairs) or 1)

    def names(self, title: str) -> float:
        """The share of a title that the query holds: high for the page about the very thing."""
        asked = {term.letters for term in self.terms}
        named = terms(title[:200])
        return sum(t.weight for t in named if t.letters in asked) / (sum(t.weight for t in named) or 1)


def _follows(second: str, first: str, folded: str) -> bool:
    return any(second in after[:16] for after in folded.split(first, 8)[1:])


class _TermCounts(Struct, gc=False):
    counts: Counts
    length: int
    bonus: float


class Bm25Corpus:
    """Passages of all pages together, so that a term's rarity means the same on each."""

    def __init__(self, query: QueryTerms) -> None:
        self._query = query
        self._entries: list[_TermCounts] = []
        self._holders: Counter[Term] = Counter()
        self._length = 0

    def add(self, text: str, bonus: float = 0) -> None:
        folded = fold(prose(text))
        counts = self._query.count(folded)
        phrasing = self._query.phrasing(folded, counts) if len(counts) > 1 else 0
        self._entries.append(_TermCounts(counts, len(folded), bonus + 2.5 * phrasing))
        self._holders.update(counts.keys())
        self._length += len(folded)

    def logits(self) -> Steps[list[float]]:
        size = len(self._entries)
        rarity = {t: t.weight * math.log(1 + (size - n + 0.5) / (n + 0.5)) for t, n in self._holders.items()}
        scores, best, best_coverage = [], 1e-9, 0.0
        for entry in self._entries:
            damping = _K1 * (1 - _B + _B * entry.length * size / (self._length or 1))
            scores.append(sum(rarity[term] * n / (n + damping) for term, n in entry.counts.items()))
            if scores[-1] > best:
                best, best_coverage = scores[-1], self._query.coverage(entry.counts)
            yield
        # BM25 only compares. So that the best of a bad lot stays weak, its coverage sets the scale.
        logits = []
        for entry, score in zip(self._entries, scores, strict=True):
            relative = score / best * math.sqrt(best_coverage)
            logit = 8 * relative + 4 * self._query.coverage(entry.counts) + entry.bonus - 8
            # Between texts that all hold the query, words say little: the engine's order should decide.
            logits.append(min(logit, _SURE + (logit - _SURE) / 4))
            yield
        return logits
