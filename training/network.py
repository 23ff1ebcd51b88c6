"""Fits the small networks, with AdamW and dropout on their inputs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy.special import expit

from lagotto.reading.html.model import NetworkEnsemble

_HIDDEN = (48, 24)
_STEPS = 1500
_BATCH = 512
_RATE = 3e-3
_DECAY = 1.0


def fit_network(
    rows: np.ndarray,
    labels: np.ndarray,
    weightings: Sequence[np.ndarray],
    dropout: float,
    random: np.random.Generator,
) -> NetworkEnsemble:
    """One network for each weighting of the rows."""
    weights = sum(weightings)
    sample = rows[random.choice(len(rows), 50_000, p=weights / weights.sum())]
    mean, spread = sample.mean(axis=0), sample.std(axis=0) + 0.02
    low, high = np.quantile(sample, (0.0005, 0.9995), axis=0).astype(np.float32)
    scaled = (rows.clip(low, high) - mean) / spread
    members = []
    for weighting in weightings:
        (first, *matrices), (bias, *biases) = _descend(scaled, labels, weighting, dropout, random)
        # The scaling is folded into the first layer, so that reading a page need not do it.
        layers = zip(
            [first / spread[:, None], *matrices], [bias - (mean / spread) @ first, *biases], strict=True
        )
        members.append([array for matrix, bias in layers for array in (matrix.T, bias[:, None])])
    return NetworkEnsemble(
        low[:, None], high[:, None], *(np.ascontiguousarray(each) for each in zip(*members, strict=True))
    )


def _descend(
    rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, dropout: float, random: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    shapes = list(pairwise((rows.shape[1], *_HIDDEN, 1)))
    matrices = [random.standard_normal(shape, np.float32) * shape[0] ** -0.5 for shape in shapes]
    biases = [np.zeros(shape[1], np.float32) for shape in shapes]
    moments = [(np.zeros_like(array), np.zeros_like(array)) for array in matrices + biases]
    masks = ((random.random((8 * _BATCH, rows.shape[1])) > dropout) / (1 - dropout)).astype(np.float32)
    labels = labels.astype(np.float32)
    for step, batch in enumerate(random.choice(len(rows), (_STEPS, _BATCH), p=weights / weights.sum()), 1):
        offset = random.integers(7 * _BATCH)
        layers = [rows[batch] * masks[offset : offset + _BATCH]]
        for matrix, bias in zip(matrices[:-1], biases, strict=False):
            layers.append(np.maximum(layers[-1] @ matrix + bias, 0))
        errors = [(expit(layers[-1] @ matrices[-1] + biases[-1]) - labels[batch, None]) / _BATCH]
        for matrix, layer in zip(matrices[:0:-1], layers[:0:-1], strict=True):
            errors.insert(0, (errors[0] @ matrix.T) * (layer > 0))
        gradients = [layer.T @ error for layer, error in zip(layers, errors, strict=True)]
        gradients += [error.sum(axis=0) for error in errors]
        rate = _RATE * min(step / 50, 1 - step / _STEPS)
        for array, gradient, (mean, square) in zip(matrices + biases, gradients, moments, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            array -= rate * (mean / (np.sqrt(square) + 1e-7) + _DECAY * array)
    return matrices, biases
