"""`instructions` with no LLM: the ranker says which links are promising and which pages are wanted."""

import re
from collections.abc import Sequence
from typing import Self
from urllib.parse import unquote

from lagotto import urls
from lagotto.ranking import Candidate, Ranker
from lagotto.schema.crawl import MapRequest
from lagotto.types import Deadline, Document, Link


class Steering:
    def __init__(self, ranker: Ranker, topic: str, deadline: Deadline) -> None:
        self._ranker = ranker
        self._topic = topic
        self._deadline = deadline
        self.warnings: list[str] = []

    @classmethod
    def of(cls, request: MapRequest, ranker: Ranker, deadline: Deadline) -> Self | None:
        topic = " ".join([request.instructions or "", *request.categories]).strip()
        return cls(ranker, topic, deadline) if topic else None

    async def score_links(self, links: Sequence[Link]) -> list[float]:
        texts = [f"{link.text} {_path_words(link.url)} {link.context}" for link in links]
        return await self._ranker.score(self._topic, texts, self._deadline)

    async def wants(self, document: Document) -> bool:
        text = f"{document.title} {_path_words(document.url)} {document.content[:500]}"
        return (await self._ranker.score(self._topic, [text], self._deadline))[0] >= 0.5

    async def passages(self, document: Document, count: int) -> list[str]:
        candidate = Candidate(document.title, document.content, language=document.language)
        ranking = await self._ranker.rank(
            self._topic, [candidate], passages=count, effort="light", deadline=self._deadline
        )
        self.warnings += ranking.warnings
        return ranking.pages[0].passages


def _path_words(url: str) -> str:
    return re.sub(r"[\W_]+", " ", unquote(urls.split(url).path))
