"""How unlike the training items a new one is, by its Mahalanobis distance (Lee et al. 2018).

Among embeddings all distances are much the same, so a text on another subject is hardly further
from its neighbours than any other. It does lie in directions in which the training texts never do.
"""

import math

import numpy as np
from scipy import linalg

from fewlabel.arrays import Floats, Ints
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


class OutlierScore(Stored, tag="OutlierScore"):
    """For some `columns` of encoded items, whose classes are `codes`."""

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


def tempered(probabilities: Floats, kept: Floats) -> Floats:
    """Each row moved towards equal probabilities, but for the share that is `kept`."""
    kept = kept.astype(float)[:, None]
    return kept * probabilities + (1 - kept) / probabilities.shape[1]
