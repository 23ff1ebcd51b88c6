"""The passages of all candidates, as words and then each model judge them."""

import heapq
import math
from collections.abc import Sequence
from statistics import fmean

from msgspec import Struct

from lagotto.ranking.lexical import Pool, Query
from lagotto.ranking.passages import SIZE, Page, Span
from lagotto.ranking.slices import Steps
from lagotto.types import Deadline

_READ_WHEN_LATE = 100  # spans of each page that are read even after the deadline
_KEPT = 48  # spans of each page that stay in the contest


class Candidate(Struct, frozen=True):
    title: str
    text: str  # Markdown or plain text; "" for a page that came late or could not be read
    position: int | None = None  # the engine's order, from 0
    snippet: str = ""
    language: str | None = None


class Ranked(Struct, frozen=True):
    index: int
    score: float
    passages: list[str]


class Entry(Struct, gc=False):
    """One text that competes."""

    text: str  # as a model reads it
    words: float  # its lexical strength
    handicap: float  # for its place in an order that we were given
    strength: float  # by the best judge so far, on the scale of a logit

    @property
    def standing(self) -> float:
        return self.strength - self.handicap


def probability(strength: float) -> float:
    return 1 / (1 + math.exp(-strength / 3))


def handicap(position: int | None) -> float:
    """An engine knows what no text shows, such as who links to a page, so its order is a prior."""
    return math.log1p(position or 0)


def rejudge(everyone: Sequence[Entry], shortlist: Sequence[Entry], logits: Sequence[float]) -> None:
    """Take a better judge's word for the shortlist. If the last judge was too kind to it, it was to the rest too."""
    judged = [logit + 0.15 * entry.words for entry, logit in zip(shortlist, logits, strict=True)]
    if not judged:
        return
    drop = max(0.0, fmean(entry.strength for entry in shortlist) - fmean(judged))
    for entry in everyone:
        entry.strength = min(entry.strength - drop, max(judged) - 2)
    for entry, strength in zip(shortlist, judged, strict=True):
        entry.strength = strength


class Contest:
    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self.cut_short = False
        self._candidates = candidates
        self._pages = [Page(c.text if c.text and not c.text.isspace() else c.snippet) for c in candidates]
        self._entries: list[list[tuple[Entry, Span | None]]] = []  # for each page

    @property
    def entries(self) -> list[Entry]:
        return [entry for page in self._entries for entry, _ in page]

    def judge_by_words(self, text: str, deadline: Deadline) -> Steps[None]:
        query = Query(text)
        pool = Pool(query)
        spans_by_page = []
        for candidate, page in zip(self._candidates, self._pages, strict=True):
            spans: list[Span | None] = []
            named = 3 * query.names(candidate.title)
            for span in page.spans():
                pool.add(_in_context(candidate, page, span), named + (0 if spans else 0.5))
                spans.append(span)
                if len(spans) > _READ_WHEN_LATE and not deadline.left:
                    self.cut_short = True
                    break
                yield
            if not spans:  # it competes on its title
                pool.add(_in_context(candidate, page, None), named)
                spans.append(None)
            spans_by_page.append(spans)
        strengths = iter((yield from pool.strengths()))
        for candidate, page, spans in zip(self._candidates, self._pages, spans_by_page, strict=True):
            best = heapq.nlargest(_KEPT, zip(spans, strengths, strict=False), key=lambda pair: pair[1])
            late = handicap(candidate.position)
            self._entries.append(
                [
                    (Entry(_in_context(candidate, page, span), words, late, words), span)
                    for span, words in best
                ]
            )
            yield

    def shortlist(self, size: int, *, spread: float) -> list[Entry]:
        """The strongest entries. `spread` holds back a page's later ones, to give other pages a hearing."""
        queue = [
            (entry.standing - spread * math.log1p(place), entry)
            for page in self._entries
            for place, (entry, _) in enumerate(sorted(page, key=lambda pair: -pair[0].strength))
        ]
        return [entry for _, entry in heapq.nlargest(size, queue, key=lambda pair: pair[0])]

    def result(self, passages: int) -> Steps[list[Ranked]]:
        ranked = []
        for index, (page, entries) in enumerate(zip(self._pages, self._entries, strict=True)):
            entries = sorted(entries, key=lambda pair: -pair[0].strength)
            spans = [span for _, span in entries if span]
            whole = spans and (len(spans) <= passages < _KEPT or len(page.text) <= passages * SIZE)
            chosen = [page.text.strip()] if whole else page.passages(spans, passages)
            ranked.append(Ranked(index, probability(entries[0][0].standing), chosen))
            yield
        return sorted(ranked, key=lambda page: -page.score)


def _in_context(candidate: Candidate, page: Page, span: Span | None) -> str:
    """A passage often names its subject only as "it", so the title and the section's heading go with it."""
    title = candidate.title[:200]
    if not span:
        return title
    text = page.show(span.first, span.last)
    labels = [label for label in dict.fromkeys([title, span.heading]) if label not in text[: len(label) + 7]]
    return ". ".join([*labels, text])
