"""`instructions` with no LLM: the ranker says which links are promising and which pages are wanted."""

import asyncio
from collections.abc import Sequence

from lagotto.context import RequestContext
from lagotto.operations.crawl.topic import CrawlTopic, path_words, section
from lagotto.operations.crawl.topic_classifier import TopicFeatures
from lagotto.ranking import Candidate, Ranker
from lagotto.types import Document, Link, Notice

_SAMPLE = 400  # characters of a page, in each of two places
_AROUND = 150  # characters of the text around a link
_REMEMBERED_LINKS = 50_000
_NO_EVIDENCE = 0.001  # the score of an empty text; 0 would mean that the instructions rule it out


class TopicScorer:
    """Scores links and pages against a crawl's topic, through the ranker."""

    def __init__(self, topic: CrawlTopic, ranker: Ranker, context: RequestContext) -> None:
        self._topic = topic
        self._ranker = ranker
        self._context = context
        self._link_scores: dict[tuple[str, str], float] = {}
        self._choosing = asyncio.Lock()
        self.notices: list[Notice] = []

    async def score_links(self, links: Sequence[Link]) -> list[float]:
        known = self._link_scores
        if len(known) > _REMEMBERED_LINKS:
            known.clear()
        new = [link for link in links if (link.url, link.text) not in known]
        # A sitemap has too many entries to describe on the event loop.
        texts, folders = await asyncio.to_thread(_describe, new)
        text_scores = await self._score(texts)
        folder_scores = await self._score(folders)
        for index, link in enumerate(new):
            score = text_scores[index]
            if self._topic.covers(folders[index]):
                score = 1
            elif score:  # a promising section lifts a link, unless the instructions rule it out
                score = max(score, folder_scores[index] / 2)
            known[link.url, link.text] = score
        return [known[link.url, link.text] for link in links]

    async def features(self, document: Document) -> TopicFeatures:
        text, folder = document.content, section(document.url)
        if self._topic.covers(folder):
            return TopicFeatures.of([0, 1, 0, 0])
        halfway = len(text) // 2 if len(text) > 2 * _SAMPLE else 0
        name = f"{document.title} {path_words(document.url)}"
        scores = await self._score([name, folder, text[:_SAMPLE], text[halfway : halfway + _SAMPLE]])
        if not scores[0]:  # the instructions rule its name out
            return TopicFeatures.of([0, 0, 0, 0])
        return TopicFeatures.of(scores)

    async def passages(self, document: Document, query: str, count: int) -> list[str]:
        candidate = Candidate(document.title, document.content, language=document.language)
        async with self._choosing:  # all at once, they would make the ranker too busy to use its models
            ranking = await self._ranker.rank(
                query, [candidate], passages=count, effort="light", context=self._context
            )
        self.notices += ranking.warnings
        return ranking.pages[0].passages

    async def _score(self, texts: list[str]) -> list[float]:
        scores: dict[str, float] = {}
        if self._topic.text and (distinct := list(dict.fromkeys(filter(None, texts)))):
            found = await self._ranker.score(self._topic.text, distinct, self._context)
            scores = dict(zip(distinct, found, strict=True))
        return [scores.get(text, _NO_EVIDENCE) for text in texts]


def _describe(links: Sequence[Link]) -> tuple[list[str], list[str]]:
    """What each link says, and the section that it leads to."""
    texts = []
    for link in links:
        around = link.context.replace(link.text, "", 1).strip()[:_AROUND]
        texts.append(f"{link.text} {path_words(link.url)} {around}".strip())
    return texts, [section(link.url) for link in links]
