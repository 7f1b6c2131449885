"""Make a confidence of 0.8 mean right four times in five."""

import numpy as np

from fewlabel.arrays import Floats, Ints, sharpen
from fewlabel.auto.settings import (
    DOUBT_SPREAD,
    DOUBTS,
    POWER_SPREAD,
    POWERS,
    USUAL_DOUBT,
    USUAL_POWER,
)


class Calibration:
    """p -> (1 - doubt) p^power + doubt / K, which never changes the predicted class.

    A few dozen held-out labels cannot fix even two numbers, so each has a log-normal prior around
    what blends usually need.
    """

    def __init__(self, held_out: Floats, truth: Ints, importance: Floats) -> None:
        right = held_out.argmax(1) == truth
        sharpened = np.stack([sharpen(held_out, power).max(1) for power in POWERS])
        confidence = _doubted(sharpened[:, None], DOUBTS[:, None], held_out.shape[1])
        log_posterior = np.log(np.where(right, confidence, 1 - confidence)) @ importance
        log_posterior -= (np.log(POWERS / USUAL_POWER)[:, None] / POWER_SPREAD) ** 2 / 2
        log_posterior -= (np.log(DOUBTS / USUAL_DOUBT) / DOUBT_SPREAD) ** 2 / 2
        power, doubt = np.unravel_index(log_posterior.argmax(), log_posterior.shape)
        self.power, self.doubt = float(POWERS[power]), float(DOUBTS[doubt])

    def __call__(self, probabilities: Floats) -> Floats:
        sharpened = sharpen(probabilities.astype(float), self.power)
        return _doubted(sharpened, self.doubt, probabilities.shape[1])


def _doubted(probabilities: Floats, doubt: Floats | float, classes: int) -> Floats:
    return (1 - doubt) * probabilities + doubt / classes
