"""A Gaussian mixture fitted by EM to labelled and unlabelled items (Nigam et al. 2000)."""

from itertools import islice

import numpy as np

from fewlabel.arrays import Floats, Ints, one_hot, softmax
from fewlabel.encode.reduce import Projection
from fewlabel.gaussians import Covariance, Gaussians, expectation_maximization
from fewlabel.graph.neighbors import nearest
from fewlabel.methods.base import Method
from fewlabel.methods.parameters import Count, Positive, Weight
from fewlabel.runtime.memory import require_memory
from fewlabel.runtime.parallel import blocks, stack_blocks


class Mixture(Method):
    """Each class is one or more Gaussians. EM maximises

        sum_x log(pi_y N(x; mu_y, S_y)) + unlabeled_weight * sum_u log sum_k pi_k N(u; mu_k, S_k)

    Parameters
    ----------
    components
        Gaussians a class.
    covariance
        "full", "diagonal" or "spherical" for each Gaussian, or one "tied" covariance for all.
    unlabeled_weight
        What an unlabelled item counts for beside a labelled one. Lower it if the classes are
        not Gaussian; 0 uses the labels alone.
    ridge
        Each covariance also sees one imaginary item a dimension, scattered with this share of
        the data's covariance; or of its mean variance, if the covariance is "diagonal" or
        "spherical" or the labels alone are used.
    dimensions
        Wider data is first reduced to this many principal components. None keeps all.
    max_iter
        The most rounds of EM.
    tolerance
        EM ends when the objective gains less than this an item.

    Attributes
    ----------
    log_likelihoods_
        The objective after each round, the ridge's term included.

    References
    ----------
    Nigam, McCallum, Thrun and Mitchell (2000). Text Classification from Labeled and Unlabeled
    Documents using EM. Machine Learning 39.
    """

    components: Count = 1
    covariance: Covariance = "full"
    unlabeled_weight: Weight = 1.0
    ridge: Positive = 0.5
    dimensions: Count | None = 30
    max_iter: Count = 50
    tolerance: Weight = 1e-3

    def twin(self) -> Method:
        return self._with(unlabeled_weight=0)

    def _fit(self, x: Floats, codes: Ints) -> Floats:
        wide = self.dimensions is not None and x.shape[1] > self.dimensions
        self._require_memory(len(x), min(x.shape[1], self.dimensions or x.shape[1]))
        self.projection_ = Projection(x, self.dimensions or 0) if wide else None
        z = self._reduced(x)
        ridge, ridge_rows = max(self.ridge, 1e-9) * float(z.var(0).mean() or 1), z.shape[1]
        responsibilities = self._first_responsibilities(z, codes, ridge, ridge_rows)
        if self.unlabeled_weight and self.covariance in ("full", "tied") and z.var(0).any():
            # A round prior makes a small class much wider than a large one wherever the data is
            # thin. If columns are correlated, EM then merges the classes.
            self.projection_ = _whitening(x, z.shape[1])
            z = self._reduced(x)
            ridge, ridge_rows = max(self.ridge, 1e-9), z.shape[1]
        rounds = expectation_maximization(
            z,
            codes,
            responsibilities,
            covariance=self.covariance,
            ridge=ridge,
            ridge_rows=ridge_rows,
            unlabeled_weight=self.unlabeled_weight,
            components=self.components,
        )
        objectives = [-np.inf]
        for gaussians, _, objective in islice(rounds, self.max_iter):
            self.gaussians_ = gaussians
            objectives.append(objective)
            if objectives[-1] - objectives[-2] < self.tolerance * len(z):
                break
        self.log_likelihoods_, self.n_iter_ = objectives[1:], len(objectives) - 1
        return self._predict_proba(x)

    def _require_memory(self, rows: int, width: int) -> None:
        count = len(self.classes_) * self.components
        matrices = count if self.covariance == "full" else 1
        # Some five copies each of the covariances and the responsibilities, and three of the rows.
        require_memory(
            40 * (matrices * width**2 + rows * count) + 24 * rows * width,
            f"A mixture of {count:,} Gaussians in {width:,} dimensions for {rows:,} items",
            "Lower `dimensions` or `components`.",
        )

    def _first_responsibilities(self, z: Floats, codes: Ints, ridge: float, rows: int) -> Floats:
        """Classes from the labels alone, each then split around randomly drawn members."""
        labels = one_hot(codes, len(self.classes_)).astype(float)
        guesses = softmax(Gaussians(z, labels, "tied", ridge, rows).log_joint(z))
        classes = np.where(labels.any(1, keepdims=True), labels, guesses)
        rng, parts = np.random.default_rng(self._seed()), []
        for membership in classes.T:
            odds = membership * np.where(labels.any(1), 1, self.unlabeled_weight)
            count = min(self.components, int(np.count_nonzero(odds)))
            centres = z[rng.choice(len(z), count, replace=False, p=odds / odds.sum())]
            part = nearest(z, centres, 1).rows[:, 0]
            parts.append(membership[:, None] * one_hot(part, self.components))
        return np.hstack(parts)

    def _predict_proba(self, x: Floats) -> Floats:
        def by_class(part: slice) -> Floats:
            responsibilities = softmax(self.gaussians_.log_joint(self._reduced(x[part])))
            return responsibilities.reshape(len(responsibilities), -1, self.components).sum(2)

        return stack_blocks(by_class, blocks(*x.shape))

    def _reduced(self, x: Floats) -> Floats:
        return _projected(x, self.projection_) if self.projection_ else x.astype(float)


def _projected(x: Floats, projection: Projection) -> Floats:
    """In double precision, without holding all of `x` so."""
    return stack_blocks(lambda part: projection(x[part].astype(float)), blocks(*x.shape))


def _whitening(x: Floats, count: int) -> Projection:
    """Principal components, each scaled to a variance of 1."""
    projection = Projection(x, count)
    spreads = _projected(x, projection).std(0) + 1e-30
    projection.axes, projection.offset = projection.axes / spreads, projection.offset / spreads
    return projection
