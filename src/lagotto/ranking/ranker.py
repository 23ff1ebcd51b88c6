"""Words make a shortlist, and cross-encoders judge it: the cheaper one first."""

import asyncio
import contextlib
import heapq
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from lagotto.context import RequestContext
from lagotto.ranking import quotes
from lagotto.ranking.language import is_english
from lagotto.ranking.model_service import ModelService
from lagotto.ranking.models import ENGLISH, MODELS, MULTILINGUAL, TINY, TOPICAL, RankingModel
from lagotto.ranking.passage_ranking import Candidate, PassageRanking, Ranked
from lagotto.ranking.scores import Groups, apply_model_scores, shortlist
from lagotto.ranking.slices import Slicer
from lagotto.ranking.topics import Topics
from lagotto.ranking.words import prose
from lagotto.ranking.worker import ModelUnavailable
from lagotto.runtime.health import Health
from lagotto.runtime.system import usable_cpus
from lagotto.types import Notice

if TYPE_CHECKING:  # the ranking process imports this package, and starts faster without pydantic
    from lagotto.settings import Settings

Effort = Literal["lexical", "light", "full"]

_MOST_SCORED = 1000  # texts of one call that the topical model reads
_CUT_SHORT = Notice("timeout", "Only the beginning of a long page was ranked, because time ran out.")


class _Cascade(Struct, frozen=True):
    """How many texts each model reads, in turn."""

    english: dict[RankingModel, int]
    other: dict[RankingModel, int]


_CASCADES = {
    "light": _Cascade({TINY: 24, ENGLISH: 3}, {MULTILINGUAL: 5}),
    "full": _Cascade({TINY: 40, ENGLISH: 6}, {MULTILINGUAL: 10}),
    "quote": _Cascade({ENGLISH: 6}, {MULTILINGUAL: 5}),
}


class Ranking(Struct, frozen=True):
    pages: list[Ranked]  # best first, every candidate once
    warnings: list[Notice]


class Ranker:
    def __init__(self, settings: "Settings") -> None:
        self._off = settings.rerank == "off"
        self._slicer = Slicer()
        threads = min(settings.workers or usable_cpus(), 8)
        self._models = ModelService(threads, settings.model_dir, settings.ssl_cert_file)

    async def rank(
        self,
        query: str,
        candidates: Sequence[Candidate],
        *,
        passages: int,
        effort: Effort,
        context: RequestContext,
    ) -> Ranking:
        """Order the candidates, each with its best passages. A page with no more comes back whole."""
        with context.timed("rank"):
            ranking = PassageRanking(candidates, passages)
            await self._slicer.run(ranking.score_by_words(query, context), context)
            warnings = [_CUT_SHORT] if ranking.cut_short else []
            if effort != "lexical":
                languages = [candidate.language for candidate in candidates]
                warnings += await self._rerank(query, ranking.groups, languages, _CASCADES[effort], context)
            return Ranking(await self._slicer.run(ranking.result(), context), warnings)

    async def score(self, query: str, texts: Sequence[str], context: RequestContext) -> list[float]:
        """The chance that each short text is on the topic of an instruction, whatever the other texts are.

        A busy server waits for the model rather than do without, so that a crawl's order does not vary.
        """
        topics = Topics(query)
        matches = await self._slicer.run(topics.match(texts), context)
        if matches and topics.wanted and not self._off and is_english(topics.wanted, []):
            chosen = heapq.nlargest(_MOST_SCORED, matches, key=lambda match: match.share)
            with contextlib.suppress(ModelUnavailable):
                cosines = await self._compare(TOPICAL, topics.wanted, [m.text for m in chosen], context)
                for match, cosine in zip(chosen, cosines, strict=True):
                    match.cosine = cosine
        return [match.probability for match in matches]

    async def quote(
        self, query: str, passages: Sequence[str], *, max_chars: int, context: RequestContext
    ) -> str:
        """The sentences that best answer the query, word for word, or "". The passages come best first."""
        groups = await self._slicer.run(quotes.runs(query, passages, max_chars), context)
        await self._rerank(query, groups, [], _CASCADES["quote"], context)
        return quotes.best_of(groups)

    def status(self) -> dict[str, str]:
        """Each model's state: off, absent, downloading: N%, on disk, loaded, or failed: the reason."""
        return {model.name: "off" if self._off else self._models.state(model) for model in MODELS}

    async def check(self, context: RequestContext) -> list[Health]:
        """Try each model that is on disk. None is downloaded."""
        if self._off:
            return [Health("models", "off", "ranking is by words alone", "set RERANK=auto")]
        return await asyncio.gather(*(self._models.check(model, context) for model in MODELS))

    async def aclose(self) -> None:
        await self._models.aclose()

    async def _rerank(
        self,
        query: str,
        groups: Groups,
        languages: list[str | None],
        cascade: _Cascade,
        context: RequestContext,
    ) -> list[Notice]:
        """Let the models correct the field's strengths. Returns a warning if they could not."""
        if self._off or not any(groups) or not query.strip():
            return []
        best = [entry.text for entry in shortlist(groups, 6, spread=0)]
        sizes = cascade.english if is_english(query, best, languages) else cascade.other
        ranked_by = "words alone"
        try:
            self._models.prepare(*sizes)
            if self._models.is_overloaded_for(context):
                raise ModelUnavailable("the server is busy")
            for model, size in sizes.items():
                chosen = shortlist(groups, size)
                texts = [prose(entry.text) for entry in chosen]
                apply_model_scores(groups, chosen, await self._compare(model, query, texts, context))
                ranked_by = "the small model alone"
        except ModelUnavailable as reason:
            return [Notice("ranking", f"Ranked by {ranked_by}, because {reason}.")]
        return []

    async def _compare(
        self, model: RankingModel, query: str, texts: list[str], context: RequestContext
    ) -> list[float]:
        try:
            async with asyncio.timeout(context.time_left):
                return await self._models.compare(model, query[:300], texts, context)
        except TimeoutError:
            raise ModelUnavailable("time ran out") from None
