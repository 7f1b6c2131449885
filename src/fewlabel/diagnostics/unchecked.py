"""The share of the predictions that no label speaks for."""

from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.diagnostics.coverage import Gaps
from fewlabel.diagnostics.sample import RANDOM_SAMPLE, Sample

GAP_PRIOR_BY_CLASS, GAP_PRIOR_BY_CHANCE = 0.5, 0.05
"""The chance of a gap before the labels are looked at. Someone who labels class by class can
overlook a class, which rows taken as they come seldom do."""
HIDDEN_CLASS = 0.35
"""The chance that such a person has overlooked a class which lies in among the others, and so
leaves no gap. Two classes are most often yes and no, with no room for a third."""
LABELS_TO_NOTICE = 150
"""With every item that they look at, they may come upon that class. So many labels make it e times
less likely that they have not."""
SIZE_CONCENTRATION = 2
"""Of the Dirichlet prior on the size of an untested class: mostly a third to twice the mean."""


class Unchecked(NamedTuple):
    """Draws of the unchecked share of the predictions, and of how many of those are right."""

    share: Floats
    accuracy: Floats


def draw_unchecked(
    sample: Sample, gaps: Gaps, shares: Floats, count: int, rng: np.random.Generator
) -> Unchecked:
    """`shares` are the classes' shares of the predictions.

    Where nothing was checked, any accuracy is as likely as any other. But the items of a class
    that nobody has met are all wrong.
    """
    accuracy, classes, untested = rng.random(count), len(shares), len(sample.untested)
    if sample.basis == RANDOM_SAMPLE:  # Every item had the same chance to be checked.
        return Unchecked(np.zeros(count), accuracy)
    if not sample.by_class:
        return Unchecked(gaps.draw(GAP_PRIOR_BY_CHANCE, count, rng), accuracy)
    unnoticed = np.exp(-len(sample.truth) / LABELS_TO_NOTICE)
    unknown = gaps.draw(max(GAP_PRIOR_BY_CLASS * unnoticed, GAP_PRIOR_BY_CHANCE), count, rng)
    if untested:  # With one label a class is predicted too seldom, so that is only a floor.
        sizes = _sizes(untested, classes - untested, count, rng)
        unknown += np.maximum(sizes, shares[sample.untested].sum())
    chance = HIDDEN_CLASS * unnoticed * (classes > 2)
    unmet = (rng.random(count) < chance) * _sizes(1, classes, count, rng)
    return Unchecked(np.minimum(unknown + unmet, 1), accuracy * unknown / (unknown + unmet + 1e-12))


def _sizes(classes: int, others: int, count: int, rng: np.random.Generator) -> Floats:
    """Draws of the share of the items that some classes hold, if nothing is known of them."""
    return rng.beta(SIZE_CONCENTRATION * classes, SIZE_CONCENTRATION * others, count)
