"""An answer with no LLM: the run of sentences that best supports the query."""

import math
from collections.abc import Sequence

from lagotto.ranking.lexical import Bm25Corpus, QueryTerms
from lagotto.ranking.pieces import pieces
from lagotto.ranking.scores import Groups, ScoredText, probability
from lagotto.ranking.slices import Steps

_PASSAGES, _CHARACTERS = 30, 3000  # the most that is read
_LEAST_SUPPORT = 0.25
_TRUST_IN_ORDER = 4  # the passages were ranked with their titles, which are not seen here


def runs(query: str, passages: Sequence[str], max_chars: int) -> Steps[list[list[ScoredText]]]:
    """Each passage's runs of sentences that just fit, judged by words. The passages come best first."""
    corpus = Bm25Corpus(QueryTerms(query))
    groups = []
    for passage in passages[:_PASSAGES]:
        groups.append(_runs(passage[:_CHARACTERS], max_chars))
        for run in groups[-1]:
            corpus.add(run)
            yield
    logits = iter((yield from corpus.logits()))
    return [
        [ScoredText(run, next(logits), _TRUST_IN_ORDER * math.log1p(place)) for run in group]
        for place, group in enumerate(groups)
    ]


def best_of(groups: Groups) -> str:
    supported = [e for group in groups for e in group if probability(e.logit) >= _LEAST_SUPPORT]
    return max(supported, key=lambda entry: entry.adjusted_logit).text if supported else ""


def _runs(text: str, max_chars: int) -> list[str]:
    parts = [
        piece for piece in pieces(text, longest=max(4, max_chars)) if piece.end - piece.start <= max_chars
    ]
    found, reached = [], 0
    for at, first in enumerate(parts):
        fitting = [piece for piece in parts[at:] if piece.end - first.start <= max_chars]
        ends = [piece.end for piece in fitting if piece.kind != "heading"]
        if ends and ends[-1] > reached and first.kind != "heading":
            reached = ends[-1]
            found.append(text[first.start : reached])
    return found
