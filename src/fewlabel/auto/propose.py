"""What the semi-supervised learners work with: the items' graph, and labels to carry over it."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from fewlabel.arrays import Floats, Ints, normalize_rows, sharpen
from fewlabel.auto.models.ridge import LeaveOneOutRidge
from fewlabel.auto.settings import (
    COMPONENTS,
    NEIGHBORS,
    NOISE_ITEMS,
    NOISE_RIDGE,
    SHARPENING,
    SOFT_LIMIT,
)
from fewlabel.auto.sizes import match_sizes
from fewlabel.encode.reduce import Projection, sample_rows
from fewlabel.graph.knn import Graph
from fewlabel.graph.metric import quiet_axes
from fewlabel.graph.propagation import smooth
from fewlabel.graph.solve import spreading
from fewlabel.methods.shares import label_shares
from fewlabel.runtime.parallel import blocks, stack_blocks


class TableProjection(Projection, tag="TableProjection"):
    """Components in which neither an extreme value nor the noise sets the distances."""

    def __init__(self, x: Floats) -> None:
        super().__init__(_drawn_in(sample_rows(x)), COMPONENTS)
        axes = quiet_axes(_graph_of(self(sample_rows(x, NOISE_ITEMS))), NOISE_RIDGE)
        self.axes, self.offset = self.axes @ axes, self.offset @ axes

    def __call__(self, x: Floats) -> Floats:
        project = super().__call__
        return stack_blocks(lambda part: project(_drawn_in(x[part])), blocks(*x.shape))


def _drawn_in(x: Floats) -> Floats:
    return np.tanh(x / SOFT_LIMIT) / math.tanh(1 / SOFT_LIMIT)  # 0 and 1 stay as they are.


def _graph_of(points: Floats, device: str = "cpu") -> Graph:
    # Among very few items, the usual number of neighbours would join each to all others.
    return Graph(points, min(NEIGHBORS, max(2, len(points) // 4)), device)


class Geometry:
    """How the items lie. No label affects it, so the folds share it."""

    def __init__(self, x: Floats, is_tabular: bool, device: str = "cpu") -> None:
        self.x, self.is_tabular, self.device = x, is_tabular, device
        self.projection = TableProjection(x) if is_tabular else Projection(x, COMPONENTS)
        self.components = self.projection(x)
        self.graph = self.graph_of(self.components)

    @cached_property
    def ridge(self) -> LeaveOneOutRidge:
        """On all the columns, and not only the components."""
        return LeaveOneOutRidge(self.x)

    def graph_of(self, points: Floats) -> Graph:
        return _graph_of(points, self.device)


class Propagation:
    """One run on one set of labels. `first_guess` holds the probabilities from those alone."""

    def __init__(self, geometry: Geometry, codes: Ints, first_guess: Floats) -> None:
        self.geometry, self.codes, self.first_guess = geometry, codes, first_guess
        self.shares = label_shares(codes).astype(np.float32)
        self._results: dict[object, Any] = {}

    def once[Result](self, work: Callable[[Propagation], Result]) -> Result:
        """`work(self)`, done when first asked for and then shared by all that build on it."""
        if work not in self._results:
            self._results[work] = work(self)
        return self._results[work]

    def smooth(
        self, graph: Graph, guesses: Floats, alpha: float, sizes: Floats | None = None
    ) -> Floats:
        """Sharpen, keep to any `sizes` of the classes, and average over the neighbours.

        Repeated, this moves the boundaries to where the graph is thin.
        """
        guesses = sharpen(guesses, SHARPENING)
        guesses = guesses if sizes is None else match_sizes(guesses, sizes)
        return smooth(graph, self.codes, guesses, alpha)

    def spread(self, graph: Graph, alpha: float) -> tuple[Floats, Floats]:
        """Label spreading: each item's guess, and how much of the labels' flow reached it."""
        seeds = graph.seeds(self.codes, len(self.shares))
        scores = spreading(graph, seeds, graph.far_alpha(seeds, alpha), 1e-3)
        scores = np.maximum(scores, 0) + 1e-9
        guesses = normalize_rows(scores * (self.shares / scores.sum(0)))
        flow = scores.sum(1) / np.sqrt(graph.degrees)
        return guesses[graph.node_of_row], flow[graph.node_of_row]
