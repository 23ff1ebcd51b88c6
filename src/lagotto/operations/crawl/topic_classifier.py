"""Whether a page is about the topic, which a mention somewhere in it does not show.

The weights are a logistic regression on the tuning topics of bench/crawl_topics.py.
"""

import math
from typing import NamedTuple, Self

from lagotto import urls
from lagotto.types import Document

_BEYOND_DOUBT = 4.6  # 99%
_MOST_LINKS = 300  # a page with more links than this says nothing about each


class TopicFeatures(NamedTuple):
    """The log-odds that each part of a page is on the topic."""

    name: float  # its title and path
    section: float
    opening: float
    middle: float

    @classmethod
    def of(cls, probabilities: list[float]) -> Self:
        logits = []
        for probability in probabilities:
            logit = math.log((probability + 1e-9) / (1 - probability + 1e-9))
            logits.append(max(-7, min(9, logit)))
        return cls(*logits)

    @property
    def plausible(self) -> bool:
        return max(self.name, self.section, self.opening) > -2


class TopicClassifier:
    """Decides which pages of a crawl are on its topic.

    A page is weighed against those before it, so ask in the order of acceptance.
    """

    def __init__(self) -> None:
        self._best = 3.0  # beside pages that are plainly on the topic, a doubtful one is off it
        self._support: dict[str, float] = {}  # a page on the topic speaks for those that it links to

    def is_on_topic(self, document: Document, features: TopicFeatures) -> bool:
        if not features.plausible:
            return False
        self._best = max(self._best, (features.name + features.opening) / 2)
        support = self._support.pop(urls.identity(document.url), 0)
        text = 0.34 * features.name + 0.39 * features.opening + 0.12 * features.middle
        section = max(0, features.section - 2)
        logit = 2.2 + text + section + 1.4 * support - 0.56 * self._best
        self._support_links(document, features)
        return logit > 0 or max(features.name, features.section) > _BEYOND_DOUBT

    def _support_links(self, document: Document, features: TopicFeatures) -> None:
        links = [link.url for link in document.links if link.in_content]
        if features.name <= 0 or len(links) > _MOST_LINKS:
            return
        support = features.name / math.sqrt(max(10, len(links)))
        for key in map(urls.identity, links):
            self._support[key] = max(support, self._support.get(key, 0))
