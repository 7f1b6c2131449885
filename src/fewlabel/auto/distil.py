"""The saved model: one small network that has learned the blend's probabilities."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from fewlabel.arrays import Floats, distinct_rows, normalize_rows, power_for, sharpen
from fewlabel.auto.settings import (
    DISTILLED_POWERS,
    FEWEST_UNITS,
    MOST_UNITS,
    RIDGE,
    ROWS_A_UNIT,
    UNITS_A_CLASS,
)
from fewlabel.graph.cells import kmeans
from fewlabel.graph.neighbors import nearest
from fewlabel.runtime.parallel import blocks, stack_blocks
from fewlabel.store.model import Stored


class RadialNetwork(Stored, tag="RadialNetwork"):
    """A hidden layer of Gaussian units, and an output layer fitted by least squares.

    It is solved in one step and needs only NumPy, so neither `fit` nor `predict` on a table waits
    for PyTorch to load.
    """

    def __init__(self, x: Floats, targets: Floats, seed: int) -> None:
        rows = np.random.default_rng(seed).permutation(len(x))
        x, targets = x[rows], targets[rows]
        units = min(max(UNITS_A_CLASS * targets.shape[1], FEWEST_UNITS), MOST_UNITS)
        points = x[distinct_rows(x)[0]].astype(float)
        has_many = len(points) >= ROWS_A_UNIT * units
        self.centres = kmeans(points, units) if has_many else points[:units]
        spacing = nearest(self.centres, self.centres, 6).distances[:, -1]
        self.precisions = 1 / (2 * (spacing + np.median(spacing)) + 1e-12)
        self.power, self.floor = 1.0, float(targets.min())

        gram = np.zeros((len(self.centres), len(self.centres)))
        moments = np.zeros((len(self.centres), targets.shape[1]))
        for part in blocks(len(x), units, 2**22):
            hidden = self._over_hidden(x[part], lambda h: h / h.sum(1, keepdims=True))
            gram += hidden.T @ hidden
            moments += hidden.T @ targets[part]
        gram += RIDGE * gram.diagonal().mean() * np.eye(len(gram))
        self.weights = linalg.solve(gram, moments, assume_a="pos")
        # Least squares blurs, so bring the mean confidence back to that of the targets.
        outputs, wanted = self(x[:2000]), float(targets[:2000].max(1).mean())
        self.power = power_for(outputs, wanted, DISTILLED_POWERS)

    def __call__(self, x: Floats) -> Floats:
        sums = self._over_hidden(x, lambda hidden: hidden @ self.weights)
        outputs = sharpen(normalize_rows(sums), self.power)
        return self.floor + (1 - self.floor * outputs.shape[1]) * outputs

    def _over_hidden(self, x: Floats, use: Callable[[Floats], Floats]) -> Floats:
        """`use` on blocks of activations, relative to each row's largest.

        So the nearest units answer even for a distant item.
        """
        squares = (self.centres**2).sum(1)
        # One product with [x, |x|^2, 1] gives -precision |x - centre|^2.
        units = np.vstack([2 * self.centres.T, -np.ones_like(squares), -squares]) * self.precisions
        lifted = np.column_stack([x, np.einsum("ij,ij->i", x, x, dtype=float), np.ones(len(x))])

        def activate(part: slice) -> Floats:
            exponents = lifted[part] @ units
            exponents -= exponents.max(1, keepdims=True)
            return use(np.exp(np.maximum(exponents, -40, out=exponents), out=exponents))

        return stack_blocks(activate, blocks(len(x), len(squares), 2**16))
