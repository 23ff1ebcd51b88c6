"""Markdown or plain text as the pieces that no passage may cut: sentences, code blocks and table rows."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

from msgspec import Struct

from lagotto.writing_systems import THAI_AND_LAO

Kind = Literal["heading", "sentence", "code", "row"]

WHOLE_CODE = 1500  # characters; a longer block is parted between lines

_VISIBLE = re.compile(r"\S")
_HEADING = re.compile(r"#{1,6} ")
_FENCE = re.compile(r"(?:(?:[-*+>]|\d{1,3}\.) {1,3}){0,4}(`{3,20}|~{3,20})[^`\n]{0,80}(?=\n)")
_TABLE_HEAD = re.compile(r"\|.{0,2000}\n[ \t]{0,20}\|[ :]{0,20}-[-:| \r]{0,2000}(?=\n)")
_ROW = re.compile(r"[ \t\r]*+\n[ \t]*+\|")
_LINE_END = re.compile(r"[^\S\n]*+(?:\n|\Z)")
_STOPS, _WIDE_STOPS = ".!?…।؟۔።", "。！？"
# It opens with one class of characters, which is found quickly, and then looks back to see which it met.
_STOP = re.compile(
    rf"[{_STOPS}{_WIDE_STOPS}\n{THAI_AND_LAO}](?:"
    rf"""(?<=[{_STOPS}])["'”’»)\]*_]{{0,4}}(?:\[\d{{1,3}}\]){{0,5}}\s"""
    rf"|(?<=[{_WIDE_STOPS}])[{_WIDE_STOPS}]{{0,3}}[」』”）)]{{0,2}}"
    r"|(?<=\n)"
    rf"|(?<=[{THAI_AND_LAO}]) (?=[{THAI_AND_LAO}]))"  # Thai and Lao end a sentence with a space
)
# An initial, an ordinal or list number, or a common abbreviation: the full stop after it ends nothing.
_SHORT_FORM = re.compile(
    r"(?:^|[\s(.])(?:[^\W\d]|(?<!\.)\d\d?|Mrs?|Ms|Dr|Prof|St|Sr|No|Nr|Fig|vs|cf|ca|al|bzw|Inc)\Z"
)


class Piece(Struct, frozen=True, gc=False, array_like=True):
    """A place in a text: a heading, a sentence, a table's row, or a code block or a part of one."""

    start: int
    end: int
    kind: Kind
    opens_block: bool
    # What a passage needs in order to begin or end here: a table's header, or a code block's fences.
    before: str = ""
    after: str = ""


def run_text(text: str, first: Piece, last: Piece) -> str:
    """The text from one piece to another, as Markdown that stands alone."""
    return first.before + text[first.start : last.end] + last.after


def run_length(first: Piece, last: Piece) -> int:
    """The length of `run_text`."""
    return len(first.before) + last.end - first.start + len(last.after)


def pieces(text: str, longest: int) -> Iterator[Piece]:
    """The pieces in order. Together they hold every visible character, and each takes little time to find."""
    at = 0
    while visible := _VISIBLE.search(text, at):
        start = visible.start()
        opens_line = at == 0 or text.find("\n", at, start) >= 0
        opens_block = at == 0 or text.count("\n", at, start) > 1
        found: Iterable[Piece]
        if opens_line and (fence := _FENCE.match(text, start)):
            found = _code(text, fence)
        elif opens_line and (head := _TABLE_HEAD.match(text, start)):
            found = _rows(text, head, longest)
        elif opens_line and _HEADING.match(text, start):
            found = [Piece(start, _line_end(text, start, longest), "heading", opens_block=True)]
        else:
            found = [Piece(start, _sentence_end(text, start, longest), "sentence", opens_block)]
        for piece in found:
            yield piece
            at = piece.end


def _sentence_end(text: str, start: int, longest: int) -> int:
    for stop in _STOP.finditer(text, start, start + longest):
        following = text[stop.end() : stop.end() + 1]
        if following.islower() and stop[0][-1].isspace():  # an abbreviation, or a wrapped line
            continue
        if stop[0] == ". " and _SHORT_FORM.search(text[max(start, stop.start() - 6) : stop.start()]):
            continue
        return _trimmed(text, start, stop.end())
    return _cut(text, start, longest)


def _code(text: str, fence: re.Match[str]) -> Iterator[Piece]:
    """A code block as one piece, or a long one as several, each of which knows the fences that it lacks."""
    marks = fence[1]
    opening = text[fence.start(1) : fence.end()] + "\n"
    closing = "\n" + marks
    close = re.compile(rf"\n[ \t>]{{0,20}}{marks}{marks[0]}{{0,20}}(?=[ \t\r]{{0,20}}(?:\n|\Z))")
    start = fence.start()  # of the next piece
    at = fence.end()  # from where the closing fence is looked for
    size = WHOLE_CODE
    while True:
        first = start == fence.start()
        before = "" if first else opening
        last = close.search(text, at, at + size + 100)
        if last and last.start() <= at + size:
            yield Piece(start, last.end(), "code", first, before)
            return
        size = WHOLE_CODE // 4
        if start + size >= len(text):  # never closed
            if text[start:].strip():
                yield Piece(start, _trimmed(text, start, len(text)), "code", first, before)
            return
        line_break = text.rfind("\n", start + 1, start + size)
        at = line_break if line_break > at + 1 else start + size
        yield Piece(start, at, "code", first, before, closing)
        start = at + 1 if text.startswith("\n", at) else at


def _rows(text: str, head: re.Match[str], longest: int) -> Iterator[Piece]:
    """The header is one piece with the first row, and is repeated before any other that opens a passage."""
    header = head[0] + "\n" if len(head[0]) < longest else ""
    at = head.end()
    while row := _ROW.match(text, at):
        is_first = at == head.end()
        row_start = row.end() - 1
        at = _line_end(text, row_start, longest)
        if is_first:
            yield Piece(head.start(), at, "row", opens_block=True)
        else:
            yield Piece(row_start, at, "row", opens_block=False, before=header)
        while not _LINE_END.match(text, at) and (rest := _VISIBLE.search(text, at)):  # a very long row
            at = _line_end(text, rest.start(), longest)
            yield Piece(rest.start(), at, "row", opens_block=False, before=header)
    if at == head.end():  # a table with no rows
        yield Piece(head.start(), _trimmed(text, head.start(), at), "row", opens_block=True)


def _line_end(text: str, start: int, longest: int) -> int:
    end = text.find("\n", start, start + longest)
    return _trimmed(text, start, end) if end >= 0 else _cut(text, start, longest)


def _cut(text: str, start: int, longest: int) -> int:
    """Where to end a run that has no end within reach: at a line, a clause or a word, about half-way."""
    if len(text) - start <= longest:
        return _trimmed(text, start, len(text))
    for mark in ("\n", ". ", "; ", "；", ", ", "，", "、", " "):
        if (at := text.rfind(mark, start + longest // 4, start + longest // 2)) >= 0:
            return _trimmed(text, start, at + len(mark))
    return _trimmed(text, start, start + longest // 2)


def _trimmed(text: str, start: int, end: int) -> int:
    return start + len(text[start:end].rstrip())
