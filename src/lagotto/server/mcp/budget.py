"""Fitting a reply into what clients accept: some refuse one of over 25,000 tokens.

Sizes are UTF-8 bytes, which follow tokens far better than characters do across scripts.
"""

from collections.abc import Iterable, Sequence

REPLY_BYTES = 44_000


def size(text: str) -> int:
    return len(text[:REPLY_BYTES].encode())


def head(text: str, room: int) -> str:
    """As much of `text` as fits, ending with a whole line if that costs little."""
    part = text[:room].encode()[:room].decode(errors="ignore")
    line_end = part.rfind("\n", int(0.8 * len(part))) + 1
    return part[:line_end] if line_end and len(part) < len(text) else part


def fair_share(texts: Sequence[str], room: int) -> int:
    """The most that each text may take. What short ones leave goes to the long ones."""
    for done, needed in enumerate(sorted(map(size, texts))):
        if needed > (share := room // (len(texts) - done)):
            return max(0, share)
        room -= needed
    return REPLY_BYTES


def first_lines(lines: Iterable[str], room: int) -> list[str]:
    kept = []
    for line in lines:
        room -= size(line) + 1
        if room < 0:
            break
        kept.append(line)
    return kept
