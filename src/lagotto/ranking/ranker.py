"""The ranker."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from lagotto.ranking.lexical import Pool
from lagotto.ranking.passages import split
from lagotto.settings import Settings
from lagotto.types import Deadline

Effort = Literal["lexical", "light", "full"]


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


class Ranking(Struct, frozen=True):
    pages: list[Ranked]
    warnings: list[str]


class Ranker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    async def rank(
        self,
        query: str,
        candidates: Sequence[Candidate],
        *,
        passages: int,
        effort: Effort,
        deadline: Deadline,
    ) -> Ranking:
        pool = Pool(query)
        pages = [split(c.text or c.snippet) or [""] for c in candidates]
        for candidate, page in zip(candidates, pages, strict=True):
            for passage in page:
                pool.add(f"{candidate.title} {passage}")
        scores = iter(pool.scores())
        ranked = []
        for index, (candidate, page) in enumerate(zip(candidates, pages, strict=True)):
            best = sorted(((next(scores), passage) for passage in page), key=lambda pair: -pair[0])
            whole = (candidate.text or candidate.snippet).strip()
            chosen = [whole] if len(page) <= passages else [passage for _, passage in best[:passages]]
            score = best[0][0] / (1 + 0.02 * (candidate.position or 0))
            ranked.append(Ranked(index, score, [passage for passage in chosen if passage]))
        return Ranking(sorted(ranked, key=lambda page: -page.score), [])

    async def score(self, query: str, texts: Sequence[str], deadline: Deadline) -> list[float]:
        pool = Pool(query)
        for text in texts:
            pool.add(text)
        return pool.scores()

    async def quote(self, query: str, passages: Sequence[str], *, max_chars: int, deadline: Deadline) -> str:
        scores = await self.score(query, passages, deadline)
        return passages[scores.index(max(scores))][:max_chars] if any(scores) else ""

    def status(self) -> dict[str, str]:
        """Each model's state, by its name."""
        return {}

    async def aclose(self) -> None:
        pass
