"""Orders pages and picks their passages: words first, then cross-encoders. The import is light."""

from lagotto.markdown import without_links
from lagotto.ranking.duplicates import near_duplicates
from lagotto.ranking.language import detect_language
from lagotto.ranking.passage_ranking import Candidate, Ranked
from lagotto.ranking.ranker import Effort, Ranker, Ranking
from lagotto.ranking.topics import names_a_topic

__all__ = [
    "Candidate",
    "Effort",
    "Ranked",
    "Ranker",
    "Ranking",
    "detect_language",
    "names_a_topic",
    "near_duplicates",
    "without_links",
]
