"""Low confidence for items that are unlike everything that was labelled.

There are two signs. A group that nobody labelled gets little of the labels' flow over the graph,
and a stray item lies far from every labelled one.
"""

import numpy as np

from fewlabel.arrays import Floats, Ints, distinct_rows
from fewlabel.diagnostics.outliers import tempered
from fewlabel.encode.reduce import sample_rows
from fewlabel.graph.neighbors import nearest
from fewlabel.store.model import Stored

MAX_ANCHORS = 1000


def kept_by_flow(predicted: Ints, flow: Floats) -> Floats:
    """The share of its confidence that each item keeps, by the labels' diffusion that it gets."""
    levels = np.log(np.maximum(flow, 1e-3 * np.quantile(flow, 0.7)) + 1e-30)
    median, upper = np.quantile(levels, [0.5, 0.84])
    # A large class spreads its labels thinly, so it is judged by its own best-served items.
    usual = np.empty_like(levels)
    for code in np.unique(predicted):
        usual[predicted == code] = min(median, np.quantile(levels[predicted == code], 0.9))
    shortfall = (usual - levels) / (upper - median + 0.05)
    return _kept(shortfall - 1.75, least=0.3)


class Remoteness(Stored, tag="Remoteness"):
    """Judges an item by its distance to the nearest labelled one, against the usual distance."""

    def __init__(self, labeled: Floats, everything: Floats) -> None:
        self.anchors = sample_rows(labeled[distinct_rows(labeled)[0]], MAX_ANCHORS)
        between_labeled = np.sqrt(nearest(self.anchors, self.anchors, 2).distances[:, -1])
        distances = self._distances(sample_rows(everything, 2000))
        distances = np.concatenate([distances[distances > 0], between_labeled])
        # Only the lower half is used, since the upper one may be of classes that nobody labelled.
        lower, median = np.quantile(distances, [0.16, 0.5])
        self.edge = float(max(median + 2.5 * (median - lower), np.quantile(between_labeled, 0.9)))
        self.width = float(self.edge - median + 0.05 * median) or 1.0

    def temper(self, probabilities: Floats, x: Floats) -> Floats:
        excess = (self._distances(x) - self.edge) / self.width
        return tempered(probabilities, _kept(excess, least=0.01))

    def _distances(self, x: Floats) -> Floats:
        return np.sqrt(nearest(x, self.anchors, 1).distances[:, 0].astype(float))


def _kept(excess: Floats, least: float) -> Floats:
    """Half of the way from 1 to `least` at an excess of 1."""
    return least + (1 - least) / (1 + np.maximum(excess, 0) ** 2)
