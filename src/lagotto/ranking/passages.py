"""Passages: the best spans of a page, each filled up to size with the pieces around it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence

from lagotto.ranking.pieces import Piece, run_length, run_text
from lagotto.ranking.spans import SIZE, Span

_LONGEST_FILLED = 1.3 * SIZE


def pieces_within_reach(pieces: Sequence[Piece], spans: Iterable[Span]) -> dict[int, Piece]:
    """The pieces, by their index, that a passage around one of these spans could take in."""
    near: dict[int, Piece] = {}
    for span in spans:
        earliest = pieces[span.first].start - _LONGEST_FILLED
        latest = pieces[span.last].end + _LONGEST_FILLED
        begin = bisect_left(pieces, earliest, key=lambda piece: piece.start)
        end = bisect_right(pieces, latest, key=lambda piece: piece.end)
        near.update(enumerate(pieces[begin:end], begin))
    return near


def cut_passages(text: str, pieces: Mapping[int, Piece], best_first: Iterable[Span], count: int) -> list[str]:
    """Up to `count` passages, in which no text appears twice. The cost does not grow with the page."""
    free = dict(pieces)  # those that no passage has taken
    passages: list[str] = []
    for span in best_first:
        indexes = range(span.first, span.last + 1)
        remaining = [index for index in indexes if index in free]
        if 2 * len(remaining) <= len(indexes):
            continue
        first, last = _fill(remaining[0], remaining[-1], free)
        for index in range(first, last + 1):
            free.pop(index, None)
        passage = run_text(text, pieces[first], pieces[last])
        if passage not in passages:
            passages.append(passage)
        if len(passages) >= count:
            break
    return passages


def _fill(first: int, last: int, free: Mapping[int, Piece]) -> tuple[int, int]:
    """Widen a run of pieces with its free neighbours, within its section."""

    def fits(new: int, size: float = SIZE) -> bool:
        return new in free and run_length(free[min(first, new)], free[max(last, new)]) <= size

    start, end = free[first].start, free[last].end
    while True:
        may_go_back = fits(first - 1) and free[first].kind != "heading"
        may_go_on = fits(last + 1) and free[last + 1].kind != "heading"
        # What follows a match is more often the answer than what precedes it, so it gets twice the room.
        is_ahead = free[last].end - end > 2 * (start - free[first].start)
        if may_go_back and (is_ahead or not may_go_on):
            first -= 1
        elif may_go_on:
            last += 1
        else:
            break
    # One sentence more, where that comes about as near to the size from above.
    is_short = run_length(free[first], free[last]) < 0.9 * SIZE
    if is_short and fits(last + 1, _LONGEST_FILLED) and free[last + 1].kind == "sentence":
        last += 1
    return first, last
