"""Short strings as hashed runs of four bytes, which suits every script and every way of naming classes."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.intp]

BITS = 16


class HashedNgrams(NamedTuple):
    """Some strings, as the hashes of their runs of four bytes."""

    hashes: Indices  # of every distinct string, end to end
    starts: Indices  # where each distinct string's hashes begin
    scale: Floats  # keeps long strings from outweighing short ones
    which: Indices  # for each string given, its number among the distinct ones

    @classmethod
    def of(cls, strings: Sequence[str]) -> "HashedNgrams":
        numbers: dict[str, int] = {}
        which = [numbers.setdefault(string, len(numbers)) for string in strings]
        data = _joined(numbers)
        [marks] = (np.frombuffer(data, np.uint8) == 0).nonzero()
        scale = (marks[1:] - marks[:-1]).astype(np.float32) ** -0.5
        return cls(_hashes(data), marks[:-1], scale, np.array(which, np.intp))

    def share_with(self, other: str) -> Floats:
        """How much of each string `other` has too."""
        found = np.zeros(1 << BITS, np.uint8)
        found[_hashes(_joined([other]))] = 1
        counts = np.add.reduceat(found.take(self.hashes), self.starts, dtype=np.uint16)
        shares: Floats = (counts * self.scale**2)[self.which]
        return shares

    def score(self, weights: Floats) -> Floats:
        """Each string's sum of `weights`, which has a row for each hash."""
        sums = np.add.reduceat(weights.take(self.hashes, axis=0), self.starts)
        scores: Floats = (sums * self.scale[:, None]).take(self.which, axis=0)
        return scores


def _joined(strings: Iterable[str]) -> bytes:
    """The parser leaves no NUL in text, so that can mark where each string begins."""
    return ("\0" + " \0".join(strings) + " \0  ").encode(errors="replace").lower()


def _hashes(data: bytes) -> Indices:
    runs = np.ndarray(len(data) - 3, "<u4", data, strides=(1,)).copy()  # aligned, for quick arithmetic
    runs *= 2654435761
    runs >>= 32 - BITS
    return runs.astype(np.intp)
