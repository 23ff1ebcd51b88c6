"""The program of a lexical process, which matches words. It loads no model, and stays small."""

import gc

from lagotto.ranking.passage_ranking import ScoreSpans
from lagotto.ranking.quotes import ScoreQuotes
from lagotto.ranking.topics import ScoreTopics
from lagotto.runtime.child import ParentConnection


def main() -> None:
    parent = ParentConnection()
    gc.freeze()
    gc.set_threshold(50_000)  # a page makes many short-lived objects and no cycles
    parent.serve(ScoreSpans | ScoreQuotes | ScoreTopics, lambda request: request.run())


if __name__ == "__main__":
    main()
