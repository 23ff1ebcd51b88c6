"""Pages that say the same thing: mirrors, print views and syndicated copies.

Phrases from all over one text are looked for in the other, near the same place. That works in any script,
and costs the same for a page of any length. Unrelated pages part after a few phrases.
"""

import re
from collections.abc import Sequence

_PHRASES = 32
_FEWEST_PHRASES = 6
_PHRASE_LENGTH = 40
_MAY_MISS = 0.13  # of the phrases
_SHORT = 300  # characters; a shorter text is a copy only if it is the same
_REACH = 10_000  # characters either side of the expected place
# No markup and no link target, which differ between copies; a long address has no space or non-ASCII letter.
_PHRASE = re.compile(rf"[^\0-\x1f!-~][^\n\[\]()*_`#|/]{{{_PHRASE_LENGTH - 1}}}")


def near_duplicates(texts: Sequence[str]) -> set[int]:
    """The indexes of texts that repeat an earlier one. A blank text repeats nothing."""
    kept: list[_PhraseSample] = []
    copies = set()
    for index, text in enumerate(texts):
        if not text or text.isspace():
            continue
        sample = _PhraseSample(text)
        if any(sample.is_copy_of(earlier) for earlier in kept):
            copies.add(index)
        else:
            kept.append(sample)
    return copies


class _PhraseSample:
    """A text, and phrases taken from it at even steps."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._phrases: list[re.Match[str]] = []
        if len(text) < _SHORT:
            return
        step = max(_PHRASE_LENGTH, len(text) // _PHRASES)
        for start in range(0, len(text), step):
            if phrase := _PHRASE.search(text, start, start + min(step, 200) + _PHRASE_LENGTH):
                self._phrases.append(phrase)

    def is_copy_of(self, other: "_PhraseSample") -> bool:
        return self.text == other.text or (self.is_within(other.text) and other.is_within(self.text))

    def is_within(self, other: str) -> bool:
        if len(self._phrases) < _FEWEST_PHRASES or not 0.5 < len(other) / len(self.text) < 2:
            return False
        misses = 0
        for phrase in self._phrases:
            expected = phrase.start() * len(other) // len(self.text)
            if other.find(phrase[0], max(0, expected - _REACH), expected + _REACH) < 0:
                misses += 1
            if misses > _MAY_MISS * len(self._phrases):
                return False
        return True
