"""The accuracy of the predictions, with its 90% interval."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, betaincinv, ndtri

from fewlabel.arrays import Floats, Mask
from fewlabel.diagnostics.confusion import NO_GUESS
from fewlabel.diagnostics.sample import GIVEN_LABELS, JEFFREYS, Sample
from fewlabel.store.model import Stored

ENDS = (0.05, 0.95)
"""The quantiles that bound a 90% interval."""
WANTED_MARGIN = 0.05
"""An interval of five points either way is narrow enough for most decisions."""
SIGNIFICANCE = 0.05
MOST_SLIPS = 0.12
"""For each right label. Past about one in ten, the model is likelier at fault than the person."""


@dataclass
class Estimate(Stored, tag="Estimate"):
    """The share of the predicted labels that is right, and its 90% interval.

    `basis` is "random sample" if it was measured on labels drawn at random, else "given labels".
    """

    accuracy: float
    low: float
    high: float
    basis: str = GIVEN_LABELS


def checked_accuracy(sample: Sample, calibrated: Floats | None) -> float:
    """The held-out labels' accuracy, moved by how much surer the model is of the other items.

    That is the difference estimator of prediction-powered inference. The labels may be harder or
    easier than the rest, and their runs had fewer labels to learn from. `calibrated` holds the
    probabilities of unlabelled items, if they can be taken at their word.
    """
    accuracy = sample.weights @ sample.right
    if calibrated is not None and len(calibrated):
        tested = sample.weights @ (sample.guessed != NO_GUESS)
        accuracy += tested * calibrated.max(1).mean() - sample.weights @ sample.confidence
    return float(np.clip(accuracy, 0, 1))


def likely_slips(sample: Sample) -> float:
    """The share of labels that the model contradicts more surely than it confirms most others.

    Those may be the labeller's mistakes (Northcutt et al. 2021), and so none of the model's. A
    check sample is taken at its word.
    """
    if sample.basis != GIVEN_LABELS or not sample.right.any():
        return 0.0
    usual = np.average(sample.confidence, weights=sample.weights * sample.right + 1e-12)
    slips = sample.weights @ (~sample.right & (sample.confidence > usual))
    return float(min(slips, MOST_SLIPS * (sample.weights @ sample.right)))


def estimate_accuracy(
    checked: float, hoped: float, checks: float, unchecked: Floats, basis: str
) -> Estimate:
    """Jeffreys's interval on so many `checks`, for all but the draws of the `unchecked` share.

    That share has no check at all, so its accuracy keeps Jeffreys's prior, from 0 to 1.
    `checked` is the accuracy that the checks show, and `hoped` the most that they may stand for.
    """
    checked, hoped = np.clip([checked, hoped], 0, 1)
    # Even steps through a distribution stand for draws from it, without their noise.
    steps = (np.arange(len(unchecked)) + 0.5) / len(unchecked)
    elsewhere = unchecked * _posterior(0, 0, np.random.default_rng(0).permutation(steps))
    low, high = (
        np.quantile((1 - unchecked) * _posterior(rate, checks, steps) + elsewhere, end)
        for rate, end in zip((checked, hoped), ENDS, strict=True)
    )
    accuracy = np.median((1 - unchecked) * checked + elsewhere)
    if (1 - hoped) * checks < 1:  # Less than one mistake is no evidence against a perfect result.
        high = np.float64(1)
    return Estimate(float(accuracy), float(min(low, accuracy)), float(max(high, accuracy)), basis)


def _posterior(rate: float, checks: float, quantiles: Floats) -> Floats:
    return betaincinv(rate * checks + JEFFREYS, (1 - rate) * checks + JEFFREYS, quantiles)


def labels_for_margin(accuracy: float, checks: float) -> int:
    """How many random labels give an interval of `WANTED_MARGIN` either way, in round tens.

    The accuracy is moved towards a half, as by Agresti and Coull, since it is not yet known well.
    """
    z = ndtri(ENDS[1])
    rate = (accuracy * checks + z**2 / 2) / (checks + z**2)
    return 10 * math.ceil(z**2 * rate * (1 - rate) / WANTED_MARGIN**2 / 10)


def beats(sample: Sample, rival_right: Mask) -> bool:
    """Whether the model is right more often than a rival on the same labels, by a sign test."""
    won = round(sample.independence[sample.right & ~rival_right].sum())
    lost = round(sample.independence[rival_right & ~sample.right].sum())
    return bool(won and bdtr(lost, won + lost, 0.5) < SIGNIFICANCE)
