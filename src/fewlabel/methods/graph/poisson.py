"""Poisson learning (Calder, Cook, Thorpe & Slepcev 2020)."""

from fewlabel.arrays import Floats
from fewlabel.graph.knn import Graph
from fewlabel.graph.propagation import poisson_probabilities
from fewlabel.methods.graph.base import GraphMethod
from fewlabel.methods.parameters import BelowOne


class Poisson(GraphMethod):
    """Labels are sources and sinks, not fixed values, so scores stay informative far from them.

        (L + decay D) F = B,  B_i = y_i - mean(y) for labelled i, else 0

    Parameters
    ----------
    decay
        The paper has 0. A little keeps one label from swaying a whole cluster that is only
        weakly joined to the rest, and shortens the solve. None takes 0.003, or less if
        many items are far from every label.

    References
    ----------
    Calder, Cook, Thorpe and Slepcev (2020). Poisson Learning: Graph Based Semi-Supervised Learning
    at Very Low Label Rates. ICML.
    """

    decay: BelowOne | None = None

    def propagate(self, graph: Graph, seeds: Floats) -> Floats:
        return poisson_probabilities(graph, seeds, self.decay)
