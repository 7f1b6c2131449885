"""Euclidean nearest neighbours: exact when that is quick, else searched in k-means cells."""

from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.graph.accelerator import accelerator_for, closest_on
from fewlabel.graph.cells import InvertedFileIndex
from fewlabel.graph.ranking import closest
from fewlabel.runtime.memory import require_memory
from fewlabel.runtime.parallel import blocks, cores, parallel_map

TREE_DIMENSIONS = 8
"""Up to here a k-d tree is exact and faster than matrix products, at any size."""
EXACT_PAIRS, EXACT_POINTS = 15_000**2, 5000
CELLS_SEARCHED = 10
FEWER_NEIGHBORS = "Set `neighbors` lower, or use fewer items."


class Neighbors(NamedTuple):
    """For each query, its neighbours' row numbers and squared distances, nearest first."""

    rows: Ints
    distances: Floats


def nearest(
    queries: Floats, points: Floats, k: int, device: str = "cpu", cells: int = CELLS_SEARCHED
) -> Neighbors:
    """The `k` rows of `points` nearest to each query, or all of them if there are fewer.

    A large search on the processor is approximate: with fewer `cells` it is quicker and rougher.
    """
    k, pairs = min(k, len(points)), len(queries) * len(points)
    if len(queries) * k > 10**6:  # Asking for the free memory takes longer than a small search.
        work = f"Finding {k:,} neighbours for each of {len(queries):,} items"
        require_memory(16 * len(queries) * k + points.nbytes, work, FEWER_NEIGHBORS)
    if points.shape[1] <= TREE_DIMENSIONS:
        from scipy.spatial import KDTree  # It takes longer to load than most predictions take.

        distances, rows = KDTree(points).query(queries, range(1, k + 1), workers=cores())
        return Neighbors(rows, np.square(distances, out=distances))
    if pairs <= EXACT_PAIRS or len(points) <= EXACT_POINTS:
        return exact(queries, points, k)
    if gpu := accelerator_for(pairs, device):
        return _measured(queries, points, closest_on(gpu, queries, points, k))
    return approximate(queries, points, k, cells)


def exact(queries: Floats, points: Floats, k: int) -> Neighbors:
    return _measured(queries, points, closest(queries, points, k))


def approximate(queries: Floats, points: Floats, k: int, cells: int = CELLS_SEARCHED) -> Neighbors:
    return _measured(queries, points, InvertedFileIndex(points, k, cells).closest(queries))


def _measured(queries: Floats, points: Floats, rows: Ints) -> Neighbors:
    """Distances from the differences: the products that ranked the rows lose small ones."""
    distances = np.empty(rows.shape, np.result_type(queries, points))

    def measure(part: slice) -> None:
        differences = points.take(rows[part], 0) - queries[part, None]
        squared = np.einsum("ijk,ijk->ij", differences, differences)
        order = squared.argsort(1, kind="stable")
        rows[part] = np.take_along_axis(rows[part], order, 1)
        distances[part] = np.take_along_axis(squared, order, 1)

    points = np.ascontiguousarray(points)  # Else `take` would copy it for every block.
    parallel_map(measure, blocks(len(rows), rows.shape[1] * points.shape[1], 2**18))
    return Neighbors(rows, distances)
