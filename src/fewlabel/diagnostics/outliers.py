"""Low confidence for items that are unlike the training items, or far from every label."""

import math

import numpy as np
from scipy import linalg

from fewlabel.arrays import Floats, Ints, distinct_rows
from fewlabel.encode.reduce import sample_rows
from fewlabel.graph.neighbors import nearest
from fewlabel.runtime.parallel import blocks, stack_blocks
from fewlabel.store.model import Stored

RIDGE = 0.1
"""Of the mean variance. It is added to each, since a sample cannot tell the smallest ones."""
MOST_COLUMNS = 800
"""Of wider vectors, evenly spaced columns are used. The work grows with the square."""
USUAL, FADING = 0.93, 0.5
"""Among embeddings, confidence falls from this quantile of the training items' distances on. It is
gone after this share of the way from their median to there."""
CLASS_USUAL = 0.9
"""A rare class may be far out as a whole, so this much of each class counts as usual too."""
FAR = 3
"""In a table, far-out rows are often the clearest of their class. So confidence falls only from the
furthest training row on, and is gone at this many times its squared distance."""
LEAST_KEPT = 0.15
"""Enough to keep the order of the classes plain."""
MOST_ANCHORS = 1000
"""So many labelled items show where the labels lie, and keep a saved model small."""


class OutlierScore(Stored, tag="OutlierScore"):
    """The Mahalanobis distance (Lee et al. 2018) in some `columns` of items of the classes `codes`.

    Among embeddings all distances are much the same, so a text on another subject is hardly further
    from its neighbours than any other. But it lies in directions in which they never do.
    """

    def __init__(self, x: Floats, codes: Ints, columns: Ints, is_embedding: bool) -> None:
        self.columns = columns[:: math.ceil(len(columns) / MOST_COLUMNS)]
        part = x.take(self.columns, 1).astype(np.float32)
        self.centre = part.mean(0)
        centred = part - self.centre
        covariance = (centred.T @ centred).astype(float) / len(x)
        covariance += RIDGE * (covariance.diagonal().mean() or 1) * np.eye(len(covariance))
        root = linalg.lapack.dtrtri(linalg.cholesky(covariance))[0]
        self.whitening = root.astype(np.float32)
        own = self(x)
        own /= np.maximum(1 - own / len(x), 1 / len(x))  # What each would get if it were left out.
        median, usual = np.quantile(own, [0.5, USUAL])
        self.usual = float(usual)
        self.edges = np.full(codes.max() + 1, usual if is_embedding else own.max())
        for code in np.unique(codes[own > usual]) if is_embedding else ():
            self.edges[code] = max(usual, np.quantile(own[codes == code], CLASS_USUAL))
        self.width = (
            float(FADING * (usual - median) if is_embedding else (FAR - 1) * own.max()) or 1.0
        )

    def __call__(self, x: Floats) -> Floats:
        def squared_distances(rows: slice) -> Floats:
            whitened = (x[rows].take(self.columns, 1) - self.centre) @ self.whitening
            return np.einsum("ij,ij->i", whitened, whitened, dtype=float)

        return stack_blocks(squared_distances, blocks(len(x), len(self.centre)))

    def kept(self, scores: Floats, codes: Ints) -> Floats:
        """The share of its confidence that each item may keep, if it is predicted as `codes`."""
        excess = (scores - self.edges.take(codes, mode="clip")) / self.width
        return 1 - (1 - LEAST_KEPT) * excess.clip(0, 1)


class DistanceToLabels(Stored, tag="Remoteness"):
    """Judges an item by its distance to the nearest labelled one, against the usual distance."""

    def __init__(self, labeled: Floats, everything: Floats) -> None:
        self.anchors = sample_rows(labeled[distinct_rows(labeled)[0]], MOST_ANCHORS)
        between_labeled = np.sqrt(nearest(self.anchors, self.anchors, 2).distances[:, -1])
        distances = self._distances(sample_rows(everything, 2000))
        distances = np.concatenate([distances[distances > 0], between_labeled])
        # Only the lower half is used, since the upper one may be of classes that nobody labelled.
        lower, median = np.quantile(distances, [0.16, 0.5])
        self.edge = float(max(median + 2.5 * (median - lower), np.quantile(between_labeled, 0.9)))
        self.width = float(self.edge - median + 0.05 * median) or 1.0

    def temper(self, probabilities: Floats, x: Floats) -> Floats:
        excess = (self._distances(x) - self.edge) / self.width
        return tempered(probabilities, fading(excess, least=0.01))

    def _distances(self, x: Floats) -> Floats:
        return np.sqrt(nearest(x, self.anchors, 1).distances[:, 0].astype(float))


def fading(excess: Floats, least: float) -> Floats:
    """Half of the way from 1 to `least` at an excess of 1."""
    return least + (1 - least) / (1 + np.maximum(excess, 0) ** 2)


def tempered(probabilities: Floats, kept: Floats) -> Floats:
    """Each row moved towards equal probabilities, but for the share that is `kept`."""
    kept = kept.astype(float)[:, None]
    return kept * probabilities + (1 - kept) / probabilities.shape[1]
