"""Fits the whole model. Each stage learns from what the one before says of sites that it has not seen."""

import zlib
from collections.abc import Sequence

import numpy as np

from lagotto.reading.html.features import neighbour_features, page_features
from lagotto.reading.html.model import BlockClassifier
from training.examples import TrainingExample
from training.network import fit_network
from training.scorers import LogisticScorers

_PARTS = 4


def fold_of(site: str, folds: int, salt: str = "") -> int:
    return zlib.crc32(f"{site}{salt}".encode()) % folds


def fit(examples: Sequence[TrainingExample], seed: int) -> BlockClassifier:
    random = np.random.default_rng(seed)
    parts = np.array([fold_of(example.site, _PARTS, "part") for example in examples])
    original = np.array([example.original for example in examples])
    scorers = LogisticScorers(examples)
    tables = [scorers.fit(np.flatnonzero(original & (parts != part))) for part in range(_PARTS)]
    features = [
        page_features(
            each.layout, each.layout.names.score(tables[part][0]), each.layout.words.score(tables[part][1])
        )
        for each, part in zip(examples, parts, strict=True)
    ]

    labels = np.concatenate([example.labels for example in examples])
    weights = np.concatenate([example.weights for example in examples])
    row_parts = parts.repeat([example.layout.count for example in examples])
    used = weights > 0

    def rows(pages: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([page.T[each.weights > 0] for page, each in zip(pages, examples, strict=True)])

    weightings = [(weights * (row_parts != part))[used] for part in range(_PARTS)]
    first = fit_network(rows(features), labels[used], weightings, 0.2, random)
    features = [
        neighbour_features(each.layout, first.logits(page)[part])
        for each, page, part in zip(examples, features, parts, strict=True)
    ]
    second = fit_network(rows(features), labels[used], [weights[used]], 0.1, random)
    names, words = (np.mean(each, axis=0) for each in zip(*tables, strict=True))
    return BlockClassifier(names, words, first, second)
