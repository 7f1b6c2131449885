"""Label spreading: learning with local and global consistency (Zhou et al. 2004)."""

from fewlabel.arrays import Floats
from fewlabel.graph import solve
from fewlabel.graph.knn import Graph
from fewlabel.methods.graph.base import GraphMethod
from fewlabel.methods.parameters import BelowOne

ALPHA = 0.99
FEWEST_DIGITS, MOST_DIGITS = 3, 6
"""Of the solution. Fewer would change some labels, and float32 holds no more."""


class Spreading(GraphMethod):
    """Labels flow out along the graph and fade with distance; they are not held fixed.

        F = alpha S F + (1 - alpha) Y,  S = D^-1/2 W D^-1/2

    Parameters
    ----------
    alpha
        How much of an item's score comes from its neighbours. Higher reaches further. None
        takes 0.99, or less among so few items that every label would reach them all alike.

    References
    ----------
    Zhou et al. (2004). Learning with Local and Global Consistency. NeurIPS.
    """

    alpha: BelowOne | None = None

    def propagate(self, graph: Graph, seeds: Floats) -> Floats:
        if self.alpha is not None:
            return solve.spreading(graph, seeds, self.alpha)
        # The further the labels must carry, the fainter are the scores that have to be right.
        digits = min(max(1 + graph.reach(seeds) / 2, FEWEST_DIGITS), MOST_DIGITS)
        return solve.spreading(graph, seeds, _usual_alpha(graph, seeds), 10**-digits)


def _usual_alpha(graph: Graph, seeds: Floats) -> float:
    """A label walks about 1 / (1 - alpha) edges: at most one for eight nodes, unless it must."""
    short = max(1 - 8 / len(seeds), 0)
    return ALPHA if short >= ALPHA else min(graph.far_alpha(seeds, short), ALPHA)
