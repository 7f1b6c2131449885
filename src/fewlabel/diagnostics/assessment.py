"""From held-out guesses to all that can be said of a result.

A random sample's guesses give a binomial interval. The user's own labels are treated the same for
the items that they speak for. The rest are a stratum with no check at all, whose accuracy may be
anything, and whose size comes from `coverage`. If the labels look chosen class by class, they are
weighted to the classes' sizes, and that stratum also allows for classes with one label and for one
that nobody has met. The interval is the middle 90% of the two strata together. Its upper end also
allows for slips among the labels, and for the folds having had fewer labels than the model.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.diagnostics.accept import RISK, Acceptance, acceptances
from fewlabel.diagnostics.accuracy import (
    WANTED_MARGIN,
    Estimate,
    beats,
    checked_accuracy,
    estimate_accuracy,
    handicap,
    labels_for_margin,
    likely_slips,
)
from fewlabel.diagnostics.coverage import NO_GAPS, Gaps, find_gaps
from fewlabel.diagnostics.decision import decide
from fewlabel.diagnostics.folds import HeldOut
from fewlabel.diagnostics.per_class import ClassFigures, figures_by_class
from fewlabel.diagnostics.sample import GIVEN_LABELS, Sample, fair_labels, fair_sample
from fewlabel.diagnostics.unchecked import draw_unchecked
from fewlabel.labels import RANDOM, UNLABELED

DRAWS = 1000
"""Of the unchecked share. They fix the interval's ends to about a point."""
SHARED_CHECKS = 8
"""Cross-validation is worth about this many checks fewer than it makes. The folds train on the same
labels, so their mistakes go together (Bates, Hastie and Tibshirani 2023)."""

TOO_FEW_LABELS = (
    "The accuracy cannot be estimated until a class has two labels that can be tested apart."
)
NO_LABELS = "With no labels, nothing checks these predictions: they rest on the names alone."
NO_FAIR_SAMPLE = (
    "The accuracy cannot be estimated from items that were picked for being informative or wrong. "
    "Label some that were picked at random too."
)


@dataclass
class Assessment:
    """What the labels show of the predictions. Classes go by their codes."""

    estimate: Estimate | None = None
    note: str | None = None
    """Why there is no estimate."""
    labels_only: Estimate | None = None
    unlabeled_helped: bool | None = None
    per_class: list[ClassFigures] = field(default_factory=list)
    accept: list[Acceptance] = field(default_factory=list)
    gaps: Gaps = NO_GAPS
    sample: Sample | None = None
    unchecked: float = 0.0
    """With 90% certainty, the labels speak for all but this share of the predictions."""
    labels_needed: int | None = None
    """How many more random labels would narrow the interval to five points either way."""


def assess(
    held_out: HeldOut,
    codes: Ints,
    probabilities: Floats,
    picked: Array,
    *,
    is_calibrated: bool = False,
    revised: float = 0.0,
    decision_weights: Floats | None = None,
) -> Assessment:
    """How far to trust the `probabilities` of the items whose code is `UNLABELED`.

    `picked` says of each item how it came to be labelled. `revised` is the share of the
    predictions that a last stage changed, which the held-out guesses never went through.
    """
    if (unlabeled := codes == UNLABELED).all():
        return Assessment(note=NO_LABELS)
    decisions = decide(probabilities, decision_weights)
    # With nothing left to predict, the figures are for new items like these.
    rows = unlabeled if unlabeled.any() else slice(None)
    predicted = np.bincount(decisions.codes[rows], minlength=probabilities.shape[1])
    shares = predicted / predicted.sum()
    if (sample := fair_sample(held_out, codes, picked, shares)) is None:
        has_fair = fair_labels(picked[~unlabeled])[1].any()
        return Assessment(note=TOO_FEW_LABELS if has_fair else NO_FAIR_SAMPLE)

    rng = np.random.default_rng(0)
    gaps = find_gaps(held_out, codes, sample.used) if sample.basis == GIVEN_LABELS else NO_GAPS
    unchecked = draw_unchecked(sample, gaps, shares, DRAWS, rng)
    unchecked.share[:] *= unlabeled.any()
    in_pool = decide(held_out.pool_guesses, held_out.decision_weights).confidence
    checked = checked_accuracy(sample, in_pool if is_calibrated else None)
    at_best = min(1, checked + likely_slips(sample) + handicap(sample) + revised)
    # The predicted items are a sample too, whose true accuracy varies by chance.
    shared = SHARED_CHECKS / sample.checks**2
    checks = 1 / (1 / sample.checks + shared + unlabeled.any() / predicted.sum())
    alone_right = sample.guessed_alone == sample.truth
    lead = sample.weights @ sample.right - sample.weights @ alone_right
    estimate, labels_only = (
        estimate_accuracy(checked - less, at_best - less, checks, unchecked, sample.basis)
        for less in (0.0, float(lead))
    )
    found = Assessment(estimate, None, labels_only, gaps=gaps, sample=sample)
    if unlabeled.any():
        confidence, gain = decisions.confidence[unlabeled], (at_best - checked) / (1 - checked or 1)
        in_hand = np.count_nonzero(picked[~unlabeled] == RANDOM)
        needed = labels_for_margin(estimate.accuracy, checks) - int(in_hand)
        if sample.basis != GIVEN_LABELS and estimate.high - estimate.low <= 2 * WANTED_MARGIN:
            needed = 0
        found.unlabeled_helped = beats(sample, alone_right)
        found.per_class = figures_by_class(sample, predicted, unchecked, gain, rng)
        found.unchecked = float(np.quantile(unchecked.share, 1 - RISK))
        if revised:  # The held-out confidences are another model's, so no threshold can be tested.
            sample = replace(sample, confidence=np.ones_like(sample.confidence))
        found.accept = acceptances(sample, confidence, found.unchecked + revised)
        found.labels_needed = int(np.clip(needed, 0, len(confidence)))
    return found
