"""Which predictions can be accepted unchecked, for a wanted accuracy.

Learn then Test (Angelopoulos et al. 2021): a threshold of confidence is offered only if the
held-out labels above it rule out a lower accuracy. Thresholds are tested in a fixed sequence, from
high to low until one fails, which needs no correction for their number.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from fewlabel.arrays import Floats
from fewlabel.diagnostics.sample import Sample
from fewlabel.labels import written_confidence

TARGETS = (0.90, 0.95, 0.99)
RISK = 0.1
"""The chance that an offer may be wrong."""
STARTS = (1.0, 0.6, 0.3)
"""The sequence starts from each of these shares of the labels, with a part of the risk each. From
the very top it would fail at once, for lack of labels."""


class Acceptance(NamedTuple):
    """The `count` predictions with at least this `confidence` are at least this accurate."""

    accuracy: float
    confidence: float
    count: int  # type: ignore[assignment]


def acceptances(sample: Sample, confidence: Floats, unchecked: float) -> list[Acceptance]:
    """`confidence` is that of the predictions. No label speaks for the share `unchecked`."""
    confidence, held_out = np.sort(written_confidence(confidence)), sample.confidence
    order = np.argsort(-held_out, kind="stable")
    thresholds, weights = written_confidence(held_out[order]), sample.weights[order]
    thresholds[thresholds == thresholds[-1]] = 0  # All of the labels speak for all predictions.
    counts = len(confidence) - np.searchsorted(confidence, thresholds)

    shares = np.cumsum(weights)
    right = np.cumsum(weights * sample.right[order]) / shares
    checks = sample.confusion.worth * shares**2 / np.cumsum(weights**2 / sample.independence[order])
    checks = 1 / (1 / checks + 1 / np.maximum(counts, 1))  # The accepted items are a sample too.
    # Clopper and Pearson's bound.
    bounds = betaincinv(right * checks + 1e-9, (1 - right) * checks + 1, RISK / len(STARTS))
    bounds *= 1 - unchecked

    ends = np.flatnonzero(np.diff(thresholds, append=-1))  # No threshold parts equal confidences.
    starts = np.searchsorted(shares[ends], np.array(STARTS) - 1e-9).clip(max=len(ends) - 1)
    offers = []
    for target in TARGETS:
        fails = np.r_[bounds[ends] < target, True]
        reached = [start + fails[start:].argmax() - 1 for start in starts if not fails[start]]
        if reached and (count := int(counts[ends[max(reached)]])):
            offers.append(Acceptance(target, float(confidence[-count]), count))
    return offers
