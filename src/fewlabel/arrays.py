"""Names for the kinds of array that pass between layers, and small operations on them."""

from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]


def one_hot(codes: Ints, classes: int) -> Floats:
    """A row for each code. A negative code, which means no label, gets a row of zeros."""
    return (codes[..., None] == np.arange(classes)).astype(np.float32)


def normalize_rows(scores: Floats) -> Floats:
    """Non-negative scores as probabilities. A row of zeros favours no class."""
    positive = np.maximum(scores, 0) + 1e-30
    return positive / _row_sums(positive)


def softmax(logits: Floats) -> Floats:
    """Over the last axis. The floor keeps out subnormal numbers, which slow a CPU a hundredfold."""
    weights = np.subtract(logits, row_maxima(logits)[..., None], dtype=np.result_type(logits, 1.0))
    is_above = weights > -40
    np.exp(np.maximum(weights, -40, out=weights), out=weights)
    weights *= is_above
    weights /= _row_sums(weights)
    return weights


def row_maxima(x: Floats) -> Floats:
    """Over the last axis. NumPy is several times quicker across short rows than along them."""
    return (np.asfortranarray(x) if x.shape[-1] < 32 else x).max(-1)


def _row_sums(x: Floats) -> Floats:
    return np.einsum("...i->...", x)[..., None]  # On short rows, quicker than `sum`.


def sharpen(probabilities: Floats, power: float) -> Floats:
    """p^power, renormalised. The order of the classes stays."""
    return softmax(power * np.log(probabilities + 1e-30))


def power_for(probabilities: Floats, confidence: float, powers: list[float]) -> float:
    """The one of the rising `powers` that sharpens the rows to the nearest mean confidence."""

    @cache
    def excess(power: float) -> float:
        return float(sharpen(probabilities, power).max(1).mean() - confidence)

    above = bisect_left(powers, 0.0, key=excess)
    return min(powers[max(above - 1, 0) : above + 1], key=lambda power: abs(excess(power)))


def squared_distances(x: Floats, points: Floats) -> Floats:
    """From each row of `x` to each of the `points`. scikit-learn's would load `scipy.stats`."""
    return np.maximum((x**2).sum(1)[:, None] + (points**2).sum(1) - 2 * x @ points.T, 0)


def distinct_rows(x: Array) -> tuple[Ints, Ints]:
    """The first copy of each distinct row, in input order, and each row's place among those."""
    # Hashes of 64 bits stand for the rows, so that a million of them need no second copy.
    hashes = chain.from_iterable(map(_hash_rows, np.array_split(x, 1 + x.size // 2**18)))
    keys = np.fromiter(hashes, np.int64, len(x))
    _, firsts, kinds = np.unique(keys, return_index=True, return_inverse=True)
    return np.unique(firsts[kinds], return_inverse=True)


def _hash_rows(x: Array) -> Iterator[int]:
    x = np.ascontiguousarray(x + 0)  # Adding zero makes -0.0 and 0.0 the same bytes.
    return map(hash, x.view(f"V{x.shape[1] * x.itemsize}").ravel().tolist())


def memberships(decided: Array, classes: int) -> Floats:
    """A column of 0 and 1 for each class or tag, from class codes or from a mask of tags."""
    return one_hot(decided, classes) if decided.ndim == 1 else decided.astype(np.float32)
