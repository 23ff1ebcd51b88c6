"""From lines to paragraphs and headings, without the running heads and page numbers."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from lagotto.reading.pdf.lines import SOFT_HYPHEN, PdfLine
from lagotto.writing_systems import FULL_WIDTH, UNSPACED

_ITEM = re.compile(r"[•◦▪‣●■–*-]\s|\(?\d{1,2}[.)]\s|\[\d+\]\s")
_SENTENCE_ENDS = tuple('.!?:。！？"”')
_UNSPACED = re.compile(f"[{UNSPACED}{FULL_WIDTH}]")
_HEADING_SCALE = 1.18


class PdfParagraph(NamedTuple):
    """Lines that were joined, and the size of their type."""

    text: str
    size: float
    heading: bool


def paragraphs_of(pages: list[list[PdfLine]]) -> list[PdfParagraph]:
    lines = _without_margins(pages)
    sizes: Counter[float] = Counter()
    for line in lines:
        sizes[round(line.size, 1)] += len(line.text)
    usual = max(sizes, key=sizes.__getitem__, default=0)
    steps = Counter(
        round(b.bottom - a.bottom) for a, b in pairwise(lines) if 0 < b.bottom - a.bottom < 2.6 * usual
    )
    # The closest spacing that is common is the one within paragraphs.
    pitch = min((step for step, times in steps.items() if 3 * times >= max(steps.values())), default=usual)
    leading = max(pitch / (usual or 1), 1)

    groups: list[tuple[list[str], float]] = []
    for at, line in enumerate(lines):
        separator = _separator(lines, at, leading, line.size > _HEADING_SCALE * usual) if at else None
        if separator is None:
            groups.append(([line.text], line.size))
        else:
            groups[-1][0].extend((separator, line.text))
    texts = (("".join(parts).replace(SOFT_HYPHEN, ""), size) for parts, size in groups)
    return [
        PdfParagraph(text, size, size > _HEADING_SCALE * usual and 2 < len(text) < 200)
        for text, size in texts
    ]


def _separator(lines: list[PdfLine], at: int, leading: float, large: bool) -> str | None:
    """What joins this line to the one before it, or None if it starts a paragraph."""
    last, line = lines[at - 1], lines[at]
    step, size = line.bottom - last.bottom, max(last.size, line.size)
    if abs(last.size - line.size) > 0.15 * size:
        return None
    if last.text.endswith(SOFT_HYPHEN):
        return "" if line.text[:1].islower() else "-"
    space = "" if _UNSPACED.match(last.text[-1:]) and _UNSPACED.match(line.text) else " "
    ended = last.text.endswith(_SENTENCE_ENDS)
    if step <= 0:  # a new column or page
        return space if not ended and (line.text[:1].islower() or not space) else None
    if step > 1.2 * leading * size:
        return None
    if "\t" in last.text + line.text or (_ITEM.match(line.text) and not last.text[-1:].islower()):
        return "\n"
    if ended and 0.8 * size < line.left - last.left < 4 * size and not _ITEM.match(last.text):
        return None
    # A line that stops where the next word would have fitted was broken on purpose.
    nearby = (near for near in lines[max(0, at - 3) : at + 2] if abs(near.size - last.size) < 1)
    margin = max((near.right for near in nearby if near.left < last.right), default=last.right)
    word = len(line.text.partition(" ")[0]) if space else 2
    if not large and margin - last.right > (word + 4) * 0.55 * size:
        return None if ended else "\n"
    return space


def _without_margins(pages: list[list[PdfLine]]) -> list[PdfLine]:
    """A top or bottom line that stands apart, and that many pages share but for a number, is not text."""

    def key(line: PdfLine) -> tuple[str, int]:
        return re.sub(r"\d+", "0", line.text), round(line.bottom / 5)

    edges = [_edges(page) for page in pages]
    seen = Counter(key(line) for lines in edges for line in lines)
    kept = []
    for page, edge_lines in zip(pages, edges, strict=True):
        for line in page:
            is_running = line in edge_lines and seen[key(line)] >= (2 if line.text.isdigit() else 3)
            if not is_running:
                kept.append(line)
    return kept


def _edges(page: list[PdfLine]) -> list[PdfLine]:
    if len(page) < 3:
        return []
    lines = sorted(page, key=lambda line: line.bottom)
    pairs = ((lines[0], lines[1]), (lines[-1], lines[-2]))
    body = page[len(page) // 2].size
    return [
        line
        for line, inner in pairs
        if abs(line.bottom - inner.bottom) > 2 * line.size and line.size <= _HEADING_SCALE * body
    ]
