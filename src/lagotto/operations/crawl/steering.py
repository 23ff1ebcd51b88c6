"""`instructions` with no LLM: the ranker says which links are promising and which pages are wanted."""

import asyncio
import math
import re
from collections.abc import Sequence
from typing import Self
from urllib.parse import unquote

from lagotto import urls
from lagotto.operations.crawl import categories
from lagotto.ranking import Candidate, Ranker
from lagotto.ranking.topics import Topics
from lagotto.schema.crawl import MapRequest
from lagotto.types import Deadline, Document, Link

_SAMPLE = 400  # characters
_CONTEXT = 150
_REMEMBERED_LINKS = 50_000
_NO_SIGN = 0.001  # the score of an empty text; 0 would mean that the instructions rule it out


class Steering:
    def __init__(self, ranker: Ranker, topic: str, section_words: set[str], deadline: Deadline) -> None:
        self._ranker = ranker
        self._topic = topic
        self._section_words = section_words
        self._deadline = deadline
        self._link_scores: dict[tuple[str, str], float] = {}
        self._choosing = asyncio.Lock()
        self.warnings: list[str] = []

    @classmethod
    def of(cls, request: MapRequest, start: Document, ranker: Ranker, deadline: Deadline) -> Self | None:
        """None if the request wants any page, as "get everything" does."""
        if request.instructions and names_a_topic(request.instructions):
            return cls(ranker, request.instructions, set(), deadline)
        named = request.categories
        if categories.mentions_documentation(request.instructions or ""):
            named = [*named, categories.DOCUMENTATION]
        words, site = categories.path_words(named), urls.split(start.url).site
        if "documentation" in words:
            sections = {
                _section(link.url) for link in start.links if urls.split(link.url).site.endswith(site)
            }
            if not any(map(categories.mentions_documentation, sections)):
                return None  # a site with no section for its documentation is documentation all over
        return cls(ranker, ", ".join(filter(names_a_topic, named)), words, deadline) if named else None

    async def score_links(self, links: Sequence[Link]) -> list[float]:
        known = self._link_scores
        if len(known) > _REMEMBERED_LINKS:
            known.clear()
        new = [link for link in links if (link.url, link.text) not in known]
        scores = await self._score([*map(_describe, new), *(_section(link.url) for link in new)])
        for link, own, section in zip(new, scores, scores[len(new) :], strict=False):
            score = 1 if self._in_category(link.url) else own and max(own, section / 2)
            known[link.url, link.text] = score
        return [known[link.url, link.text] for link in links]

    async def wants(self, document: Document) -> bool:
        """Whether the page is about the topic, which a mention somewhere in it does not show."""
        if self._in_category(document.url):
            return True
        text = document.content
        halfway = len(text) // 2 if len(text) > 2 * _SAMPLE else 0
        name, section, opening, middle = await self._score(
            [
                f"{document.title} {_path_words(document.url)}",
                _section(document.url),
                text[:_SAMPLE],
                text[halfway : halfway + _SAMPLE],
            ]
        )
        shunned = name == 0
        # Two signs must agree, or one must be beyond doubt.
        agree = math.sqrt(name * opening) >= 0.3 or min(opening, middle) >= 0.7
        return not shunned and (agree or name >= 0.97 or section >= 0.9)

    async def passages(self, document: Document, query: str, count: int) -> list[str]:
        candidate = Candidate(document.title, document.content, language=document.language)
        async with self._choosing:  # all at once, they would make the ranker too busy to use its models
            ranking = await self._ranker.rank(
                query, [candidate], passages=count, effort="light", deadline=self._deadline
            )
        self.warnings += ranking.warnings
        return ranking.pages[0].passages

    def _in_category(self, url: str) -> bool:
        return bool(self._section_words) and categories.shows(self._section_words, _section(url))

    async def _score(self, texts: list[str]) -> list[float]:
        scores: dict[str, float] = {}
        if self._topic and (distinct := list(dict.fromkeys(filter(None, texts)))):
            found = await self._ranker.score(self._topic, distinct, self._deadline)
            scores = dict(zip(distinct, found, strict=True))
        return [scores.get(text, _NO_SIGN) for text in texts]


def _describe(link: Link) -> str:
    around = link.context.replace(link.text, "", 1).strip()[:_CONTEXT]
    return f"{link.text} {_path_words(link.url)} {around}".strip()


def _path_words(url: str) -> str:
    parts = urls.split(url)
    return _words(re.sub(r"\.\w{2,5}$", "", parts.path) + parts.fragment)


def _section(url: str) -> str:
    """The part of its site that a page is in: `blog` for /blog/my-trip and for blog.example.com/my-trip."""
    parts = urls.split(url)
    subdomains = [label for label in parts.host.split(".")[:-2] if label != "www" and not label.isdigit()]
    *folders, name = (parts.path + parts.fragment).split("/")
    return _words(" ".join(subdomains + folders)) or _words(name.partition(".")[0])


def _words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", unquote(text)).strip()[:200]


def names_a_topic(instructions: str) -> bool:
    sentence = f"{instructions[:300]} please"
    return Topics(sentence).wanted != sentence
