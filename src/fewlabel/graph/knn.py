"""The nearest-neighbour graph that every graph method works on."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from fewlabel.arrays import Floats, Ints, distinct_rows, normalize_rows, one_hot
from fewlabel.graph.neighbors import FEWER_NEIGHBORS, Neighbors, nearest
from fewlabel.labels import UNLABELED
from fewlabel.runtime.memory import require_memory
from fewlabel.runtime.parallel import blocks, stack_blocks

BYTES_PER_EDGE = 60
"""At the peak of building a graph and solving on it."""
CACHED_NODES = 30_000
"""A larger graph gives neighbours near numbers, or its solvers would mostly wait for memory."""


class Graph:
    """W_ij = exp(-4 d_ij^2 / d_ik^2) over each node's k nearest, made symmetric (Calder 2020).

    Equal rows share one node. Otherwise a row repeated k times would see only its own copies.
    """

    def __init__(self, x: Floats, neighbors: int = 10, device: str = "cpu") -> None:
        self.row_of_node, self.node_of_row = distinct_rows(x)
        size = len(self.row_of_node)
        k = min(neighbors + 1, size)
        work = f"A graph of {size:,} items with {k - 1:,} neighbours each"
        require_memory(BYTES_PER_EDGE * size * k + 2 * x.nbytes, work, FEWER_NEIGHBORS)
        self.points = x[self.row_of_node]
        rows, distances = nearest(self.points, self.points, k, device)
        halves = edge_weights(distances) / 2
        if size > 1:  # A lone node keeps its loop, so that no degree is zero.
            halves[rows == np.arange(size)[:, None]] = 0
        index = np.int32 if 2 * rows.size < 2**31 else np.int64
        edges = halves.ravel(), rows.astype(index).ravel(), np.arange(size + 1, dtype=index) * k
        directed = sparse.csr_array(edges, shape=(size, size))
        self.weights = directed + directed.T
        if size > CACHED_NODES:
            self._renumber(reverse_cuthill_mckee(self.weights, symmetric_mode=True))
        self.degrees: Floats = self.weights.sum(1)

    def _renumber(self, order: Ints) -> None:
        self.weights, self.points = self.weights[order][:, order], self.points[order]
        self.row_of_node = self.row_of_node[order]
        self.node_of_row = np.argsort(order)[self.node_of_row]

    @cached_property
    def normalized(self) -> sparse.csr_array:
        """S = D^-1/2 W D^-1/2."""
        scale, scaled = self.degrees**-0.5, self.weights.copy()
        scaled.data *= scale.repeat(np.diff(scaled.indptr)) * scale[scaled.indices]
        return scaled

    @cached_property
    def components(self) -> Ints:
        """For each node, the number of the connected component that it lies in."""
        # In a symmetric graph, strong components are the same and are found without a transpose.
        return connected_components(self.weights, connection="strong")[1]

    def reach(self, seeds: Floats) -> int:
        """How many edges the labels must cross to get to 95% of the nodes that they can get to."""
        reached, counts = seeds.any(1), [0]
        while (count := np.count_nonzero(reached)) > counts[-1]:
            counts.append(int(count))
            reached = reached | (self.weights @ reached.astype(np.float32) > 0)
        return int(np.searchsorted(counts, 0.95 * counts[-1]))

    def far_alpha(self, seeds: Floats, least: float) -> float:
        """An alpha of at least `least` with which spreading carries the seeds all over the graph.

        Scores fade within about (1 - alpha)^-1/2 edges, and long, thin clusters need more.
        """
        return max(least, 1 - self.reach(seeds) ** -2)

    def cut(self, codes: Ints) -> float:
        """The weight of the edges that join different classes, as a share of what chance gives."""
        members = one_hot(codes[self.row_of_node], codes.max() + 1)
        total = self.degrees.sum()
        across = 1 - (members * (self.weights @ members)).sum() / total
        by_chance = 1 - ((self.degrees @ members / total) ** 2).sum()
        return float(max(across, 0) / by_chance) if by_chance > 1e-4 else 1.0

    def trust(self, codes: Ints) -> float:
        """From 0 to 1: the more edges that boundaries cross, the less they follow real gaps."""
        return float(np.exp(-5 * self.cut(codes)))

    def seeds(self, codes: Ints, classes: int) -> Floats:
        """Y: for each node the mean one-hot label of its rows, or zeros if none is labelled."""
        known = codes != UNLABELED
        counts = np.zeros((len(self.points), classes), np.float32)
        np.add.at(counts, self.node_of_row[known], one_hot(codes[known], classes))
        return counts / np.maximum(counts.sum(1, keepdims=True), 1)


def edge_weights(squared_distances: Floats) -> Floats:
    reach = np.maximum(squared_distances[:, -1:], np.finfo(np.float32).tiny)
    return np.exp(-4 * squared_distances / reach).astype(np.float32)


def interpolate(
    queries: Floats, points: Floats, values: Floats, neighbors: int, device: str = "cpu"
) -> Floats:
    """The weighted mean of `values` over each query's nearest points; at a point, its value."""
    return mean_over(nearest(queries, points, neighbors, device), values)


def mean_over(found: Neighbors, values: Floats) -> Floats:
    """`interpolate`, with neighbours that are already found."""
    rows, distances = found

    def mean(part: slice) -> Floats:
        squared = distances[part]
        weights = np.where(squared[:, :1] == 0, squared == 0, edge_weights(squared))
        weights = weights.astype(values.dtype)
        return np.einsum("ij,ijk->ik", normalize_rows(weights), values[rows[part]])

    return stack_blocks(mean, blocks(len(rows), rows.shape[1] * values.shape[1]))
