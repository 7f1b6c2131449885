"""Gaussian mixtures fitted by EM to partly labelled vectors."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from fewlabel.arrays import Floats, Ints, softmax
from fewlabel.labels import UNLABELED
from fewlabel.store.model import Stored

Covariance = Literal["full", "tied", "diagonal", "spherical"]


class Gaussians(Stored, tag="Gaussians"):
    """The M step: the components that best fit `x` under weighted responsibilities `r`.

    Each component also sees `ridge_rows` imaginary rows that scatter around its mean with
    variance `ridge`. That prior keeps its covariance sound when it has few real rows.
    """

    def __init__(
        self, x: Floats, r: Floats, covariance: Covariance, ridge: float, ridge_rows: float
    ) -> None:
        counts = r.sum(0) + 1e-10
        width = x.shape[1]
        self.log_shares = np.log(counts / counts.sum())
        self.means = r.T @ x / counts[:, None]
        # `whiteners` turn a component's deviations into independent ones of variance 1.
        if covariance in ("diagonal", "spherical"):
            scatter = np.maximum(r.T @ x**2 - counts[:, None] * self.means**2, 0)
            if covariance == "spherical":
                scatter[:] = scatter.mean(1, keepdims=True)
            variances = (scatter + ridge_rows * ridge) / (counts[:, None] + ridge_rows)
            self.whiteners = variances**-0.5
            return
        if covariance == "tied":
            scatters = ((x.T * r.sum(1)) @ x - (self.means.T * counts) @ self.means)[None]
            counts = counts.sum(keepdims=True)
        else:
            columns, pairs = np.ascontiguousarray(x.T), zip(r.T, self.means, strict=True)
            scatters = np.stack([_scatter(columns, *pair) for pair in pairs])
        scatters += ridge_rows * ridge * np.eye(width, dtype=x.dtype)
        covariances = scatters / (counts[:, None, None] + ridge_rows)
        self.whiteners = np.linalg.inv(np.linalg.cholesky(covariances, upper=True))

    def log_joint(self, x: Floats) -> Floats:
        """log(pi_k N(x; mu_k, S_k)) for each row and component."""
        if self.whiteners.ndim == 2:
            precisions = self.whiteners**2
            distances = x**2 @ precisions.T - 2 * x @ (self.means * precisions).T
            distances += (self.means**2 * precisions).sum(1)
        elif len(self.whiteners) == 1:
            z, means = x @ self.whiteners[0], self.means @ self.whiteners[0]
            distances = _squared_lengths(z)[:, None] - 2 * z @ means.T + _squared_lengths(means)
        else:
            pairs = zip(self.means, self.whiteners, strict=True)
            distances = np.stack([_whitened_distances(x, *pair) for pair in pairs]).T
        log_volumes = np.log(self._diagonals()).sum(1) - x.shape[1] * float(np.log(2 * np.pi)) / 2
        return self.log_shares + log_volumes - distances / 2

    def log_prior(self, ridge: float, ridge_rows: float) -> float:
        """The log-likelihood of the imaginary rows, up to a constant."""
        per_row = np.log(self._diagonals()).sum() - ridge * (self.whiteners**2).sum() / 2
        return ridge_rows * per_row

    def _diagonals(self) -> Floats:
        return self.whiteners if self.whiteners.ndim == 2 else self.whiteners.diagonal(0, 1, 2)


def expectation_maximization(
    x: Floats,
    codes: Ints,
    r: Floats,
    *,
    covariance: Covariance,
    ridge: float,
    ridge_rows: float,
    unlabeled_weight: float = 1.0,
    components: int = 1,
) -> Iterator[tuple[Gaussians, Floats, float]]:
    """From responsibilities `r`, yield each round's model, new `r` and (never falling) objective.

    Class k owns `components` neighbouring columns of `r`. A labelled row is shared out among its
    own class's components only.
    """
    owner = np.arange(r.shape[1]) // components
    forbidden = (codes[:, None] != UNLABELED) & (codes[:, None] != owner)
    weights = np.where(codes == UNLABELED, unlabeled_weight, 1).astype(x.dtype)
    while True:
        model = Gaussians(x, r * weights[:, None], covariance, ridge, ridge_rows)
        log_joint = model.log_joint(x)
        log_joint[forbidden] = -np.inf
        r = softmax(log_joint)
        log_likelihoods = log_joint.max(1) - np.log(r.max(1))
        yield model, r, float(weights @ log_likelihoods + model.log_prior(ridge, ridge_rows))


def _scatter(columns: Floats, weights: Floats, mean: Floats) -> Floats:
    """`columns` has an item a column: NumPy is far quicker along a few long rows."""
    items = np.flatnonzero(weights > 1e-12)
    deviations = columns.take(items, 1) - mean[:, None]
    return (deviations * weights[items]) @ deviations.T


def _whitened_distances(x: Floats, mean: Floats, whitener: Floats) -> Floats:
    deviations = whitener.T @ x.T
    deviations -= (mean @ whitener)[:, None]
    return np.einsum("ij,ij->j", deviations, deviations)


def _squared_lengths(x: Floats) -> Floats:
    return np.einsum("ij,ij->i", x, x)
