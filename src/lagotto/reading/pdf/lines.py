"""A PDF page's lines of text, in reading order."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from statistics import median, median_low
from typing import NamedTuple

import pypdfium2  # type: ignore[import-untyped]
from pypdfium2 import raw

SOFT_HYPHEN = "\xad"

# PDFium marks a hyphen that ends a line with one of these two, and leaves out the line break.
_WORD = re.compile(r"[^\s\x02\ufffe]+[\x02\ufffe]?")
_RIGHT_TO_LEFT = re.compile(r"[\u0590-\u08ff]")
_MOST_CHUNKS = 100  # a page in more pieces is a chart or a form, with no order to find


class PdfLine(NamedTuple):
    """A line of text and its place: in points, from the top left of the page when its text is upright."""

    text: str
    left: float
    right: float
    bottom: float
    size: float


def lines_of(page: pypdfium2.PdfPage) -> list[PdfLine]:
    rows: list[list[PdfLine]] = []
    for piece in _pieces(page):
        if rows and _level(rows[-1][-1], piece) and piece.left > rows[-1][-1].left:
            rows[-1].append(piece)
        else:
            rows.append([piece])
    lines = list(_split_columns(rows))
    return lines if any(_RIGHT_TO_LEFT.match(line.text) for line in lines) else _in_order(lines)


def _pieces(page: pypdfium2.PdfPage) -> Iterator[PdfLine]:
    """Runs of words with no wide gap between them, in the order in which the file draws them."""
    characters = page.get_textpage()
    handle, count = characters.raw, characters.count_chars()
    text = characters.get_text_range()
    if len(text) != count:  # places in the text must be places among the characters
        text = "".join(chr(min(raw.FPDFText_GetUnicode(handle, at), 0x10FFFF)) for at in range(count))
    angles = [
        raw.FPDFText_GetCharAngle(handle, word.start()) for word in islice(_WORD.finditer(text), 0, 200, 10)
    ]
    # Of text that runs up or down the page: 0, 90, 180 or 270 degrees.
    turn = -round(math.degrees(median_low(angles or [0])) / 90) * 90 % 360
    box = raw.FS_RECTF()

    def place(at: int) -> tuple[float, float, float, float]:
        raw.FPDFText_GetLooseCharBox(handle, at, box)
        if turn == 90:
            return box.bottom, box.top, box.right, box.right - box.left
        if turn == 180:
            return -box.right, -box.left, box.top, box.top - box.bottom
        if turn == 270:
            return -box.top, -box.bottom, -box.left, box.right - box.left
        return box.left, box.right, -box.bottom, box.top - box.bottom

    words: list[str] = []
    sizes: list[float] = []
    left = right = bottom = 0.0
    for word in _WORD.finditer(text):
        start, _, foot, size = place(word.start())
        if words and (abs(foot - bottom) > 0.6 * max(size, sizes[-1]) or start - right > 1.2 * size):
            yield PdfLine(_clean(words), left, right, bottom, median(sizes))
            words, sizes = [], []
        if not words:
            left, bottom = start, foot
        words.append(word[0])
        sizes.append(size)
        right = place(word.end() - 1)[1]
    if words:
        yield PdfLine(_clean(words), left, right, bottom, median(sizes))


def _clean(words: list[str]) -> str:
    text = " ".join(words).replace("\x02", SOFT_HYPHEN).replace("\ufffe", SOFT_HYPHEN)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")


def _level(one: PdfLine, other: PdfLine) -> bool:
    return abs(one.bottom - other.bottom) <= 0.6 * max(one.size, other.size)


def _split_columns(rows: list[list[PdfLine]]) -> Iterator[PdfLine]:
    """Some files draw columns of prose row by row. Those are taken apart; a table's rows stay whole."""
    at = 0
    while at < len(rows):
        edges = [piece.left for piece in rows[at]]
        end = at + 1
        while len(edges) > 1 and end < len(rows) and all(_column(piece, edges) >= 0 for piece in rows[end]):
            end += 1
        pieces = [piece for row in rows[at:end] for piece in row]
        columns = [[piece for piece in pieces if _column(piece, edges) == n] for n in range(len(edges[:5]))]
        if end - at > 2 and sum(map(len, columns)) == len(pieces) and all(map(_is_prose, columns)):
            yield from (piece for column in columns for piece in column)
        else:
            for row in rows[at:end]:
                yield row[0]._replace(text="\t".join(piece.text for piece in row), right=row[-1].right)
        at = end


def _column(piece: PdfLine, edges: list[float]) -> int:
    """Which column `piece` starts in and stays in, or -1."""
    for number, edge in enumerate(edges[:5]):
        if abs(piece.left - edge) < 3 * piece.size:
            return number if number + 1 == len(edges) or piece.right < edges[number + 1] else -1
    return -1


def _is_prose(column: list[PdfLine]) -> bool:
    return len(column) > 1 and median(line.right - line.left - 10 * line.size for line in column) > 0


def _in_order(lines: list[PdfLine]) -> list[PdfLine]:
    """The file's own order, except where it draws a later part of the page first."""
    chunks: list[list[PdfLine]] = []
    for line in lines:
        last = chunks[-1][-1] if chunks else None
        follows = last and 0 < line.bottom - last.bottom < 2 * line.size
        if last and follows and line.left < last.right and last.left < line.right:
            chunks[-1].append(line)
        else:
            chunks.append([line])
    if len(chunks) > _MOST_CHUNKS:
        return lines
    boxes = [
        (
            min(line.left for line in chunk),
            max(line.right for line in chunk),
            chunk[0].bottom,
            chunk[-1].bottom,
        )
        for chunk in chunks
    ]
    waiting = {n: {m for m, other in enumerate(boxes) if _before(other, box)} for n, box in enumerate(boxes)}
    ordered = []
    while waiting:
        ready = next(
            (n for n, earlier in waiting.items() if waiting.keys().isdisjoint(earlier)), min(waiting)
        )
        del waiting[ready]
        ordered += chunks[ready]
    return ordered


def _before(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    """Whether a box is read before another: it is above it in one column, or beside it on the left."""
    left, right, top, bottom = one
    other_left, other_right, other_top, other_bottom = other
    if left < other_right and other_left < right:
        return bottom < other_top
    return right <= other_left and top < other_bottom and other_top < bottom
