"""An instruction, such as "only pages on asyncio, not the tutorial", as topics wanted and shunned."""

import math
import re
from collections.abc import Sequence

from msgspec import Struct

from lagotto.ranking.language import is_english
from lagotto.ranking.lexical import QueryTerms
from lagotto.ranking.slices import Steps
from lagotto.ranking.words import fold, prose, word_set

_READ = 2000  # characters of each text

# What people say of the crawl itself, rather than of what it should find.
_ORDER = re.compile(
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


class TopicMatch(Struct, gc=False):
    text: str
    share: float  # of the wanted topic that it holds most of
    excluded: bool
    foreign: bool  # not English, so the model may miss what the words show
    cosine: float | None = None  # the model's cosine

    @property
    def probability(self) -> float:
        # Fitted to the topics of bench/technical_queries.json.
        odds = by_words = 8 * self.share - 3
        if self.cosine is not None:
            odds = 21 * self.cosine + 1.5 * self.share - 8
        if self.foreign:
            odds = max(odds, by_words)
        return 0.0 if self.excluded else 1 / (1 + math.exp(-odds))


class Topics:
    def __init__(self, instruction: str) -> None:
        wanted, excluded = [], []
        for clause in _CLAUSE_END.split(instruction[:400].lower()):
            want, *exclusions = _EXCLUSION.split(clause)
            wanted += _topics(want)
            excluded += _topics(", ".join(exclusions))
        self.named = bool(wanted or excluded)
        if not self.named:  # "documentation" is the topic when nothing else is
            wanted = [instruction[:400]]
        self.wanted = ", ".join(wanted)  # as a model reads it
        self._wanted = [QueryTerms(topic) for topic in wanted]
        self._excluded = [QueryTerms(topic) for topic in excluded]

    def match(self, texts: Sequence[str]) -> Steps[list[TopicMatch]]:
        matches = []
        for text in texts:
            seen = prose(text[:_READ])
            folded = fold(seen)
            share = max((topic.coverage(topic.count(folded)) for topic in self._wanted), default=1)
            excluded = any(topic.coverage(topic.count(folded)) > 0.6 for topic in self._excluded)
            foreign = bool(share) and not is_english("", [seen])
            matches.append(TopicMatch(seen, share, excluded, foreign))
            yield
        return matches


def names_a_topic(instruction: str) -> bool:
    """False for "get all pages", which gives a crawl nothing to steer by."""
    return Topics(instruction).named


def _topics(clause: str) -> list[str]:
    topics: list[str] = []
    for part in _ALTERNATIVE.split(_UNSPACED_FRAMING.sub(" ", clause)):
        words = (word.strip(".!?:()\"'") for word in _ORDER.sub("", f"{part} ").split())
        kept = [word for word in words if any(map(str.isalnum, word)) and fold(word) not in _FRAMING]
        if not _VAGUE.issuperset(kept):
            topic = " ".join([word for word in kept if word not in _KINDS] or kept)
            # Sites and their addresses spell `how-to` and `e-mail` as one word as often as not.
            topics += dict.fromkeys([topic, _SHORT_HYPHEN.sub("", topic)])
    return topics
