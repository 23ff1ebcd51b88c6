"""A page as passages: runs of whole pieces, of about 500 characters."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from lagotto.ranking.pieces import Piece, pieces
from lagotto.ranking.words import CJK

SIZE = 500  # characters

_CJK = re.compile(f"[{CJK}]")


class Span(Struct, frozen=True, gc=False):
    """The pieces from `first` to `last`, both included."""

    first: int
    last: int
    heading: str = ""  # of the section that they stand in, unless they begin with it


class Page:
    def __init__(self, text: str) -> None:
        self.text = text
        self.pieces: list[Piece] = []
        # A CJK character says as much as three letters, and costs a model as much: score shorter spans.
        sample = text[:: len(text) // 200 + 1]
        self._size = round(SIZE / (1 + 2 * len(_CJK.findall(sample)) / (len(sample) or 1)))

    def spans(self) -> Iterator[Span]:
        """Read the page into the spans that are scored. They end with a block or a section where they can."""
        first, block, heading, section = 0, 0, "", ""
        for at, piece in enumerate(pieces(self.text, longest=2 * self._size)):
            self.pieces.append(piece)
            if at > first and self.pieces[at - 1].kind != "heading":
                if piece.opens:
                    block = at
                if piece.kind == "heading" and self._length(first, at - 1) > self._size // 5:
                    yield Span(first, at - 1, heading)
                    first = at
            while at > first and self._length(first, at) > self._size:
                if block > first and self._length(first, block - 1) > self._size // 3:
                    end = block
                elif at == first + 1 and self.pieces[first].kind == "heading" and piece.kind != "heading":
                    break  # a heading alone is no passage
                else:
                    end = at
                yield Span(first, end - 1, heading)
                first, heading = end, section
            if piece.kind == "heading":
                section = self.text[piece.start : piece.end].lstrip("# ")[:100]
                heading = "" if at == first else heading
        if self.pieces:
            yield Span(first, len(self.pieces) - 1, heading)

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
