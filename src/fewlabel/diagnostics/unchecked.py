"""The share of the predictions that no label speaks for."""

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.diagnostics.coverage import Gaps
from fewlabel.diagnostics.sample import RANDOM_SAMPLE, Sample

GAP_PRIOR_BY_CLASS, GAP_PRIOR_BY_CHANCE = 0.4, 0.05
"""The chance of a gap before the labels are looked at. Someone who labels class by class can
overlook a class, which rows taken as they come seldom do."""
HIDDEN_CLASS = 0.1
"""The chance that such a person has overlooked a class which no test could show."""
SIZE_CONCENTRATION = 3
"""Of the Dirichlet prior on the size of an untested class: from half to twice the mean, mostly."""


def draw_unchecked(
    sample: Sample, gaps: Gaps, shares: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Draws of that share. `shares` are the classes' shares of the predictions."""
    if sample.basis == RANDOM_SAMPLE:  # Every item had the same chance to be checked.
        return np.zeros(count)
    prior = GAP_PRIOR_BY_CLASS if sample.by_class else GAP_PRIOR_BY_CHANCE
    unchecked = gaps.draw(prior, count, rng)
    if not sample.by_class:
        return unchecked
    classes, untested = len(shares), len(sample.untested)
    # A class that nobody has met leaves no gap if it lies in among the others.
    unchecked += (rng.random(count) < HIDDEN_CLASS) * _sizes(1, classes, count, rng)
    if untested:  # With one label a class is predicted too seldom, so that is only a floor.
        sizes = _sizes(untested, classes - untested, count, rng)
        unchecked += np.maximum(sizes, shares[sample.untested].sum())
    return np.minimum(unchecked, 1)


def _sizes(classes: int, others: int, count: int, rng: np.random.Generator) -> Floats:
    """Draws of the share of the items that some classes hold, if nothing is known of them."""
    return rng.beta(SIZE_CONCENTRATION * classes, SIZE_CONCENTRATION * others, count)
