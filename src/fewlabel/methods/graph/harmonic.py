"""Harmonic functions on a graph (Zhu, Ghahramani & Lafferty 2003)."""

from fewlabel.arrays import Floats
from fewlabel.graph import solve
from fewlabel.graph.knn import Graph
from fewlabel.methods.graph.base import GraphMethod, normalize_class_mass


class Harmonic(GraphMethod):
    """Each unlabelled item's scores are the weighted mean of its neighbours'; labels stay fixed.

        L_uu F_u = W_ul Y_l

    Parameters
    ----------
    balance
        Rescale each class's scores to its share of the labels. With few labels the scores are
        nearly flat, and without this one class can take almost every item.

    References
    ----------
    Zhu, Ghahramani and Lafferty (2003). Semi-Supervised Learning Using Gaussian Fields and Harmonic
    Functions. ICML.
    """

    balance: bool = True

    def propagate(self, graph: Graph, seeds: Floats) -> Floats:
        scores = solve.harmonic(graph, seeds)
        return normalize_class_mass(scores, seeds) if self.balance else scores
