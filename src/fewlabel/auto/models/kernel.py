"""Logistic regression on a Gaussian kernel, whose distance is learned from the labels."""

import numpy as np
from scipy import linalg

from fewlabel.arrays import Floats, Ints, one_hot, squared_distances
from fewlabel.auto import settings
from fewlabel.auto.models.base import Model
from fewlabel.auto.models.linear import Logistic
from fewlabel.encode.reduce import sample_rows
from fewlabel.runtime.parallel import blocks, stack_blocks


class KernelLogistic(Model, tag="KernelLogistic"):
    """The kernel is approximated from a sample of the labels (Williams and Seeger 2001)."""

    def __init__(self, x: Floats, labels: Ints, rounds: int, alpha: float) -> None:
        self.classes, rows = int(labels.max()) + 1, np.arange(len(x))
        some = sample_rows(rows, settings.METRIC_LABELS)
        self.axes = np.eye(x.shape[1], dtype=np.float32)
        for _ in range(rounds):
            self.axes @= telling_axes(x[some] @ self.axes, one_hot(labels[some], self.classes))
        self.axes /= np.sqrt(2 * (x[some] @ self.axes).var(0).sum()) or 1
        self.landmarks = x[sample_rows(rows, settings.LANDMARKS)] @ self.axes
        among = np.exp(-squared_distances(self.landmarks, self.landmarks), dtype=float)
        root = linalg.cholesky(among + 1e-3 * np.eye(len(among)))  # Landmarks may be copies.
        whitening = linalg.solve_triangular(root, np.eye(len(root))).astype(np.float32)
        self.output = Logistic(self._likeness(x) @ whitening, labels, alpha)
        self.output.weights = whitening @ self.output.weights

    def _likeness(self, x: Floats) -> Floats:
        return np.exp(-np.minimum(squared_distances(x @ self.axes, self.landmarks), 40))

    def _predict(self, x: Floats) -> Floats:
        parts = blocks(len(x), len(self.landmarks), 2**16)
        return stack_blocks(lambda part: self.output(self._likeness(x[part])), parts)


def telling_axes(x: Floats, targets: Floats) -> Floats:
    """A linear map that stretches the directions along which the classes change.

    Those are the gradients of a Laplace kernel ridge regression: one round of the recursive feature
    machine of Radhakrishnan, Beaglehole, Pandit and Belkin (2024).
    """
    x, distances = x - x.mean(0), np.sqrt(squared_distances(x, x))
    reach = 2 * float(np.median(distances)) or 1.0
    kernel = np.exp(-distances / reach)
    ridge = settings.METRIC_RIDGE * np.eye(len(x), dtype=np.float32)
    weights = linalg.cho_solve(linalg.cho_factor(kernel + ridge), targets - targets.mean(0))
    pulls = kernel / np.where(distances > 0.01 * reach, distances, np.inf)  # A cusp has no slope.
    metric = np.zeros((x.shape[1], x.shape[1]))
    for own in weights.T[int(len(weights.T) == 2) :, :, None]:
        gradients = pulls @ (own * x) - (pulls @ own) * x
        metric += gradients.T @ gradients
    metric /= metric.diagonal().mean() or 1
    idle = settings.IDLE_STRETCH * np.eye(len(metric))
    return linalg.cholesky(metric + idle, lower=True).astype(np.float32)
