"""Orders pages and picks their passages: words first, then cross-encoders."""

from typing import TYPE_CHECKING, Any

from lagotto.ranking.duplicates import near_duplicates
from lagotto.ranking.language import detect_language
from lagotto.ranking.passage_ranking import Candidate, Ranked
from lagotto.ranking.topics import names_a_topic

if TYPE_CHECKING:
    from lagotto.ranking.ranker import Effort, Ranker, Ranking

__all__ = [
    "Candidate",
    "Effort",
    "Ranked",
    "Ranker",
    "Ranking",
    "detect_language",
    "names_a_topic",
    "near_duplicates",
]


def __getattr__(name: str) -> Any:
    # Imported on need, since the child processes import this package too, and must stay small.
    if name in ("Effort", "Ranker", "Ranking"):
        from lagotto.ranking import ranker

        return getattr(ranker, name)
    raise AttributeError(f"module 'lagotto.ranking' has no attribute {name!r}")
