"""Scores on the scale of a cross-encoder's logit, and how a better model's scores replace earlier ones."""

import heapq
import math
from collections.abc import Sequence
from statistics import fmean
from typing import TypeVar

from msgspec import Struct

_EARLIER_WEIGHT = 0.1  # what an earlier score still counts for, once a better model has given one
_UNREAD_MARGIN = 2  # by which a text that the model did not read stays below the best that it did


class Scored(Struct, gc=False, array_like=True):
    """The score of one text that is being ranked."""

    logit: float  # from the best model that has read it, or else from its words
    position_penalty: float  # for its place in an order that we were given

    @property
    def adjusted_logit(self) -> float:
        return self.logit - self.position_penalty


ScoredT = TypeVar("ScoredT", bound=Scored)

Groups = Sequence[Sequence[ScoredT]]  # one group for each page or passage that the texts come from


def probability(logit: float) -> float:
    return 1 / (1 + math.exp(-logit / 3))


def shortlist(groups: Groups[ScoredT], size: int, *, spread: float = 2) -> list[ScoredT]:
    """The best texts. `spread` holds back a group's later ones, so that more groups get a place."""
    merits: list[tuple[float, ScoredT]] = []
    for group in groups:
        best_first = sorted(group, key=lambda text: -text.logit)
        for place, text in enumerate(best_first):
            merits.append((text.adjusted_logit - spread * math.log1p(place), text))
    return [text for _, text in heapq.nlargest(size, merits, key=lambda pair: pair[0])]


def apply_model_scores(groups: Groups[ScoredT], read: Sequence[ScoredT], logits: Sequence[float]) -> None:
    """Take a better model's logits for the texts that it has read, and move the others to match."""
    blended = [
        logit + _EARLIER_WEIGHT * (text.logit - logit) for text, logit in zip(read, logits, strict=True)
    ]
    # If the earlier scores were too high for these texts, they were too high for the rest.
    drop = max(0.0, fmean(text.logit for text in read) - fmean(blended))
    ceiling = max(blended) - _UNREAD_MARGIN
    for group in groups:
        for text in group:
            text.logit = min(text.logit - drop, ceiling)
    for text, logit in zip(read, blended, strict=True):
        text.logit = logit
