"""A page as passages: runs of whole pieces, of about 500 characters."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from lagotto.ranking.pieces import Piece, pieces
from lagotto.writing_systems import CJK

SIZE = 500  # characters

_CJK = re.compile(f"[{CJK}]")


class Span(Struct, frozen=True, gc=False):
    """The pieces from `first` to `last`, both included."""

    first: int
    last: int
    heading: str = ""  # of the section that they begin in


class SplitText:
    def __init__(self, text: str) -> None:
        self.text = text
        self.pieces: list[Piece] = []
        # A CJK character says as much as three letters, and costs a model as much: score shorter spans.
        sample = text[:: len(text) // 200 + 1]
        self._size = round(SIZE / (1 + 2 * len(_CJK.findall(sample)) / (len(sample) or 1)))

    def spans(self) -> Iterator[Span]:
        """Read the page into the spans that are scored. They end with a block or a section where they can."""
        first, block = 0, 0  # where this span and its latest block begin
        headings: list[str] = []  # of each piece's section
        for at, piece in enumerate(pieces(self.text, longest=2 * self._size)):
            self.pieces.append(piece)
            if piece.kind == "heading":
                headings.append(self.text[piece.start : piece.end].lstrip("# ")[:100])
            else:
                headings.append(headings[-1] if at else "")
            if at and piece.opens and not self._introduces(at - 1):
                block = at
            while end := self._end(first, block, at):
                yield Span(first, end - 1, headings[first])
                first = end
        if self.pieces:
            yield Span(first, len(self.pieces) - 1, headings[first])

    def show(self, first: int, last: int) -> str:
        opening, ending = self.pieces[first], self.pieces[last]
        return opening.before + self.text[opening.start : ending.end] + ending.after

    def passages(self, best_first: Iterable[Span], count: int) -> list[str]:
        """The best spans, each filled up to size with its neighbours. No text appears twice."""
        taken: set[int] = set()
        shown: list[str] = []
        for span in best_first:
            free = [at for at in range(span.first, span.last + 1) if at not in taken]
            if 2 * len(free) <= span.last - span.first + 1:
                continue
            first, last = self._fill(free[0], free[-1], taken)
            taken.update(range(first, last + 1))
            if (passage := self.show(first, last)) not in shown:
                shown.append(passage)
            if len(shown) >= count:
                break
        return shown

    def _end(self, first: int, block: int, at: int) -> int | None:
        """The piece before which the span from `first` ends, if it cannot take in the piece `at`."""
        if at == first:
            return None
        piece = self.pieces[at]
        if piece.kind == "heading" and block == at and self._length(first, at - 1) > self._size // 5:
            return at
        if self._length(first, at) <= self._size:
            return None
        if block > first and self._length(first, block - 1) > self._size // 3:
            return block
        is_brief = piece.start - self.pieces[first].start < self._size // 3
        return None if is_brief and piece.kind != "heading" and self._introduces(at - 1) else at

    def _introduces(self, at: int) -> bool:
        """Whether a piece means little without the next: a heading, a lead-in or a signature."""
        piece = self.pieces[at]
        ends = self.text[piece.start] + self.text[piece.end - 1]
        return piece.kind == "heading" or (piece.kind == "sentence" and (ends[1] in ":：" or ends == "``"))

    def _fill(self, first: int, last: int, taken: set[int]) -> tuple[int, int]:
        def fits(new: int, size: float = SIZE) -> bool:
            free = 0 <= new < len(self.pieces) and new not in taken
            return free and self._length(min(first, new), max(last, new)) <= size

        start, end = self.pieces[first].start, self.pieces[last].end
        while True:
            back = fits(first - 1) and self.pieces[first].kind != "heading"
            on = fits(last + 1) and self.pieces[last + 1].kind != "heading"
            # What follows a match is more often the answer than what precedes it.
            if on and not (back and self.pieces[last].end - end > 2 * (start - self.pieces[first].start)):
                last += 1
            elif back:
                first -= 1
            else:
                break
        # One sentence more, where that comes about as near to the size from above.
        if self._length(first, last) < 0.9 * SIZE and fits(last + 1, 1.3 * SIZE):
            last += self.pieces[last + 1].kind == "sentence"
        return first, last

    def _length(self, first: int, last: int) -> int:
        opening, ending = self.pieces[first], self.pieces[last]
        return len(opening.before) + ending.end - opening.start + len(ending.after)
