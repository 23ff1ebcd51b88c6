"""A page as the spans that are scored: runs of whole pieces, of up to about 500 characters."""

import re
from collections.abc import Iterator

from msgspec import Struct

from lagotto.ranking.pieces import Piece, pieces, run_length
from lagotto.writing_systems import CJK

SIZE = 500  # characters

_CJK = re.compile(f"[{CJK}]")


class Span(Struct, frozen=True, gc=False, array_like=True):
    """The pieces from `first` to `last`, both included."""

    first: int
    last: int
    heading: str = ""  # of the section that they begin in


class SpanSplitter:
    """Splits a text into spans, which end with a block or a section where they can."""

    def __init__(self, text: str) -> None:
        self.pieces: list[Piece] = []  # those that have been read so far
        self._text = text
        # A CJK character says as much as three letters, and costs a model as much: score shorter spans.
        sample = text[:: len(text) // 200 + 1]
        self._size = round(SIZE / (1 + 2 * len(_CJK.findall(sample)) / (len(sample) or 1)))

    def spans(self) -> Iterator[Span]:
        """The text is read only as far as the spans are taken."""
        first, block = 0, 0  # the pieces with which this span and its latest block begin
        heading = ""
        headings: list[str] = []  # of each piece's section
        for index, piece in enumerate(pieces(self._text, longest=2 * self._size)):
            self.pieces.append(piece)
            if piece.kind == "heading":
                heading = self._text[piece.start : piece.end].lstrip("# ")[:100]
            headings.append(heading)
            if index and piece.opens_block and not self._introduces(index - 1):
                block = index
            while end := self._end(first, block, index):
                yield Span(first, end - 1, headings[first])
                first = end
        if self.pieces:
            yield Span(first, len(self.pieces) - 1, headings[first])

    def _end(self, first: int, block: int, newest: int) -> int | None:
        """The piece before which the span from `first` ends, if it cannot take in the piece `newest`."""
        if newest == first:
            return None
        piece = self.pieces[newest]
        opens_section = piece.kind == "heading" and block == newest
        if opens_section and self._length(first, newest - 1) > self._size // 5:
            return newest
        if self._length(first, newest) <= self._size:
            return None
        if block > first and self._length(first, block - 1) > self._size // 3:
            return block
        is_brief = piece.start - self.pieces[first].start < self._size // 3
        if is_brief and piece.kind != "heading" and self._introduces(newest - 1):
            return None
        return newest

    def _introduces(self, index: int) -> bool:
        """Whether a piece means little without the next: a heading, a lead-in or a function's signature."""
        piece = self.pieces[index]
        if piece.kind != "sentence":
            return piece.kind == "heading"
        opening, ending = self._text[piece.start], self._text[piece.end - 1]
        return ending in ":：" or opening == ending == "`"

    def _length(self, first: int, last: int) -> int:
        return run_length(self.pieces[first], self.pieces[last])
