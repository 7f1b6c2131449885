"""An estimate of accuracy, with its 90% interval, from guesses for held-out labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.labels import UNLABELED
from fewlabel.store.model import Stored

RANDOM, INFORMATIVE = "random", "informative"
"""How an item was picked for labelling. Anything else means that its owner chose it."""

WORTH_OF_A_LABEL = 0.7
"""Held-out labels are no independent sample: each also trains the models that test the others."""
WORTH_OF_AN_INFORMATIVE_LABEL = 0.25
"""Such a label tests nothing, but it calibrates the confidence that the estimate rests on. It is a
hard one, so the confidence errs low, and it firms up only the interval's lower end."""

TOO_FEW_LABELS = "The accuracy cannot be estimated until each class has two labelled items."
NO_FAIR_SAMPLE = (
    "The accuracy cannot be estimated from items that were picked for being informative. "
    "Label some of those that were picked at random too."
)


@dataclass
class Estimate(Stored, tag="Estimate"):
    accuracy: float
    low: float
    high: float

    @classmethod
    def around(
        cls, accuracy: float, weights: Floats, classes: int, informative: int = 0
    ) -> "Estimate":
        """Jeffreys's interval, as wide as held-out items with these weights warrant."""
        fair = weights.sum() ** 2 / (weights**2).sum()
        firmed = fair + min(fair, WORTH_OF_AN_INFORMATIVE_LABEL * informative)
        counts = WORTH_OF_A_LABEL * np.array([firmed, fair])
        right, wrong = accuracy * counts, (1 - accuracy) * counts
        low, high = betaincinv(right + 0.5, wrong + 0.5, [0.05, 0.95])
        # A held-out item's class is one label short, which makes the check too harsh.
        high += (1 - high) * min(1, 0.4 * classes / len(weights))
        # Less than one expected mistake is no evidence against a perfect result.
        return cls(float(accuracy), float(min(low, accuracy)), float(high if wrong[1] >= 1 else 1))


class HeldOut(NamedTuple):
    """Class probabilities for labelled `rows`, from runs that did not see their labels."""

    rows: Ints
    guesses: Floats
    labels_only: Floats


class Check(NamedTuple):
    estimate: Estimate | None = None
    labels_only: Estimate | None = None
    unlabeled_helped: bool | None = None
    note: str | None = None
    """Why there is no estimate."""


def judge(
    held_out: HeldOut, codes: Ints, probabilities: Floats, picked: Array, is_calibrated: bool
) -> Check:
    """How accurate `probabilities` are for the unlabelled items. `picked` has an entry an item."""
    classes, unlabeled = probabilities.shape[1], codes == UNLABELED
    truth, how = codes[held_out.rows], picked[held_out.rows]
    weights = _fair_weights(truth, how, probabilities)
    if not weights.any():
        only_informative = INFORMATIVE in picked[~unlabeled] and RANDOM not in picked[~unlabeled]
        return Check(note=NO_FAIR_SAMPLE if only_informative else TOO_FEW_LABELS)

    # A class's only label cannot be held out. If it was met by chance, it stands for the classes
    # that nobody has met yet (Good and Turing), and so counts as a mistake.
    labels_a_class = np.bincount(codes[~unlabeled])
    lone = np.sum(labels_a_class[codes[~unlabeled & (picked == RANDOM)]] == 1)
    checked, alone = (
        float(weights @ (guesses.argmax(1) == truth) / (weights.sum() + lone))
        for guesses in (held_out.guesses, held_out.labels_only)
    )
    accuracy, informative = checked, 0
    if is_calibrated and unlabeled.any():
        promised = float(np.average(held_out.guesses.max(1), weights=weights))
        confidence = probabilities.max(1)[unlabeled].mean()
        accuracy = confidence + _correction(checked, promised, np.count_nonzero(weights) + lone)
        informative = np.sum(how == INFORMATIVE)
    estimate, labels_only = (
        Estimate.around(np.clip(value, 0, 1), np.r_[weights, np.ones(lone)], classes, informative)
        for value in (accuracy, accuracy + alone - checked)
    )
    return Check(estimate, labels_only, checked > alone)


def _correction(checked: float, promised: float, count: int) -> float:
    """What to add to the mean confidence over all items.

    The held-out items are few, and may be easier or harder than the rest. The mean confidence is
    steadier, but is believed only as far as those items bear it out.
    """
    surprise = (checked - promised) ** 2 / (promised * (1 - promised) / count)
    return (checked - promised) * (1 - np.exp(-surprise / 2) / 2)


def _fair_weights(truth: Ints, picked: Array, probabilities: Floats) -> Floats:
    """How much each held-out label counts. Items picked for being hard are no fair sample."""
    weights = (picked == RANDOM).astype(float)
    own = (picked != RANDOM) & (picked != INFORMATIVE)
    by_size = size_weights(truth[own], probabilities.argmax(1), probabilities.shape[1])
    weights[own] = 0 if by_size is None else by_size
    return weights


def size_weights(held_out: Ints, predicted: Ints, classes: int) -> Floats | None:
    """A weight for each held-out label, by its class's share of the `predicted` items.

    People label a few of each class, whatever its size. The square root steadies the weights,
    which come from guesses. None means that the held-out labels speak for too few of the items.
    """
    sizes = np.bincount(predicted, minlength=classes) + 1
    counts = np.bincount(held_out, minlength=classes)
    if sizes[counts > 0].sum() < 0.8 * sizes.sum():
        return None
    weights = np.sqrt(sizes[held_out] / counts[held_out])
    return weights / weights.mean()
