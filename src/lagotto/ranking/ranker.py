"""The one entry to ranking. Words make a shortlist, and cross-encoders rerank it: the cheaper one first."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Literal, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from lagotto.context import RequestContext
from lagotto.ranking.model_service import ModelService
from lagotto.ranking.models import (
    ENGLISH,
    MODELS,
    MULTILINGUAL,
    TINY,
    TOPICAL,
    ModelUnavailable,
    RankingModel,
    missing_runtime,
)
from lagotto.ranking.passage_ranking import Candidate, PassageRanking, Ranked, ScoreSpans
from lagotto.ranking.quotes import QuoteRanking, ScoreQuotes
from lagotto.ranking.scores import Groups, ScoredT, apply_model_scores, shortlist
from lagotto.ranking.topics import ScoreTopics, TopicScores
from lagotto.ranking.words import prose
from lagotto.runtime.health import Health
from lagotto.runtime.process import STALL_SECONDS, ChildFailed, ChildProgram
from lagotto.runtime.process_pool import ProcessPool
from lagotto.runtime.system import usable_cpus
from lagotto.settings import Settings
from lagotto.types import Notice

T = TypeVar("T")

Effort = Literal["lexical", "light", "full"]

_MOST_MODEL_THREADS = 8
_HEAVY_CHARACTERS = 1_000_000  # about a fifth of a second
_SLOWEST_CHARACTERS_A_SECOND = 100_000  # a process that reads fewer has stalled
_OVERTIME_SECONDS = 0.5  # for a lexical process that has stopped at the deadline to send what it has


class _LexicalRequest(Protocol):
    @property
    def characters(self) -> int: ...


class _Cascade(Struct, frozen=True):
    """The models that rerank one after the other, and how many texts each reads."""

    english: dict[RankingModel, int]
    other: dict[RankingModel, int]

    def stages(self, english: bool) -> dict[RankingModel, int]:
        return self.english if english else self.other


_CASCADES = {
    "light": _Cascade({TINY: 24, ENGLISH: 3}, {MULTILINGUAL: 5}),
    "full": _Cascade({TINY: 40, ENGLISH: 6}, {MULTILINGUAL: 10}),
    "quote": _Cascade({ENGLISH: 6}, {MULTILINGUAL: 5}),
}


class Ranking(Struct, frozen=True):
    """The outcome of ranking some candidates."""

    pages: list[Ranked]  # best first, every candidate once
    warnings: list[Notice]


class Ranker:
    """Ranks pages, matches topics and picks quotes, and never fails: it does with less, and says so.

    Words are matched in a pool of small processes of its own, so that no page waits to be read behind that
    work, and so that it goes on while the model process loads, stalls or is not there at all.
    """

    def __init__(self, settings: Settings) -> None:
        cpus = settings.workers or usable_cpus()
        program = ChildProgram(
            "a word-matching process", "lagotto.ranking.lexical_worker", settings.worker_max_mb
        )
        self._lexical = ProcessPool(program, max(2, cpus // 2))
        self._models = ModelService(
            min(cpus, _MOST_MODEL_THREADS), settings.model_dir, settings.ssl_cert_file
        )
        self._off = settings.rerank == "off"
        self._no_runtime = missing_runtime()
        self._has_models = not self._off and not self._no_runtime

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
            for_models = self._has_models and effort != "lexical"
            request = ScoreSpans(query, list(candidates), passages, context.deadline, for_models)
            ranking, warnings = await self._score_spans(request, context)
            if effort != "lexical":
                stages = _CASCADES[effort].stages(ranking.english)
                text_of = partial(ranking.text_of, candidates=candidates)
                warnings += await self._rerank(query, ranking.groups, text_of, stages, context)
            return Ranking(ranking.ranked_pages(candidates, passages), warnings)

    async def score(self, query: str, texts: Sequence[str], context: RequestContext) -> list[float]:
        """The chance that each short text is on the topic of an instruction, whatever the other texts are.

        A busy server waits for the model rather than do without, so that a crawl's order does not vary.
        """
        request = ScoreTopics.of(query, texts, for_models=self._has_models)
        try:
            scores = await self._match_words(request, TopicScores, context)
        except (ChildFailed, TimeoutError):
            scores = await asyncio.to_thread(request.run)
        if scores.for_model:
            with suppress(ModelUnavailable):
                best = [match.text for match in scores.for_model.values()]
                cosines = await self._models.compare(TOPICAL, scores.topic, best, context)
                for (index, match), cosine in zip(scores.for_model.items(), cosines, strict=True):
                    scores.probabilities[index] = match.probability(cosine)
        return scores.probabilities

    async def quote(
        self, query: str, passages: Sequence[str], *, max_chars: int, context: RequestContext
    ) -> str:
        """The sentences that best answer the query, word for word, or "". The passages come best first."""
        request = ScoreQuotes.of(query, passages, max_chars, for_models=self._has_models)
        try:
            ranking = await self._match_words(request, QuoteRanking, context)
        except (ChildFailed, TimeoutError):
            ranking = await asyncio.to_thread(request.run)
        stages = _CASCADES["quote"].stages(ranking.english)
        await self._rerank(query, ranking.groups, lambda quote: quote.text, stages, context)
        return ranking.best()

    def health(self) -> list[Health]:
        """Each model's state. The detail is off, absent, downloading: N%, on disk, loaded, or failed: why."""
        if self._off:
            return [Health(model.name, "off", "off") for model in MODELS]
        if reason := self._no_runtime:
            return [Health(model.name, "off", f"off: {reason.cause}", reason.fix) for model in MODELS]
        return [self._models.loader.health(model) for model in MODELS]

    async def check(self, context: RequestContext) -> list[Health]:
        """Try each model that is on disk. None is downloaded."""
        if self._off:
            return [Health("models", "off", "ranking is by words alone", "set RERANK=auto")]
        if reason := self._no_runtime:
            return [
                Health("models", "warning", f"ranking is by words alone, because {reason.cause}", reason.fix)
            ]
        return await asyncio.gather(*(self._models.check(model, context) for model in MODELS))

    async def aclose(self) -> None:
        await asyncio.gather(self._lexical.aclose(), self._models.aclose())

    async def _score_spans(
        self, request: ScoreSpans, context: RequestContext
    ) -> tuple[PassageRanking, list[Notice]]:
        """Without a process, only the beginnings of the pages are read, which the server can afford."""
        cut_short = Notice("timeout", "Only the beginning of a long page was ranked, because time ran out.")
        only_beginnings = replace(request, deadline=0)
        try:
            ranking = await self._match_words(request, PassageRanking, context)
        except TimeoutError:
            ranking = await asyncio.to_thread(only_beginnings.run)
        except ChildFailed as failure:
            ranking = await asyncio.to_thread(only_beginnings.run)
            cut_short = Notice("ranking", f"Only the beginning of a long page was ranked, because {failure}.")
        return ranking, [cut_short] if ranking.cut_short else []

    async def _match_words(self, request: _LexicalRequest, reply_type: type[T], context: RequestContext) -> T:
        """Run a request in a lexical process. Raises ChildFailed, or TimeoutError soon after the deadline."""
        characters = request.characters
        timeout = STALL_SECONDS + characters / _SLOWEST_CHARACTERS_A_SECOND
        heavy = characters > _HEAVY_CHARACTERS
        async with asyncio.timeout(context.time_left + _OVERTIME_SECONDS):
            return await self._lexical.call(request, reply_type, context, timeout=timeout, heavy=heavy)

    async def _rerank(
        self,
        query: str,
        groups: Groups[ScoredT],
        text_of: Callable[[ScoredT], str],
        stages: dict[RankingModel, int],
        context: RequestContext,
    ) -> list[Notice]:
        """Let the models correct the logits in `groups`. Returns a warning if they could not."""
        if self._off or not any(groups) or not query.strip():
            return []
        if self._no_runtime:
            return _ranked_by("words alone", self._no_runtime)
        for model in stages:
            self._models.loader.begin_loading(model)
        if self._models.is_overloaded_for(context):
            return _ranked_by("words alone", "the server is busy")
        for stage, (model, size) in enumerate(stages.items()):
            best = shortlist(groups, size)
            texts = [prose(text_of(scored)) for scored in best]
            try:
                logits = await self._models.compare(model, query, texts, context)
            except ModelUnavailable as reason:
                return _ranked_by("the small model alone" if stage else "words alone", reason)
            apply_model_scores(groups, best, logits)
        return []


def _ranked_by(means: str, reason: ModelUnavailable | str) -> list[Notice]:
    return [Notice("ranking", f"Ranked by {means}, because {reason}.")]
