"""Ridge regression whose prediction for each item leaves out that item's own target."""

import numpy as np
from scipy import linalg

from fewlabel.arrays import Floats
from fewlabel.runtime.parallel import blocks, stack_blocks

PENALTY = 4e-4
"""As a share of the total variance. A fifth of this does as well, and ten times as much worse."""


class LeaveOneOutRidge:
    """The costly part rests on `x` alone, so each new set of targets takes only two products."""

    def __init__(self, x: Floats) -> None:
        self.x, self.mean = x, x.mean(0)
        parts = blocks(*x.shape)
        scatter = np.zeros((x.shape[1], x.shape[1]))
        for part in parts:
            centred = x[part] - self.mean
            scatter += centred.T @ centred
        scatter += (PENALTY * scatter.trace() or 1) * np.eye(len(scatter))
        self.inverse = linalg.inv(scatter).astype(x.dtype)

        def leverage(part: slice) -> Floats:
            centred = x[part] - self.mean
            return np.einsum("ij,ij->i", centred @ self.inverse, centred)[:, None]

        self.leverages = stack_blocks(leverage, parts)

    def __call__(self, targets: Floats) -> Floats:
        """For each item, what the others' targets foretell of its own, less the targets' mean."""
        centred = (targets - targets.mean(0)).astype(self.x.dtype)
        weights = self.inverse @ (self.x.T @ centred)
        fitted = self.x @ weights - self.mean @ weights
        return (fitted - self.leverages * centred) / (1 - self.leverages)
