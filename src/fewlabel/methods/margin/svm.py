"""One-versus-rest support vector machines whose unlabelled rows keep changing class and cost."""

from functools import cached_property, reduce

import numpy as np

from fewlabel.arrays import Floats, Ints, Mask, one_hot
from fewlabel.runtime.parallel import blocks

INTERCEPT_PENALTY = 0.01


class OneVsRestSVM:
    """For each class, the w that minimises  |w|^2 + sum_i c_i max(0, 1 - y_i w.z_i)^2.

    The loss is the squared distance from w.z to the nearest target beyond the margin. So a step
    is a ridge regression on those targets, with one matrix for all classes and steps. Unlike
    scikit-learn's solvers, it goes on from the last solution.
    """

    def __init__(self, z: Floats, known: Mask, classes: int, cost: float) -> None:
        self.z, self.known, self.cost = z, known, cost
        self.weights = np.zeros((z.shape[1], classes), np.float32)
        labeled = z[known].astype(float)
        penalties = np.append(np.ones(z.shape[1] - 1), INTERCEPT_PENALTY)
        self.labeled_part = np.diag(penalties) + cost * labeled.T @ labeled
        self.set_unlabeled_cost(0)

    def set_unlabeled_cost(self, cost: float) -> None:
        """Set c for the unlabelled rows. At 0 they are left out."""
        self.rows = slice(None) if cost else np.flatnonzero(self.known)
        self.costs = np.where(self.known, self.cost, cost).astype(np.float32)[self.rows, None]
        system = self.labeled_part + cost * self._unlabeled_part if cost else self.labeled_part
        # By NumPy alone: if SciPy's solver took turns with it, their two sets of threads would vie.
        self.inverse = np.linalg.inv(system)

    def train(self, codes: Ints, steps: int) -> None:
        z, signs = self.z[self.rows], 2 * one_hot(codes[self.rows], self.weights.shape[1]) - 1
        ahead = self.weights
        for step in range(steps):
            targets = signs * np.maximum(1, signs * (z @ ahead))
            sums = ((self.costs * targets).T @ z).T
            weights = (self.inverse @ sums).astype(np.float32)
            ahead = weights + step / (step + 3) * (weights - self.weights)  # Nesterov's momentum.
            self.weights = weights

    @cached_property
    def _unlabeled_part(self) -> Floats:
        parts = (self.z[rows][~self.known[rows]].astype(float) for rows in blocks(*self.z.shape))
        return reduce(np.add, (part.T @ part for part in parts))
