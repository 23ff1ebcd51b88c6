"""BM25 over one pool of texts."""

import math

from lagotto.ranking.words import fold, prose, terms

_K1, _B = 1.2, 0.75


class Pool:
    def __init__(self, query: str) -> None:
        self._terms = terms(query)
        self._counts: list[dict[str, int]] = []
        self._lengths: list[int] = []

    def add(self, text: str) -> None:
        text = fold(prose(text))
        self._lengths.append(len(text))
        self._counts.append(
            {t: n for t, find in self._terms.items() if t in text and (n := len(find.findall(text)))}
        )

    def scores(self) -> list[float]:
        size = len(self._counts)
        if not size:
            return []
        holders = {t: sum(t in counts for counts in self._counts) for t in self._terms}
        weight = {t: math.log(1 + (size - n + 0.5) / (n + 0.5)) for t, n in holders.items()}
        whole, usual = sum(weight.values()) or 1, sum(self._lengths) / size or 1
        return [
            min(
                1,
                sum(
                    weight[t] * n * (_K1 + 1) / (n + _K1 * (1 - _B + _B * length / usual))
                    for t, n in counts.items()
                )
                / whole
                / 1.5,
            )
            for counts, length in zip(self._counts, self._lengths, strict=True)
        ]
