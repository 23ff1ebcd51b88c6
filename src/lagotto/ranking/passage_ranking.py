"""From candidates to a field of passages, and from the judged field back to ranked pages."""

import heapq
import math
from collections.abc import Sequence

from msgspec import Struct

from lagotto.context import RequestContext
from lagotto.ranking.lexical import Bm25Corpus, QueryTerms
from lagotto.ranking.passages import SIZE, Span, SplitText
from lagotto.ranking.scores import ScoredText, probability
from lagotto.ranking.slices import Steps

_READ_WHEN_LATE = 100  # spans of each page that are read even after the deadline
_KEPT = 32  # spans of each page that stay in the contest
_NAMED, _OPENING = 3, 0.5  # strength for a title that the query names, and for a page's first passage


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


class PassageRanking:
    def __init__(self, candidates: Sequence[Candidate], passages: int) -> None:
        self.groups: list[list[ScoredText]] = []  # a group for each candidate
        self.cut_short = False
        self._candidates = candidates
        self._passages = passages
        self._pages: list[SplitText] = []
        self._spans: list[list[Span | None]] = []  # of the field's entries; None stands for a bare title

    def score_by_words(self, text: str, context: RequestContext) -> Steps[None]:
        query = QueryTerms(text)
        corpus = Bm25Corpus(query)
        read = []
        for candidate in self._candidates:
            page = SplitText(
                candidate.snippet if candidate.text.isspace() else candidate.text or candidate.snippet
            )
            self._pages.append(page)
            named = _NAMED * query.names(candidate.title)
            spans: list[Span | None] = []
            for span in page.spans():
                if len(spans) >= _READ_WHEN_LATE and not context.time_left:
                    self.cut_short = True
                    break
                corpus.add(_in_context(candidate, page, span), named + (0 if spans else _OPENING))
                spans.append(span)
                yield
            if not spans:
                corpus.add(_in_context(candidate, page, None), named)
            read.append(spans or [None])
        logits = iter((yield from corpus.logits()))
        for candidate, page, spans in zip(self._candidates, self._pages, read, strict=True):
            kept = _KEPT + 3 * self._passages
            best = heapq.nlargest(kept, zip(spans, logits, strict=False), key=lambda pair: pair[1])
            # An engine knows what no text shows, such as who links to a page, so its order is a prior.
            position_penalty = math.log1p(candidate.position or 0)
            self._spans.append([span for span, _ in best])
            self.groups.append(
                [ScoredText(_in_context(candidate, page, span), s, position_penalty) for span, s in best]
            )
            yield

    def result(self) -> Steps[list[Ranked]]:
        ranked = []
        for index, (page, spans, entries) in enumerate(
            zip(self._pages, self._spans, self.groups, strict=True)
        ):
            order = sorted(zip(entries, spans, strict=True), key=lambda pair: -pair[0].logit)
            best = [span for _, span in order if span]
            if best and (len(best) <= self._passages or len(page.text) <= self._passages * SIZE):
                passages = [page.text.strip()]
            else:
                passages = page.passages(best, self._passages)
            ranked.append(Ranked(index, probability(order[0][0].adjusted_logit), passages))
            yield
        return sorted(ranked, key=lambda page: -page.score)


def _in_context(candidate: Candidate, page: SplitText, span: Span | None) -> str:
    """A passage often calls its subject "it", so the title and the section's heading go with it."""
    title = candidate.title[:200]
    if not span:
        return title
    text = page.show(span.first, span.last)
    labels = [label for label in dict.fromkeys([title, span.heading]) if label not in text[: len(label) + 7]]
    return ". ".join([*labels, text])
