"""How many predictions can be accepted unchecked, for a wanted accuracy."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from fewlabel.arrays import Floats
from fewlabel.dataset.write import DECIMALS
from fewlabel.evaluate.estimate import Estimate

TARGETS = (0.90, 0.95, 0.99)


class Acceptance(NamedTuple):
    """The `size` predictions with this `confidence` or more should be `accuracy` right."""

    accuracy: float
    size: int
    confidence: float | None


def acceptances(confidence: Floats, estimate: Estimate) -> list[Acceptance]:
    """`confidence` is calibrated. Its odds are scaled until its mean agrees with the estimate."""
    levels, counts = np.unique(confidence.astype(float).round(DECIMALS), return_counts=True)
    levels, counts = levels[::-1], counts[::-1]
    log_odds = logit(levels.clip(1e-4, 1 - 1e-4))
    wanted = np.clip(estimate.accuracy, 0.01, 0.999)
    shift = brentq(lambda by: np.average(expit(log_odds + by), weights=counts) - wanted, -30, 30)
    accuracy = np.cumsum(counts * expit(log_odds + shift)) / np.cumsum(counts)
    reaches = (np.count_nonzero(accuracy >= target) for target in TARGETS)
    return [
        Acceptance(target, int(counts[:reach].sum()), float(levels[reach - 1]) if reach else None)
        for target, reach in zip(TARGETS, reaches, strict=True)
    ]
