"""Vectors whose dot products approximate a kernel, so that a linear machine can stand in for it."""

import numpy as np
from scipy import linalg

from fewlabel.arrays import Floats
from fewlabel.runtime.parallel import blocks
from fewlabel.store.model import Stored


class KernelFeatures(Stored, tag="KernelFeatures"):
    """Centred, with a total variance of 1, and with a last column of ones for the intercept.

    With `landmarks` the kernel is exp(-gamma |a - b|^2 / the total variance of x), as the
    Nystroem method sees it through those rows. Without, it is the dot product.
    """

    def __init__(self, x: Floats, landmarks: Floats | None, gamma: float) -> None:
        self.origin = x.mean(0, dtype=float)
        self.unit = float(np.sqrt(x.var(0, dtype=float).sum() / gamma)) or 1.0
        self.landmarks = None if landmarks is None else self._placed(landmarks)
        if self.landmarks is not None:
            values, vectors = linalg.eigh(_gaussian(self.landmarks, self.landmarks), driver="evd")
            real = values > 1e-5 * values[-1]
            self.whitener = vectors[:, real] / np.sqrt(values[real])
        sample = self._mapped(x[:: 1 + len(x) // 2000])
        self.centre, self.spread = sample.mean(0), float(np.sqrt(sample.var(0).sum())) or 1.0

    def __call__(self, x: Floats) -> Floats:
        features = np.ones((len(x), len(self.centre) + 1), np.float32)
        for part in blocks(*features.shape):
            features[part, :-1] = (self._mapped(x[part]) - self.centre) / self.spread
        return features

    def _placed(self, x: Floats) -> Floats:
        return (x - self.origin) / self.unit

    def _mapped(self, x: Floats) -> Floats:
        x = self._placed(x)
        return x if self.landmarks is None else _gaussian(x, self.landmarks) @ self.whitener


def _gaussian(a: Floats, b: Floats) -> Floats:
    exponents = 2 * a @ b.T - (a**2).sum(1)[:, None] - (b**2).sum(1)
    return np.exp(exponents.clip(-30, 0))  # The floor keeps out subnormal numbers.
