"""Graph mincuts (Blum & Chawla 2001).

Classes take turns to expand, each by one run of SciPy's max-flow (Boykov, Veksler and Zabih). With
weights rounded to 16 bits, the cut is the minimum for two classes, and at most twice that for more.
"""

import numpy as np

from fewlabel.arrays import Floats, normalize_rows, one_hot
from fewlabel.graph import solve
from fewlabel.graph.cut import minimum_cut
from fewlabel.graph.knn import Graph
from fewlabel.methods.graph.base import GraphMethod, normalize_class_mass
from fewlabel.methods.parameters import Weight


class Mincut(GraphMethod):
    """Each item gets one class, so that the edges between classes weigh as little as possible.

        minimise  sum_{i<j} W_ij [y_i != y_j] - guidance * sum_i d_i log p_i(y_i),  labels fixed

    p is a first guess from label spreading, and d is the degree. An item's probabilities are the
    mean of p and the cut's verdict.

    Parameters
    ----------
    guidance
        What it costs to overrule the first guess. 0 is the plain cut, which with few labels
        seldom does more than cut out the labelled items themselves.

    References
    ----------
    Blum and Chawla (2001). Learning from Labeled and Unlabeled Data using Graph Mincuts. ICML.
    """

    guidance: Weight = 0.4

    def propagate(self, graph: Graph, seeds: Floats) -> Floats:
        alpha = graph.far_alpha(seeds, 0.95)
        guess = normalize_rows(
            normalize_class_mass(solve.spreading(graph, seeds, alpha, 1e-3), seeds)
        )
        costs = -self.guidance * graph.degrees[:, None] * np.log(guess + 1e-4)
        costs[seeds < seeds.max(1, keepdims=True)] = np.inf
        verdict = one_hot(minimum_cut(graph.weights, costs), seeds.shape[1])
        return 1.001 * verdict + guess  # The cut wins even against a certain guess.
