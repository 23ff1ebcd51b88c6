"""Whether a page is about the topic, which a mention somewhere in it does not show.

The weights are a logistic regression on the tuning topics of bench/crawl_topics.py.
"""

import math
from typing import NamedTuple, Self

from lagotto import urls
from lagotto.types import Document

_BEYOND_DOUBT = 4.6  # 99%
_MOST_VOUCHED_FOR = 300  # a page with more links than this says nothing about each


class TopicFeatures(NamedTuple):
    """The log-odds that each part of a page is on the topic."""

    name: float  # its title and path
    section: float
    opening: float
    middle: float

    @classmethod
    def of(cls, probabilities: list[float]) -> Self:
        odds = (math.log((p + 1e-9) / (1 - p + 1e-9)) for p in probabilities)
        return cls(*(max(-7, min(9, each)) for each in odds))

    @property
    def plausible(self) -> bool:
        return max(self.name, self.section, self.opening) > -2


class TopicClassifier:
    """A page is weighed against those before it, so ask in the order of acceptance."""

    def __init__(self) -> None:
        self._best = 3.0  # beside pages that are plainly on the topic, a doubtful one is off it
        self._support: dict[str, float] = {}  # a page on the topic vouches for those that it links to

    def is_on_topic(self, document: Document, features: TopicFeatures) -> bool:
        if not features.plausible:
            return False
        self._best = max(self._best, (features.name + features.opening) / 2)
        own = (
            0.34 * features.name
            + 0.39 * features.opening
            + 0.12 * features.middle
            + max(0, features.section - 2)
        )
        odds = 2.2 + own + 1.4 * self._support.pop(urls.identity(document.url), 0) - 0.56 * self._best
        links = [link.url for link in document.links if link.in_content]
        if features.name > 0 and len(links) <= _MOST_VOUCHED_FOR:
            support = features.name / math.sqrt(max(10, len(links)))
            for key in map(urls.identity, links):
                self._support[key] = max(support, self._support.get(key, 0))
        return odds > 0 or max(features.name, features.section) > _BEYOND_DOUBT
