"""From what each engine said about one query to the one answer of the built-in source."""

from collections import defaultdict

from lagotto.sources.base import SourceError, missing_results_notice
from lagotto.sources.builtin.engine import SearchEngine
from lagotto.sources.builtin.relevance import KeywordMatch, match_keywords
from lagotto.sources.builtin.session import BLOCKED_FIX
from lagotto.sources.hits import distinct, hit_key
from lagotto.sources.query import SearchQuery, SourceResult
from lagotto.types import Hit, Notice

EngineOutcome = list[Hit] | SourceError

_FUSION_DAMPING = 10  # less than the usual 60, which suits lists of a thousand: ours hold about ten
_ENCYCLOPEDIA_WEIGHT = 0.7  # alone, its first hit ranks with a web engine's sixth
_LEAST_RELATIVE_MATCH = 0.6  # of the best list's; one that matches only the first of two words has half


class EngineAnswers:
    """The outcomes of one query so far.

    Only the `deciding` engines can make it a success or a failure. The others, encyclopedias, only add hits.
    """

    def __init__(self, query: SearchQuery, deciding: list[SearchEngine]) -> None:
        self._query = query
        self._deciding = deciding
        self._lists: dict[SearchEngine, list[Hit]] = {}
        self._failures: dict[SearchEngine, SourceError] = {}
        self._matches: dict[SearchEngine, KeywordMatch] = {}  # of the deciding engines that have hits

    def add(self, engine: SearchEngine, outcome: EngineOutcome) -> None:
        if isinstance(outcome, SourceError):
            self._failures[engine] = outcome
            return
        self._lists[engine] = outcome
        if outcome and engine in self._deciding:
            self._matches[engine] = match_keywords(self._query, outcome)

    def not_heard_from(self) -> list[SearchEngine]:
        return [e for e in self._deciding if e not in self._lists and e not in self._failures]

    @property
    def has_trusted_hits(self) -> bool:
        """When two engines both miss the query's words, the likely cause is a misspelt query."""
        return len(self._matches) > 1 or any(match.is_on_topic for match in self._matches.values())

    @property
    def is_settled(self) -> bool:
        """Whether no other engine need be asked. That a first page is empty takes two engines' word."""
        needed = 2 if self._query.page == 1 else 1
        return self.has_trusted_hits or len(self._answering) >= needed

    def result(self) -> SourceResult:
        """Raises `SourceError` if no engine answered."""
        if self.has_trusted_hits:
            return SourceResult(self._fused_hits())

        failures = {e.name: self._failures[e] for e in self._deciding if e in self._failures}
        reasons = {name: error.reason for name, error in failures.items()}
        if not self._answering:
            fixes = dict.fromkeys(error.fix or BLOCKED_FIX for error in failures.values())
            waits = [error.retry_after for error in failures.values() if error.retry_after]
            wait = min(waits, default=None)
            raise SourceError("no engine answered", " ".join(fixes), engines=reasons, retry_after=wait)

        notices = [missing_results_notice(reasons)] if reasons else []
        if self._answering == list(self._matches):  # one engine answered, with hits that miss the query
            [engine] = self._matches
            doubt = f"only {engine.name} answered, and its hits may be unrelated: they lack the query's words"
            return SourceResult(self._fused_hits(), [Notice("sources", doubt), *notices], off_topic=True)
        # Unrelated hits count for nothing against another engine's word that there are none.
        return SourceResult([], notices)

    @property
    def _answering(self) -> list[SearchEngine]:
        return [engine for engine in self._deciding if engine in self._lists]

    def _fused_hits(self) -> list[Hit]:
        """Lists that match the query far less than the best one come after all others."""
        best = max(self._matches.values(), key=lambda match: (match.is_on_topic, match.in_best_hits))
        leading: list[tuple[float, list[Hit]]] = []
        trailing: list[tuple[float, list[Hit]]] = []
        for engine in self._deciding:
            if match := self._matches.get(engine):
                group = trailing if _is_far_worse(match, best) else leading
                group.append((1, self._lists[engine]))
        for engine, hits in self._lists.items():
            if engine not in self._deciding:
                leading.append((_ENCYCLOPEDIA_WEIGHT, hits))
        return distinct(_fuse(leading) + _fuse(trailing))


def _is_far_worse(match: KeywordMatch, best: KeywordMatch) -> bool:
    if best.is_on_topic and not match.is_on_topic:
        return True
    return match.in_best_hits < _LEAST_RELATIVE_MATCH * best.in_best_hits


def _fuse(weighted_lists: list[tuple[float, list[Hit]]]) -> list[Hit]:
    """Reciprocal rank fusion: a page rises with each engine that places it high."""
    scores: defaultdict[str, float] = defaultdict(float)
    all_hits = []
    for weight, hits in weighted_lists:
        all_hits += hits
        for place, hit in enumerate(hits, 1):
            scores[hit_key(hit)] += weight / (_FUSION_DAMPING + place)
    return sorted(distinct(all_hits), key=lambda hit: -scores[hit_key(hit)])
