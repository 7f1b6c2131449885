"""Guesses that keep to the likely sizes of the classes."""

import numpy as np

from fewlabel.arrays import Floats, Ints, normalize_rows, one_hot, sharpen
from fewlabel.labels import UNLABELED
from fewlabel.methods.shares import likely_shares

HARD = 4
"""Sharpened to this power, guesses can be counted as votes."""
FLOOR = 1e-4


def harden(guesses: Floats, codes: Ints) -> Floats:
    """Given labels where there are any, and elsewhere the guesses as votes."""
    known = codes[:, None] != UNLABELED
    return np.where(known, one_hot(codes, guesses.shape[1]), sharpen(guesses, HARD))


def likely_sizes(guesses: Floats, codes: Ints) -> Floats:
    return likely_shares(codes, harden(guesses, codes).mean(0))


def match_sizes(probabilities: Floats, sizes: Floats) -> Floats:
    """Reweight the classes until their mean probabilities are `sizes`."""
    return normalize_rows((probabilities + FLOOR) * _class_weights(probabilities, sizes))


def size_corrections(blend: Floats, codes: Ints) -> Floats:
    """A factor for each class, with which the blend's votes come to the likely sizes.

    They are near 1 unless the labels' own shares nearly agree with the votes, and so steady them.
    """
    votes = sharpen(blend, HARD)
    return _class_weights(votes, likely_sizes(votes, codes)) ** (1 / HARD)


def size_weights(held_out: Ints, predicted: Ints, classes: int) -> Floats:
    """A weight for each held-out label, by its class's share of the `predicted` items.

    People label a few of each class, whatever its size. The square root steadies the weights,
    which come from guesses. They are equal if the held-out labels speak for too few of the items.
    """
    sizes = np.bincount(predicted, minlength=classes) + 1
    counts = np.bincount(held_out, minlength=classes)
    if sizes[counts > 0].sum() < 0.8 * sizes.sum():
        return np.ones(len(held_out))
    weights = np.sqrt(sizes[held_out] / counts[held_out])
    return weights / weights.mean()


def _class_weights(probabilities: Floats, sizes: Floats) -> Floats:
    """By Sinkhorn's iteration."""
    probabilities, weights = probabilities + FLOOR, np.ones_like(sizes)
    for _ in range(20):
        weights = sizes / ((1 / (probabilities @ weights)) @ probabilities / len(probabilities))
    return weights
