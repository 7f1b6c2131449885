"""Logistic regression."""

import numpy as np

from fewlabel.arrays import Floats, Ints, softmax
from fewlabel.auto.models.base import Model
from fewlabel.auto.settings import QUADRATIC_ALPHA, SQUARE_SIZE


class Logistic(Model, tag="Logistic"):
    def __init__(
        self, x: Floats, labels: Ints, alpha: float = 1.0, weights: Floats | None = None
    ) -> None:
        """`alpha` is the strength of the L2 penalty."""
        from sklearn.linear_model import LogisticRegression

        fitted = LogisticRegression(alpha=alpha, max_iter=1000, tol=1e-3).fit(x, labels, weights)
        self.classes = len(fitted.classes_)
        # Of two classes, scikit-learn keeps the second one's logit. The first one's is zero.
        lacking = self.classes - len(fitted.coef_)
        self.weights = np.pad(fitted.coef_.T, [(0, 0), (lacking, 0)]).astype(np.float32)
        self.biases = np.pad(fitted.intercept_, (lacking, 0)).astype(np.float32)

    def _predict(self, x: Floats) -> Floats:
        return softmax(x @ self.weights + self.biases)


class Quadratic(Model, tag="Quadratic"):
    """A cautious regression on the columns and their squares, for a class that lies at both ends.

    All classes weigh the same, or the caution would leave nothing of a rare one.
    """

    def __init__(self, x: Floats, labels: Ints) -> None:
        shares = np.bincount(labels) / len(labels)
        self.classes = len(shares)
        self.squared = np.flatnonzero(((x != 0) & (x != 1)).any(0))
        weights = 1 / (self.classes * shares[labels])
        self.output = Logistic(self._with_squares(x), labels, QUADRATIC_ALPHA, weights)
        self.output.biases += np.log(shares)

    def _with_squares(self, x: Floats) -> Floats:
        within = x.take(self.squared, 1).clip(-3, 3)  # Beyond, a square would drown all else.
        return np.hstack([x, SQUARE_SIZE * (within**2 - 1)])

    def _predict(self, x: Floats) -> Floats:
        return self.output(self._with_squares(x))
