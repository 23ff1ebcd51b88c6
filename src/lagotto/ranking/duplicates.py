"""Pages that say the same thing: mirrors, print views and syndicated copies."""

from collections.abc import Sequence


def near_duplicates(texts: Sequence[str]) -> set[int]:
    """The indexes of texts that repeat an earlier one."""
    kept: list[set[str]] = []
    copies = set()
    for index, text in enumerate(texts):
        lines = {line for line in text[:50_000].split("\n") if len(line) > 40}
        if lines and any(len(lines & other) >= 0.8 * len(lines | other) for other in kept):
            copies.add(index)
        else:
            kept.append(lines)
    return copies
