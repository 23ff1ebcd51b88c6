"""From candidate pages to scored spans, and from those to ranked pages with their passages.

The first step reads every page whole, so a lexical process does it. It answers with places in the text, not
with text. Once the models have had their say, the server cuts the few best passages from its own copy.
"""

import heapq
import math
import time
from collections.abc import Sequence

from msgspec import Struct

from lagotto.ranking.language import is_english
from lagotto.ranking.lexical import Bm25Corpus, QueryTerms
from lagotto.ranking.passages import cut_passages, pieces_within_reach
from lagotto.ranking.pieces import Piece, run_text
from lagotto.ranking.scores import Scored, probability, shortlist
from lagotto.ranking.spans import SIZE, Span, SpanSplitter

_READ_WHEN_LATE = 100  # spans of each page that are read even after the deadline
_KEPT = 32  # spans of each page that the models may get to see, beside three for each passage asked for
_TITLE_BONUS = 3  # for a title that the query names in full
_OPENING_BONUS = 0.5  # for a page's first span


class Candidate(Struct, frozen=True):
    """A page to be ranked."""

    title: str
    text: str  # Markdown or plain text; "" for a page that came late or could not be read
    position: int | None = None  # the engine's order, from 0
    snippet: str = ""
    language: str | None = None

    @property
    def text_or_snippet(self) -> str:
        return self.text if self.text and not self.text.isspace() else self.snippet


class Ranked(Struct, frozen=True):
    """A candidate's score, and its best passages."""

    index: int  # among the candidates
    score: float
    passages: list[str]


class ScoredSpan(Scored):
    """A span of a candidate, with its score."""

    candidate: int
    span: Span | None  # None stands for the bare title of a page with no text


class PassageRanking(Struct):
    """The best spans of each candidate, whose scores the models may still change."""

    groups: list[list[ScoredSpan]] = []
    pieces: list[dict[int, Piece]] = []  # of each candidate, in and around those spans
    cut_short: bool = False  # whether the deadline left a part of some page unread
    english: bool = True  # whether the English models suit it

    def text_of(self, scored: ScoredSpan, candidates: Sequence[Candidate]) -> str:
        """A span as a model is to read it."""
        return _with_context(candidates[scored.candidate], self.pieces[scored.candidate], scored.span)

    def ranked_pages(self, candidates: Sequence[Candidate], passage_count: int) -> list[Ranked]:
        pages = []
        for index, candidate in enumerate(candidates):
            best_first = sorted(self.groups[index], key=lambda scored: -scored.logit)
            spans = [scored.span for scored in best_first if scored.span]
            text = candidate.text_or_snippet
            is_short = len(spans) <= passage_count or len(text) <= passage_count * SIZE
            if spans and is_short:
                passages = [text.strip()]
            else:
                passages = cut_passages(text, self.pieces[index], spans, passage_count)
            pages.append(Ranked(index, probability(best_first[0].adjusted_logit), passages))
        return sorted(pages, key=lambda page: -page.score)


class ScoreSpans(Struct, tag=True):
    """A request to score every span of the candidates by its words."""

    query: str
    candidates: list[Candidate]
    passage_count: int
    deadline: float  # on the monotonic clock, which all processes share
    for_models: bool  # whether models will follow, which need to know the language

    @property
    def characters(self) -> int:
        return sum(len(candidate.text) for candidate in self.candidates)

    def run(self) -> PassageRanking:
        ranking = PassageRanking()
        query = QueryTerms(self.query)
        corpus = Bm25Corpus(query)
        pages = [self._add_page(candidate, query, corpus) for candidate in self.candidates]
        logits = iter(corpus.logits())
        for index, page in enumerate(pages):
            # An engine knows what no text shows, such as who links to a page, so its order is a prior.
            penalty = math.log1p(self.candidates[index].position or 0)
            scored = [ScoredSpan(next(logits), penalty, index, span) for span in page.spans]
            best = heapq.nlargest(_KEPT + 3 * self.passage_count, scored, key=lambda each: each.logit)
            ranking.groups.append(best)
            ranking.pieces.append(pieces_within_reach(page.pieces, [each.span for each in best if each.span]))
            ranking.cut_short |= page.cut_short
        if self.for_models:
            samples = [
                ranking.text_of(each, self.candidates) for each in shortlist(ranking.groups, 6, spread=0)
            ]
            declared = [candidate.language for candidate in self.candidates]
            ranking.english = is_english(self.query, samples, declared)
        return ranking

    def _add_page(self, candidate: Candidate, query: QueryTerms, corpus: Bm25Corpus) -> "_SplitPage":
        splitter = SpanSplitter(candidate.text_or_snippet)
        page = _SplitPage(splitter.pieces)
        title_bonus = _TITLE_BONUS * query.share_of_title(candidate.title)
        for span in splitter.spans():
            if len(page.spans) >= _READ_WHEN_LATE and time.monotonic() >= self.deadline:
                page.cut_short = True
                break
            bonus = title_bonus if page.spans else title_bonus + _OPENING_BONUS
            corpus.add(_with_context(candidate, page.pieces, span), bonus)
            page.spans.append(span)
        if not page.spans:
            corpus.add(_with_context(candidate, page.pieces, None), title_bonus)
            page.spans.append(None)
        return page


class _SplitPage(Struct):
    pieces: list[Piece]
    spans: list[Span | None] = []
    cut_short: bool = False


def _with_context(candidate: Candidate, pieces: list[Piece] | dict[int, Piece], span: Span | None) -> str:
    """A passage often calls its subject "it", so the title and the section's heading go with it."""
    title = candidate.title[:200]
    if not span:
        return title
    text = run_text(candidate.text_or_snippet, pieces[span.first], pieces[span.last])
    parts = []
    for label in dict.fromkeys([title, span.heading]):
        opens_the_text = label in text[: len(label) + len("###### ")]
        if not opens_the_text:
            parts.append(label)
    return ". ".join([*parts, text])
