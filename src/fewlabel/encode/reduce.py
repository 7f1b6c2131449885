"""Principal components, and the common scale of dense embeddings."""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from fewlabel.arrays import Floats, Ints
from fewlabel.store.model import Stored

EMBEDDING_VARIANCE = 24.0
"""An embedding's total variance: it counts for as much as this many standardised columns."""
SAMPLE_ROWS = 10_000
EXACT_COLUMNS = 1024


def sample_rows(x: Any, count: int = SAMPLE_ROWS) -> Any:
    """At most `count` rows, the same ones every time."""
    size = x.shape[0]
    return x if size <= count else x[np.sort(np.random.default_rng(0).permutation(size)[:count])]


def principal_axes(x: Any, count: int) -> Floats:
    """Up to `count` directions of greatest variance, as columns. `x` may be sparse."""
    x = sample_rows(x)
    mean = np.asarray(x.mean(0), np.float32).ravel()
    if sparse.issparse(x) or x.shape[1] > EXACT_COLUMNS:
        # A randomised range finder (Halko 2011). Centring is applied to the products alone.
        rng = np.random.default_rng(0)
        basis = rng.standard_normal((x.shape[1], min(count + 10, *x.shape)), np.float32)
        for _ in range(2):
            basis = _orthonormal(x.T @ _orthonormal(x @ basis - mean @ basis))
        return basis @ principal_axes(x @ basis, count)
    centred = x - mean
    variances, axes = linalg.eigh(centred.T @ centred, driver="evd")
    real = np.count_nonzero(variances > 1e-6 * variances[-1])
    return np.ascontiguousarray(axes[:, ::-1][:, : max(1, min(count, real))], np.float32)


def _orthonormal(x: Floats) -> Floats:
    """A basis of the columns' span, from their Gram matrix, which is much quicker than QR."""
    variances, axes = linalg.eigh(x.T.astype(float) @ x)
    real = variances >= 1e-9 * variances[-1]
    return x @ (axes[:, real] / np.sqrt(variances[real] + 1e-30)).astype(np.float32)


def unit_rows(x: Floats) -> Floats:
    return x / _lengths(x)[:, None]


def _lengths(x: Floats) -> Floats:
    return np.maximum(np.sqrt(np.einsum("ij,ij->i", x, x)), 1e-12)


class Projection(Stored, tag="Projection"):
    """Rows as their first principal components."""

    def __init__(self, x: Any, count: int) -> None:
        self.axes = principal_axes(x, count)
        self.offset = np.asarray(x.mean(0), np.float32).ravel() @ self.axes

    def __call__(self, x: Any) -> Floats:
        components = x @ self.axes
        components -= self.offset
        return components


class Sphere(Stored, tag="Sphere"):
    """Embeddings centred and put on one sphere, where distance is the angle between them."""

    def __init__(self, x: Floats, share: float = 1.0) -> None:
        self.centre = (1 / _lengths(x)) @ x / len(x)
        self.radius = (share * EMBEDDING_VARIANCE) ** 0.5

    def __call__(self, x: Floats) -> Floats:
        centred = unit_rows(x)
        centred -= self.centre
        centred *= (self.radius / _lengths(centred))[:, None]
        return centred


def fullest_columns(items: sparse.csr_array, count: int) -> Ints:
    columns, counts = np.unique(items.indices, return_counts=True)
    fullest = np.sort(columns[np.argsort(-counts, kind="stable")[:count]])
    return fullest if len(fullest) else np.zeros(1, int)
