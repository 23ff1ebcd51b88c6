"""Texts that compete, and how each judge's verdict moves them. Strengths are on the scale of a logit."""

import heapq
import math
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

_EARLIER = 0.1  # the say that a judge keeps after a better one has spoken


class ScoredText(Struct, gc=False):
    text: str  # as a judge reads it
    logit: float  # by the best judge so far
    position_penalty: float  # for its place in an order that we were given

    @property
    def adjusted_logit(self) -> float:
        return self.logit - self.position_penalty


Groups = Sequence[Sequence[ScoredText]]  # grouped by where they come from


def probability(logit: float) -> float:
    return 1 / (1 + math.exp(-logit / 3))


def shortlist(groups: Groups, size: int, *, spread: float = 2) -> list[ScoredText]:
    """The entries that stand best. `spread` holds back a group's later ones, so that others are heard."""
    queue = [
        (entry.adjusted_logit - spread * math.log1p(place), entry)
        for group in groups
        for place, entry in enumerate(sorted(group, key=lambda entry: -entry.logit))
    ]
    return [entry for _, entry in heapq.nlargest(size, queue, key=lambda pair: pair[0])]


def apply_model_scores(groups: Groups, chosen: Sequence[ScoredText], logits: Sequence[float]) -> None:
    """Take a better judge's word for the entries that it heard."""
    blended = [logit + _EARLIER * (entry.logit - logit) for entry, logit in zip(chosen, logits, strict=True)]
    # If the last judge was too kind to these, it was too kind to the rest; and none of those may win unheard.
    drop = max(0.0, fmean(entry.logit for entry in chosen) - fmean(blended))
    ceiling = max(blended) - 2
    for group in groups:
        for entry in group:
            entry.logit = min(entry.logit - drop, ceiling)
    for entry, new_logit in zip(chosen, blended, strict=True):
        entry.logit = new_logit
