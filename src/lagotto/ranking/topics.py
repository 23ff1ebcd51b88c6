"""An instruction, such as "only pages on asyncio, not the tutorial", as topics wanted and excluded."""

import heapq
import math
import re
from collections.abc import Sequence
from typing import Self

from msgspec import Struct

from lagotto.ranking.language import is_english
from lagotto.ranking.lexical import QueryTerms
from lagotto.ranking.words import fold, prose, word_set

_MOST_CHARACTERS = 2000  # that are read of each text
_MOST_FOR_MODEL = 1000  # texts of one request

# What people say of the crawl itself, rather than of what it should find.
_COMMAND = re.compile(
    r"^(?:\s*\b(?:please|only|just|then|also|i|we|am|are|want|need|to|find|get|give|show|fetch|crawl|scrape"
    r"|collect|gather|return|extract|download|focus|include|(?:search|look|looking) for|list (?:all|the))\s)+"
)
_FRAMING = word_set("""
    please only just all any each every everything anything me us page pages subpages link links url urls site
    website doc docs documentation information info content contents related relating relevant about regarding
    concerning cover covers covering describe describes describing explain explains explaining discuss
    discusses discussing mention mentions deal deals dealing the a an of on to for with in from that which
    are is this its their  nur alle seiten über finde  solo todas las páginas sobre  seulement toutes les sur
""")
_VAGUE = word_set("whole entire full complete main available text it them you can find")  # no topic alone
_KINDS = word_set("guide guides article articles section sections chapter chapters")  # a topic only alone
_SHORT_HYPHEN = re.compile(r"(?<=\b\w)-|-(?=\w\w\b)")
_UNSPACED_FRAMING = re.compile(
    "に関する|について|の?ページ|だけ|のみ|关于|有关|相关|的?页面|只要|所有|페이지만?|관련|에 관한"
)
_EXCLUSION = re.compile(
    r"(?:^|[,;] | but |\() ?(?:not|no|nothing)\b|\b(?:except|excluding|exclude|skip|ignore|do not|don['’]t)\b"
)
_CLAUSE_END = re.compile(r"[.;](?:\s|$)|,? (?=only\b|but (?!not))")
_ALTERNATIVE = re.compile(r"[,;、，/&]|\b(?:and|or|und|oder|such as|including)\b")


class TopicMatch(Struct, gc=False, array_like=True):
    """How one text matches the topics, by its words."""

    text: str
    share: float  # of the wanted topic that it holds most of
    excluded: bool
    foreign: bool  # not English, so the model may miss what the words show

    def probability(self, cosine: float | None = None) -> float:
        """The chance that the text is wanted, given the model's `cosine` if there is one."""
        if self.excluded:
            return 0.0
        # Fitted to the topics of bench/technical_queries.json.
        logit = by_words = 8 * self.share - 3
        if cosine is not None:
            logit = 21 * cosine + 1.5 * self.share - 8
        if self.foreign:
            logit = max(logit, by_words)
        return 1 / (1 + math.exp(-logit))


class Topics:
    """What an instruction wants, and what it excludes."""

    def __init__(self, instruction: str) -> None:
        wanted, excluded = [], []
        for clause in _CLAUSE_END.split(instruction[:400].lower()):
            wish, *exclusions = _EXCLUSION.split(clause)
            wanted += _topics(wish)
            excluded += _topics(", ".join(exclusions))
        self.named = bool(wanted or excluded)
        if not self.named:  # "documentation" is the topic when nothing else is
            wanted = [instruction[:400]]
        self.wanted = ", ".join(wanted)  # as a model reads it
        self._wanted = [QueryTerms(topic) for topic in wanted]
        self._excluded = [QueryTerms(topic) for topic in excluded]

    def match(self, markdown: str) -> TopicMatch:
        text = prose(markdown)
        folded = fold(text)
        share = max((topic.coverage(topic.count(folded)) for topic in self._wanted), default=1)
        excluded = any(topic.coverage(topic.count(folded)) > 0.6 for topic in self._excluded)
        foreign = bool(share) and not is_english("", [text])
        return TopicMatch(text, share, excluded, foreign)


class TopicScores(Struct):
    """Each text's chance of being on the topic by its words, and the texts that a model should read."""

    probabilities: list[float]
    topic: str  # as a model reads it
    for_model: dict[int, TopicMatch] = {}  # by their index


class ScoreTopics(Struct, tag=True):
    """A request to match short texts with the topics of an instruction."""

    instruction: str
    texts: list[str]
    for_models: bool  # whether a model will follow

    @classmethod
    def of(cls, instruction: str, texts: Sequence[str], *, for_models: bool) -> Self:
        return cls(instruction, [text[:_MOST_CHARACTERS] for text in texts], for_models)

    @property
    def characters(self) -> int:
        return sum(map(len, self.texts))

    def run(self) -> TopicScores:
        topics = Topics(self.instruction)
        matches = [topics.match(text) for text in self.texts]
        scores = TopicScores([match.probability() for match in matches], topics.wanted)
        if self.for_models and topics.wanted and is_english(topics.wanted, []):
            best = heapq.nlargest(_MOST_FOR_MODEL, enumerate(matches), key=lambda pair: pair[1].share)
            scores.for_model = dict(best)
        return scores


def names_a_topic(instruction: str) -> bool:
    """False for "get all pages", which gives a crawl nothing to steer by."""
    return Topics(instruction).named


def _topics(clause: str) -> list[str]:
    """The topics that a clause names, without the words that only frame them."""
    topics: list[str] = []
    for part in _ALTERNATIVE.split(_UNSPACED_FRAMING.sub(" ", clause)):
        words = (word.strip(".!?:()\"'") for word in _COMMAND.sub("", f"{part} ").split())
        kept = [word for word in words if any(map(str.isalnum, word)) and fold(word) not in _FRAMING]
        if _VAGUE.issuperset(kept):
            continue
        specific = [word for word in kept if word not in _KINDS]
        topic = " ".join(specific or kept)
        # Sites and their addresses spell `how-to` and `e-mail` as one word as often as not.
        topics += dict.fromkeys([topic, _SHORT_HYPHEN.sub("", topic)])
    return topics
