"""Approximate nearest neighbours: points lie in k-means cells, and a query visits the nearest."""

import math
from itertools import chain

import numpy as np
from scipy import sparse

from fewlabel.arrays import Floats, Ints
from fewlabel.graph.ranking import closest, lift_points, lift_queries, smallest
from fewlabel.runtime.parallel import blocks, parallel_map

KMEANS_ROUNDS = 4
NEIGHBORS_AT_ONCE = 2**20

Candidates = tuple[Ints, Ints, Floats]
"""Pairs of a query and a point, with their scores."""


class InvertedFileIndex:
    """Finds most of each query's `k` nearest points, in the `searched` cells nearest to it."""

    def __init__(self, points: Floats, k: int, searched: int) -> None:
        count = max(1, min(math.isqrt(len(points)), len(points) // (4 * k)))
        centres = kmeans(points, count)
        cells = closest(points, centres, 1)[:, 0]
        # A query's first cell must hold k points: they bound the distances worth keeping elsewhere.
        big = np.bincount(cells, minlength=len(centres)) >= k
        strays, cells = ~big[cells], (np.cumsum(big) - 1)[cells]
        self.k, self.searched, self.centres = k, searched, centres[big]
        if strays.any():
            cells[strays] = closest(points[strays], self.centres, 1)[:, 0]
        self.members = _group(cells, len(self.centres))
        self.lifted = [lift_points(points[rows]).T for rows in self.members]

    def closest(self, queries: Floats) -> Ints:
        """For each query, the rows of the nearest points that were found."""
        homes = closest(queries, self.centres, 1)[:, 0]
        # Queries that share a home visit the same cells, which makes for few and large products.
        order = np.concatenate(_group(homes, len(self.centres)))
        rows = np.empty((len(queries), self.k), np.int32)
        for part in blocks(len(queries), self.k, NEIGHBORS_AT_ONCE):
            rows[order[part]] = self._search(queries[order[part]], homes[order[part]])
        return rows

    def _search(self, queries: Floats, homes: Ints) -> Ints:
        count, k, left = len(self.centres), self.k, lift_queries(queries)
        visits = closest(queries, self.centres, min(self.searched, count))
        visitor, turn = np.nonzero(visits != homes[:, None])
        guests: list[Ints] = [visitor[at] for at in _group(visits[visitor, turn], count)]
        bound = np.empty(len(queries), np.float32)

        def search_home(cell: int, asking: Ints) -> Candidates:
            scores = left[asking] @ self.lifted[cell]
            best = smallest(scores, k)
            kept = np.take_along_axis(scores, best, 1)
            bound[asking] = kept.max(1)
            return asking.repeat(k), self.members[cell][best].ravel(), kept.ravel()

        def search_away(cell: int, asking: Ints) -> Candidates:
            scores = left.take(asking, 0) @ self.lifted[cell]
            closer = np.flatnonzero(scores < bound[asking, None])
            guest, member = np.divmod(closer, scores.shape[1])
            return asking[guest], self.members[cell][member], scores.ravel()[closer]

        found = (
            parallel_map(lambda task: search_home(*task), self._tasks(_group(homes, count))),
            parallel_map(lambda task: search_away(*task), self._tasks(guests)),
        )
        query, point, score = map(np.concatenate, zip(*chain(*found), strict=True))
        return _best_of(query, point, score - bound[query], k)

    def _tasks(self, by_cell: list[Ints]) -> list[tuple[int, Ints]]:
        return [
            (cell, asking[part])
            for cell, asking in enumerate(by_cell)
            for part in blocks(len(asking), len(self.members[cell]), 2**18)
        ]


def _best_of(query: Ints, point: Ints, score: Floats, k: int) -> Ints:
    """For each query, its `k` points of lowest score. No score is above 0.

    Sorting numbers is several times as quick as finding their order, so all three go into one.
    """
    point_bits, query_bits = int(point.max()).bit_length(), int(query.max()).bit_length()
    score_bits = min(31, 63 - point_bits - query_bits)
    # The bits of floats with no sign are in the order of their values.
    levels = ~np.abs(score).view(np.int32) & (2**31 - 1)
    keys = query << score_bits
    keys |= levels >> (31 - score_bits)
    keys <<= point_bits
    keys |= point
    keys.sort()
    counts = np.bincount(query)
    return keys[(np.cumsum(counts) - counts)[:, None] + np.arange(k)] & (2**point_bits - 1)


def _group(keys: Ints, groups: int) -> list[Ints]:
    """For each key from 0 to `groups`, the positions that hold it."""
    order = np.argsort(keys.astype(np.uint16), kind="stable")  # Short keys get a radix sort.
    return np.split(order, np.cumsum(np.bincount(keys, minlength=groups))[:-1])


def kmeans(points: Floats, count: int) -> Floats:
    """Up to `count` rough centres. Cells need only be compact, so a sample and a few rounds do."""
    sample = points[np.random.default_rng(0).permutation(len(points))[: 40 * count]]
    centres = sample[:count]
    for _ in range(KMEANS_ROUNDS):
        cells = closest(sample, centres, 1)[:, 0]
        membership = sparse.csr_array((np.ones(len(cells)), (cells, np.arange(len(cells)))))
        sizes = membership.sum(1)
        centres = (membership @ sample)[sizes > 0] / sizes[sizes > 0, None]
    return centres
