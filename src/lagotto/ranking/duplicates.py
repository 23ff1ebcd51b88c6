"""Pages that say the same thing: mirrors, print views and syndicated copies.

Phrases from all over one text are looked for in the other, near the same place. That works in any script,
and costs the same for a page of any length. Unrelated pages part after a few phrases.
"""

import re
from collections.abc import Sequence

_PHRASES = 32
_MAY_MISS = 0.13  # of the phrases
_SHORT = 300  # characters; a shorter text is a copy only if it is the same
_REACH = 10_000  # characters either side of the expected place
# No markup and no link target, which differ between copies; a long address has no space or non-ASCII letter.
_PHRASE = re.compile(r"[^\0-\x1f!-~][^\n\[\]()*_`#|/]{39}")


def near_duplicates(texts: Sequence[str]) -> set[int]:
    """The indexes of texts that repeat an earlier one. A blank text repeats nothing."""
    kept: list[_Sampled] = []
    copies = set()
    for index, text in enumerate(texts):
        if not text or text.isspace():
            continue
        new = _Sampled(text)
        if any(text == old.text or (new.is_within(old.text) and old.is_within(text)) for old in kept):
            copies.add(index)
        else:
            kept.append(new)
    return copies


class _Sampled:
    def __init__(self, text: str) -> None:
        self.text = text
        step = max(40, len(text) // _PHRASES)
        places = range(0, len(text), step) if len(text) >= _SHORT else ()
        self._phrases = [
            found for at in places if (found := _PHRASE.search(text, at, at + min(step, 200) + 40))
        ]

    def is_within(self, other: str) -> bool:
        if len(self._phrases) < 6 or not 0.5 < len(other) / len(self.text) < 2:
            return False
        misses = 0
        for phrase in self._phrases:
            place = phrase.start() * len(other) // len(self.text)
            misses += other.find(phrase[0], max(0, place - _REACH), place + _REACH) < 0
            if misses > _MAY_MISS * len(self._phrases):
                return False
        return True
