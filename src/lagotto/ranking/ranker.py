"""Words make a shortlist, and cross-encoders judge it: the cheaper one first."""

import asyncio
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from lagotto.metrics import timed
from lagotto.ranking.contest import Candidate, Contest, Entry, Ranked, rejudge
from lagotto.ranking.language import is_english
from lagotto.ranking.lexical import Pool, Query
from lagotto.ranking.models import ENGLISH, MODELS, MULTILINGUAL, TINY, Model
from lagotto.ranking.neural import Neural
from lagotto.ranking.slices import Slicer
from lagotto.ranking.words import prose
from lagotto.ranking.worker import NoModel
from lagotto.types import Deadline

if TYPE_CHECKING:  # the ranking process imports this package, and starts faster without pydantic
    from lagotto.settings import Settings

Effort = Literal["lexical", "light", "full"]

# How many passages each model reads.
_ROUNDS: dict[tuple[Effort, bool], dict[Model, int]] = {
    ("light", True): {TINY: 24, ENGLISH: 3},
    ("full", True): {TINY: 40, ENGLISH: 6},
    ("light", False): {MULTILINGUAL: 5},
    ("full", False): {MULTILINGUAL: 10},
}
SPREAD = [2, 1]


class Ranking(Struct, frozen=True):
    pages: list[Ranked]  # best first, every candidate once
    warnings: list[str]


class Ranker:
    def __init__(self, settings: "Settings") -> None:
        self._off = settings.rerank == "off"
        self._slicer = Slicer()
        threads = min(settings.workers or os.cpu_count() or 1, 8)
        self._neural = Neural(threads, settings.model_dir, settings.ssl_cert_file)

    async def rank(
        self,
        query: str,
        candidates: Sequence[Candidate],
        *,
        passages: int,
        effort: Effort,
        deadline: Deadline,
    ) -> Ranking:
        """Order the candidates, each with its best passages. A page that short comes back whole."""
        with timed("rank"):
            warnings = []
            contest = Contest(candidates)
            await self._slicer.run(contest.judge_by_words(query, deadline))
            if contest.cut_short:
                warnings.append("Only the beginning of a long page was ranked, because time ran out.")
            if candidates and effort != "lexical" and not self._off:
                best = [entry.text for entry in contest.shortlist(6, spread=0)]
                rounds = _ROUNDS[effort, is_english(query, best, [c.language for c in candidates])]
                judges = "words alone"
                try:
                    self._neural.prepare(*rounds)
                    if self._neural.overloaded:
                        raise NoModel("the server is busy")
                    for model, size in rounds.items():
                        shortlist = contest.shortlist(size, spread=SPREAD[model is not TINY])
                        logits = await self._logits(model, query, [e.text for e in shortlist], deadline)
                        rejudge(contest.entries, shortlist, logits)
                        judges = "the small model alone"
                except NoModel as reason:
                    warnings.append(f"Ranked by {judges}, because {reason}.")
            return Ranking(await self._slicer.run(contest.result(passages)), warnings)

    async def score(self, query: str, texts: Sequence[str], deadline: Deadline) -> list[float]:
        q = Query(query)
        from lagotto.ranking.words import fold

        return [q.coverage(q.count(fold(t))) for t in texts]

    async def quote(self, query: str, passages: Sequence[str], *, max_chars: int, deadline: Deadline) -> str:
        scores = await self.score(query, passages, deadline)
        return passages[scores.index(max(scores))][:max_chars] if any(scores) else ""

    def status(self) -> dict[str, str]:
        """Each model's state: off, absent, downloading: N%, on disk, loaded, or failed: the reason."""
        return {model.name: "off" if self._off else self._neural.state(model) for model in MODELS}

    async def aclose(self) -> None:
        await self._neural.aclose()

    async def _logits(self, model: Model, query: str, texts: list[str], deadline: Deadline) -> list[float]:
        try:
            async with asyncio.timeout(deadline.left):
                return await self._neural.logits(model, query[:300], [prose(text) for text in texts])
        except TimeoutError:
            raise NoModel("time ran out") from None
