"""From the blend to calibrated probabilities that add up to the class sizes, and a decision."""

from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats, Ints, normalize_rows, sharpen
from fewlabel.auto.calibrate import Calibration, likeliest_power
from fewlabel.auto.lift import decision_weights
from fewlabel.auto.settings import FEWEST_COUNTED, MOST_COUNTED, POWER_ROWS
from fewlabel.auto.sizes import estimate_sizes, size_factors
from fewlabel.auto.task import Task
from fewlabel.auto.trial import Trial
from fewlabel.diagnostics.folds import Folds
from fewlabel.encode.reduce import sample_rows
from fewlabel.labels import UNLABELED
from fewlabel.store.model import Stored


class Scaling(NamedTuple):
    """p -> normalised(factors p^power)."""

    power: float
    factors: Floats

    def __call__(self, blend: Floats) -> Floats:
        return normalize_rows(sharpen(blend, self.power) * self.factors.astype(blend.dtype))


class Finish(Stored, tag="Finish"):
    """p -> (1 - doubt) normalised(factors p^power) + doubt sizes, and the decision weights.

    The factors keep the mean probabilities at the classes' sizes. With the power they are Platt's
    scaling, which can calm a rare class's surest guesses without making all of it rarer.

    Attributes
    ----------
    sizes
        None if too few items are unlabelled to tell. The classes then share the doubt equally.
    held_out
        The trial's held-out guesses, finished. It is not saved.
    decision_weights
        For `decide`.
    """

    def __init__(self, trial: Trial, task: Task, tried: Ints) -> None:
        """`tried` are the rows of the `task` that the `trial` ran on."""
        folds, guesses = trial.folds, trial.held_out_blend.astype(np.float32)
        pool = trial.blend[task.codes[tried] == UNLABELED]
        self.favors_rare, importance = task.favor_rare and task.use_unlabeled, trial.importance
        scaling = _likeliest_scaling(guesses, folds.truth, importance, pool, None)
        held_out = folds.outcome(scaling(guesses), trial.baseline.held_out, scaling(trial.blend))
        self.sizes: Floats | None = None
        if task.use_unlabeled and len(pool) >= FEWEST_COUNTED:
            in_task = held_out._replace(rows=tried[held_out.rows])
            self.sizes = estimate_sizes(in_task, task, scaling(pool))
            importance = _weighted_to(self.sizes, folds)
            scaling = _likeliest_scaling(guesses, folds.truth, importance, pool, self.sizes)
        calibration = Calibration(scaling(guesses), folds.truth, importance)
        self.doubt = calibration.doubt
        self.power, self.factors = _to_sizes(scaling.power * calibration.power, pool, self.sizes)
        self._weigh_classes(pool if len(pool) >= FEWEST_COUNTED else np.r_[pool, guesses])
        self.held_out = held_out._replace(
            guesses=self.probabilities(guesses),
            pool_guesses=self.probabilities(trial.blend[folds.pool_rows]),
            decision_weights=self.decision_weights,
        )

    def follow(self, blend: Floats, codes: Ints) -> None:
        """Keep to the same sizes with another `blend`, from more items than the trial had."""
        if self.sizes is not None:
            pool = blend[sample_rows(np.flatnonzero(codes == UNLABELED), MOST_COUNTED)]
            self.factors = _to_sizes(self.power, pool, self.sizes).factors
            self._weigh_classes(pool)

    def probabilities(self, blend: Floats) -> Floats:
        usual = 1 / blend.shape[1] if self.sizes is None else self.sizes
        scaled = Scaling(self.power, self.factors)(blend.astype(float))
        return (1 - self.doubt) * scaled + self.doubt * usual

    def scores(self, blend: Floats) -> Floats:
        """The probabilities times the decision weights, so that the highest is the prediction.

        Lowering their confidence, or distilling them, then leaves the predictions as they are.
        """
        probabilities, weights = self.probabilities(blend), self.decision_weights
        return probabilities if weights is None else normalize_rows(probabilities * weights)

    def _weigh_classes(self, pool: Floats) -> None:
        can_tell = self.favors_rare and len(pool) >= FEWEST_COUNTED
        self.decision_weights = decision_weights(self.probabilities(pool)) if can_tell else None

    def _state(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "held_out"}


def _to_sizes(power: float, pool: Floats, sizes: Floats | None) -> Scaling:
    """With the factors that bring the mean probabilities of the `pool` to any `sizes`."""
    if sizes is None:
        return Scaling(power, np.ones(pool.shape[1]))
    return Scaling(power, size_factors(sharpen(pool, power).astype(float), sizes))


def _likeliest_scaling(
    guesses: Floats, truth: Ints, importance: Floats, pool: Floats, sizes: Floats | None
) -> Scaling:
    """The one under which the held-out `guesses` fit their labels best."""
    some = sample_rows(pool, POWER_ROWS)
    power = likeliest_power(lambda power: _to_sizes(power, some, sizes)(guesses), truth, importance)
    return _to_sizes(power, some, sizes)


def _weighted_to(sizes: Floats, folds: Folds) -> Floats:
    """How much each held-out label counts, if each class is to count by its size."""
    truth, independence = folds.truth, folds.independence
    weights = independence * sizes[truth] / np.bincount(truth, independence)[truth]
    return weights * independence.sum() / (weights.sum() or 1)
