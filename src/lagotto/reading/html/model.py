"""The block classifier. `training/` fits it, and it ships as plain arrays, which run no code when loaded."""

from functools import cache
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from lagotto.reading.html.features import neighbour_features, page_features
from lagotto.reading.html.layout import Layout
from lagotto.reading.html.ngrams import Floats

SHIPPED_FILE = Path(__file__).with_name("model.npz")
_BATCH = 4096  # blocks; keeps a huge page's hidden layers small


class NetworkEnsemble(NamedTuple):
    """Several small networks with two hidden layers, stacked along the first axis of each array."""

    low: Floats  # features are held to the range seen in training
    high: Floats
    weights1: Floats
    bias1: Floats
    weights2: Floats
    bias2: Floats
    weights3: Floats
    bias3: Floats

    def logits(self, features: Floats) -> Floats:
        """One row for each network."""
        if features.shape[1] > _BATCH:
            return np.hstack(
                [self.logits(features[:, at : at + _BATCH]) for at in range(0, features.shape[1], _BATCH)]
            )
        layer = np.maximum(features, self.low)
        np.minimum(layer, self.high, out=layer)
        for weights, bias in ((self.weights1, self.bias1), (self.weights2, self.bias2)):
            layer = weights @ layer
            layer += bias
            np.maximum(layer, 0, out=layer)
        logits: Floats = (self.weights3 @ layer + self.bias3)[:, 0]
        return logits


class BlockClassifier(NamedTuple):
    """The model that tells main content from boilerplate: two tables of weights, and two networks."""

    names: Floats  # for the n-grams of class names
    words: Floats  # for the n-grams of a block's opening
    first: NetworkEnsemble  # reads `page_features`
    second: NetworkEnsemble  # reads `neighbour_features`

    def logits(self, page: Layout) -> Floats:
        """The log odds that each block is main content."""
        features = page_features(page, page.names.score(self.names), page.words.score(self.words))
        first = self.first.logits(features).mean(axis=0)
        both: Floats = (first + self.second.logits(neighbour_features(page, first)).mean(axis=0)) / 2
        return both

    def save(self, path: Path) -> None:
        np.savez_compressed(path, self.names.astype("f2"), self.words.astype("f2"), *self.first, *self.second)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path, allow_pickle=False) as file:
            names, words, *rest = (array.astype(np.float32) for array in file.values())
        half = len(rest) // 2
        return cls(names, words, NetworkEnsemble(*rest[:half]), NetworkEnsemble(*rest[half:]))


@cache
def shipped_classifier() -> BlockClassifier:
    return BlockClassifier.load(SHIPPED_FILE)
