"""What the graph methods share: the graph, islands with no label, and labelling new items."""

from abc import abstractmethod

import numpy as np

from fewlabel.arrays import Floats, Ints, Mask, normalize_rows
from fewlabel.errors import warn
from fewlabel.graph.knn import Graph, interpolate
from fewlabel.graph.solve import mean_label_by_component
from fewlabel.methods.base import Method
from fewlabel.methods.catalog import method_class
from fewlabel.methods.parameters import Count

FROM_NEAREST_CLASS = (
    "guesses from the nearest class, at low confidence. Label some of them, or raise `neighbors`."
)


class GraphMethod(Method):
    """A method that spreads labels over a nearest-neighbour graph.

    Parameters
    ----------
    neighbors
        How many nearest items each item is joined to.

    Notes
    -----
    W is the graph's weights, D its degrees and L = D - W its Laplacian; Y is the labels and F the
    scores. A new item gets the weighted mean of its neighbours' probabilities. Items in a connected
    component that holds no label get their nearest labelled item's class, with a warning; half of
    their probability is spread evenly over all classes.
    """

    neighbors: Count = 10

    @abstractmethod
    def propagate(self, graph: Graph, seeds: Floats) -> Floats:
        """The method's idea: from labels on some nodes to a score of 0 or more for each class."""

    def twin(self) -> Method:
        """Labels that spread nowhere, so that each item takes its nearest labelled item's class."""
        return method_class("spreading")(alpha=0, **self._shared_with(GraphMethod))

    def _fit(self, x: Floats, codes: Ints) -> Floats:
        graph = Graph(x, self.neighbors, self.device)
        seeds = graph.seeds(codes, len(self.classes_))
        scores = np.maximum(self.propagate(graph, seeds), 0, dtype=float)
        disconnected = warn_of_unlabeled_components(graph, seeds, FROM_NEAREST_CLASS)
        # Far from all labels, scores can also be too small for the solver to reach.
        unreached = disconnected | (np.ptp(scores, axis=1) == 0)
        if unreached.any():
            labeled = seeds.any(1)
            guess = interpolate(graph.points[unreached], graph.points[labeled], seeds[labeled], 1)
            scores[unreached] = guess + 1 / seeds.shape[1]
        self.points_, self.node_probabilities_ = graph.points, normalize_rows(scores)
        return self.node_probabilities_[graph.node_of_row]

    def _predict_proba(self, x: Floats) -> Floats:
        return interpolate(x, self.points_, self.node_probabilities_, self.neighbors, self.device)


def warn_of_unlabeled_components(graph: Graph, seeds: Floats, outcome: str) -> Mask:
    """The nodes that no label is connected to. `outcome` says what their labels are."""
    disconnected = mean_label_by_component(graph, seeds).sum(1) == 0
    if disconnected.any():
        warn(
            f"{disconnected[graph.node_of_row].sum():,} items are not connected to any labelled "
            f"item, so their labels are {outcome}",
            stacklevel=4,
        )
    return disconnected


def normalize_class_mass(scores: Floats, seeds: Floats) -> Floats:
    """Class mass normalisation (Zhu 2003): each column sums to its class's share of the labels."""
    scores = np.maximum(scores, 0)
    return scores * seeds.sum(0) / np.maximum(scores.sum(0), 1e-30)
