"""Points in order of distance, from matrix products: what the exact search and the cells share."""

import math

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.runtime.parallel import blocks, stack_blocks

FREE_BITS = np.finfo(np.float64).nmant - np.finfo(np.float32).nmant
NOT_ZERO = 2.0**-1000
"""Changes no score but 0, which its last bits would make subnormal: a processor may flush those."""


def lift_queries(x: Floats) -> Floats:
    """With `lift_points`, one product gives |p|^2 - 2 q.p, which ranks points as distance does."""
    return np.column_stack([x, np.ones(len(x), np.float32)]).astype(np.float32, copy=False)


def lift_points(x: Floats) -> Floats:
    lifted = lift_queries(x)
    lifted[:, :-1] *= -2
    lifted[:, -1] = np.einsum("ij,ij->i", x, x)
    return lifted


def closest(queries: Floats, points: Floats, k: int) -> Ints:
    """For each query, the rows of the `k` nearest points, in no order."""
    right = lift_points(points).T
    parts = blocks(len(queries), len(points) + points.shape[1], 2**19)
    return stack_blocks(lambda part: smallest(lift_queries(queries[part]) @ right, k), parts)


def smallest(scores: Floats, k: int) -> Ints:
    """For each row, the columns of its `k` smallest float32 scores, in no order."""
    if k == 1:
        return scores.argmin(1)[:, None]
    rows, width = scores.shape
    depth = math.isqrt(width // (2 * k))
    if depth < 4:
        # Partitioning numbers is three times as quick as finding their order. So each score, in
        # double precision, carries its column in the last bits, which single precision leaves free.
        keys = np.add(scores, NOT_ZERO, dtype=float)
        keys.view(np.int64)[:] |= np.arange(width)
        keys.partition(k - 1, axis=1)
        return keys.view(np.int64)[:, :k] & (2**FREE_BITS - 1)
    # A minimum costs a tenth of a partition. So deal the columns into piles: the k smallest lie
    # in the k piles with the smallest minima, or among the columns left over.
    piles = width // depth
    minima = scores[:, : depth * piles].reshape(rows, depth, piles).min(1)
    dealt = smallest(minima, k)[:, None] + piles * np.arange(depth)[:, None]
    left_over = np.tile(np.arange(depth * piles, width), (rows, 1))
    columns = np.hstack([dealt.reshape(rows, -1), left_over])
    candidates = scores.ravel().take(columns + width * np.arange(rows)[:, None])
    return np.take_along_axis(columns, smallest(candidates, k), 1)
