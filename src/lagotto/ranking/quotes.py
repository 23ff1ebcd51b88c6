"""An answer with no LLM: the run of sentences that best supports the query."""

import math
from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from lagotto.ranking.language import is_english
from lagotto.ranking.lexical import Bm25Corpus, QueryTerms
from lagotto.ranking.pieces import pieces
from lagotto.ranking.scores import Scored, probability, shortlist

_MOST_PASSAGES, _MOST_CHARACTERS = 30, 3000  # that are read
_LEAST_SUPPORT = 0.25
_TRUST_IN_ORDER = 4  # the passages were ranked with their titles, which are not seen here


class ScoredQuote(Scored):
    """A run of sentences, with its score."""

    text: str


class QuoteRanking(Struct):
    """The possible quotes of each passage, whose scores the models may still change."""

    groups: list[list[ScoredQuote]] = []
    english: bool = True  # whether the English models suit it

    def best(self) -> str:
        """The best quote, or "" if none supports the query."""
        quotes = [quote for group in self.groups for quote in group]
        supported = [quote for quote in quotes if probability(quote.logit) >= _LEAST_SUPPORT]
        if not supported:
            return ""
        return max(supported, key=lambda quote: quote.adjusted_logit).text


class ScoreQuotes(Struct, tag=True):
    """A request to find the possible quotes of some passages, and to score them by their words."""

    query: str
    passages: list[str]  # best first
    max_chars: int
    for_models: bool  # whether models will follow, which need to know the language

    @classmethod
    def of(cls, query: str, passages: Sequence[str], max_chars: int, *, for_models: bool) -> Self:
        beginnings = [passage[:_MOST_CHARACTERS] for passage in passages[:_MOST_PASSAGES]]
        return cls(query, beginnings, max_chars, for_models)

    @property
    def characters(self) -> int:
        return sum(map(len, self.passages))

    def run(self) -> QuoteRanking:
        corpus = Bm25Corpus(QueryTerms(self.query))
        runs_by_passage = [_sentence_runs(passage, self.max_chars) for passage in self.passages]
        for runs in runs_by_passage:
            for run in runs:
                corpus.add(run)
        logits = iter(corpus.logits())
        ranking = QuoteRanking()
        for place, runs in enumerate(runs_by_passage):
            penalty = _TRUST_IN_ORDER * math.log1p(place)
            ranking.groups.append([ScoredQuote(next(logits), penalty, run) for run in runs])
        if self.for_models:
            samples = [quote.text for quote in shortlist(ranking.groups, 6, spread=0)]
            ranking.english = is_english(self.query, samples)
        return ranking


def _sentence_runs(text: str, max_chars: int) -> list[str]:
    """The longest run that fits from each piece on, unless an earlier run holds it. No heading ends one."""
    parts = []
    for piece in pieces(text, longest=max(4, max_chars)):
        if piece.kind != "heading" and piece.end - piece.start <= max_chars:
            parts.append(piece)
    runs, reached = [], 0
    for index, first in enumerate(parts):
        end = max(piece.end for piece in parts[index:] if piece.end - first.start <= max_chars)
        if end > reached:
            reached = end
            runs.append(text[first.start : end])
    return runs
