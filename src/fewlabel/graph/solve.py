"""Spread labels over a graph. Each function takes seeds Y, a column a class, and gives scores F.

L = D - W is the graph's Laplacian. With G = D^1/2 F, each system becomes one in I - S, which
conjugate gradients solve in far fewer rounds.
"""

import math

import numpy as np
from scipy import sparse

from fewlabel.arrays import Floats, Mask
from fewlabel.graph.knn import Graph
from fewlabel.runtime.parallel import cores, parallel_map

MAX_ROUNDS = 5000
THREADED_ENTRIES = 20_000
MOST_COLUMNS = 32
"""Solved together. More would only take memory, and fall out of the cache."""


def harmonic(graph: Graph, seeds: Floats, tolerance: float = 1e-6) -> Floats:
    """L_uu F_u = W_ul Y_l, with F_l = Y_l (Zhu 2003)."""
    free = ~seeds.any(1)
    root = np.sqrt(graph.degrees)[:, None]
    scores = root * seeds
    from_free = graph.normalized[free]
    scores[free] = solve(from_free[:, free], 1, from_free @ scores, tolerance)
    return scores / root


def spreading(graph: Graph, seeds: Floats, alpha: float, tolerance: float = 1e-6) -> Floats:
    """The limit of F <- alpha S F + (1 - alpha) Y (Zhou 2004)."""
    return solve(graph.normalized, alpha, (1 - alpha) * seeds, tolerance)


def poisson(graph: Graph, seeds: Floats, decay: float, tolerance: float) -> Floats:
    """(L + decay D) F = B, where B is Y less the mean label on labelled nodes (Calder 2020).

    The mean is taken in each connected component: F drifts unless B sums to 0 in each.
    """
    sources = seeds - seeds.any(1, keepdims=True) * mean_label_by_component(graph, seeds)
    root = np.sqrt(graph.degrees)[:, None]
    kept = 1 / (1 + decay)
    return solve(graph.normalized, kept, sources / root, tolerance) * (kept / root)


def mean_label_by_component(graph: Graph, seeds: Floats) -> Floats:
    """For each node, the mean label in its connected component; zeros if that holds no label."""
    sums = np.zeros((graph.components.max() + 1, seeds.shape[1]), seeds.dtype)
    labeled = seeds.any(1)
    np.add.at(sums, graph.components[labeled], seeds[labeled])
    return (sums / np.maximum(sums.sum(1, keepdims=True), 0.5))[graph.components]


def solve(s: sparse.csr_array, alpha: float, b: Floats, tolerance: float) -> Floats:
    """X with (I - alpha s) X = b, to a residual of `tolerance` relative to each column of `b`."""
    threads = cores() if b.size > THREADED_ENTRIES else 1
    rounds = math.ceil(b.shape[1] / (threads * MOST_COLUMNS))
    shares = np.array_split(b, min(threads * rounds, b.shape[1]), axis=1)
    s = s.astype(b.dtype, copy=False)
    return np.hstack(parallel_map(lambda b: _conjugate_gradients(s, alpha, b, tolerance), shares))


def _conjugate_gradients(s: sparse.csr_array, alpha: float, b: Floats, tolerance: float) -> Floats:
    """All columns at once: SciPy's solver takes one, and would read the graph once for each."""
    x, residual, direction = np.zeros(b.shape, b.dtype), b.copy(), b.copy()
    squared = _column_dots(residual, residual)
    goal = tolerance**2 * squared
    for _ in range(MAX_ROUNDS):
        unsolved = squared > goal
        if not unsolved.any():
            break
        image = s @ direction
        image *= -alpha
        image += direction
        curvature = _column_dots(direction, image)
        length = _ratio(squared, curvature, unsolved & (curvature > 0))
        x += length * direction
        image *= length
        residual -= image
        squared, before = _column_dots(residual, residual), squared
        direction *= _ratio(squared, before, unsolved)
        direction += residual
    return x


def _column_dots(a: Floats, b: Floats) -> Floats:
    return np.einsum("ij,ij->j", a, b)


def _ratio(a: Floats, b: Floats, where: Mask) -> Floats:
    return np.divide(a, b, out=np.zeros_like(a), where=where)
