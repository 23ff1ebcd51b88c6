"""The two logistic models: one for class names, one for the wording of a block."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize, sparse, special

from lagotto.reading.html.layout import Layout
from lagotto.reading.html.ngrams import BITS, HashedNgrams
from training.examples import TrainingExample

_STEPS = 25


class LogisticScorers:
    """Fits the two logistic models. It holds the pages as sparse matrices, so that subsets are cheap."""

    def __init__(self, examples: Sequence[TrainingExample]) -> None:
        self._names = [_matrix(each.layout.names) for each in examples]
        self._words = [_matrix(each.layout.words) for each in examples]
        self._tasks = [_tasks(each.layout, each.labels, each.weights) for each in examples]

    def fit(self, chosen: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        """Weights for names (each alone, then summed down a block's path) and for words."""
        names, words = (
            sparse.vstack([each[n] for n in chosen], "csr") for each in (self._names, self._words)
        )
        alone, path, wording = zip(*(self._tasks[n] for n in chosen), strict=True)
        columns = [_fit(names, alone, 0.07), _fit(names, path, 0.3)]
        return np.column_stack(columns), _fit(words, wording, 0.03)[:, None]


def _matrix(ngrams: HashedNgrams) -> sparse.csr_array:
    edges = np.append(ngrams.starts, len(ngrams.hashes)).astype(np.int32)
    entries = ngrams.scale.repeat(np.diff(edges)), ngrams.hashes.astype(np.int32), edges
    return sparse.csr_array(entries, shape=(len(ngrams.starts), 1 << BITS))


def _tasks(page: Layout, labels: np.ndarray, weights: np.ndarray) -> list[tuple]:
    """For each model: which strings each example adds up, the example's label, and its weight."""
    known = weights > 0
    in_box, right = page.in_boxes(np.array([weights, weights * labels]))
    unit_weights = np.sqrt(np.append(weights, in_box) * weights.sum() / max(known.sum(), 1))
    unit_labels = np.append(labels, right / np.maximum(in_box, 1e-9))
    names = _pick(page.names)
    blocks = np.concatenate([np.arange(page.count), *map(np.arange, page.starts, page.ends)])
    units = np.arange(names.shape[0]).repeat(np.append(np.ones(page.count, int), page.ends - page.starts))
    paths = sparse.csr_array((np.ones(len(units), np.float32), (blocks, units))) @ names
    return [
        (names, unit_labels, unit_weights),
        (paths[known], labels[known], weights[known]),
        (_pick(page.words)[known], labels[known], weights[known]),
    ]


def _pick(ngrams: HashedNgrams) -> sparse.csr_array:
    return sparse.eye_array(len(ngrams.starts), dtype=np.float32, format="csr")[ngrams.which]


def _fit(strings: sparse.csr_array, tasks: Sequence[tuple], penalty: float) -> np.ndarray:
    parts, labels, weights = zip(*tasks, strict=True)
    examples = sparse.block_diag(parts, "csr")
    labels, weights = np.concatenate(labels), np.concatenate(weights)
    # Dividing by the curvature lets rare runs of letters converge as fast as common ones.
    scale = (strings.power(2).T @ (examples.T @ weights.astype(np.float32)) / 4 + penalty) ** -0.5

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        w = scaled * scale
        logits = examples @ (strings @ w.astype(np.float32))
        errors = (weights * (special.expit(logits) - labels)).astype(np.float32)
        value = weights @ (np.logaddexp(0, logits) - labels * logits) + penalty * (w @ w) / 2
        return value, (strings.T @ (examples.T @ errors) + penalty * w) * scale

    found = optimize.minimize(
        loss, np.zeros(1 << BITS), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS}
    )
    return (found.x * scale).astype(np.float32)
