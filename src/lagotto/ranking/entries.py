"""Texts that compete, and how each judge's verdict moves them. Strengths are on the scale of a logit."""

import heapq
import math
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

_EARLIER = 0.1  # the say that a judge keeps after a better one has spoken


class Entry(Struct, gc=False):
    text: str  # as a judge reads it
    strength: float  # by the best judge so far
    handicap: float  # for its place in an order that we were given

    @property
    def standing(self) -> float:
        return self.strength - self.handicap


Field = Sequence[Sequence[Entry]]  # grouped by where they come from


def probability(strength: float) -> float:
    return 1 / (1 + math.exp(-strength / 3))


def shortlist(field: Field, size: int, *, spread: float = 2) -> list[Entry]:
    """The entries that stand best. `spread` holds back a group's later ones, so that others are heard."""
    queue = [
        (entry.standing - spread * math.log1p(place), entry)
        for group in field
        for place, entry in enumerate(sorted(group, key=lambda entry: -entry.strength))
    ]
    return [entry for _, entry in heapq.nlargest(size, queue, key=lambda pair: pair[0])]


def rejudge(field: Field, heard: Sequence[Entry], logits: Sequence[float]) -> None:
    """Take a better judge's word for the entries that it heard."""
    verdicts = [
        logit + _EARLIER * (entry.strength - logit) for entry, logit in zip(heard, logits, strict=True)
    ]
    # If the last judge was too kind to these, it was too kind to the rest; and none of those may win unheard.
    drop = max(0.0, fmean(entry.strength for entry in heard) - fmean(verdicts))
    ceiling = max(verdicts) - 2
    for group in field:
        for entry in group:
            entry.strength = min(entry.strength - drop, ceiling)
    for entry, verdict in zip(heard, verdicts, strict=True):
        entry.strength = verdict
