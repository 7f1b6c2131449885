"""Guesses that keep to the likely sizes of the classes."""

import numpy as np

from fewlabel.arrays import Floats, Ints, normalize_rows, one_hot, sharpen
from fewlabel.auto.settings import LEAST_COVERED, LEAST_PROBABILITY, SINKHORN_ROUNDS, VOTE_POWER
from fewlabel.labels import UNLABELED
from fewlabel.methods.shares import likely_shares


def harden(guesses: Floats, codes: Ints) -> Floats:
    """Given labels where there are any, and elsewhere the guesses as votes."""
    known = codes[:, None] != UNLABELED
    return np.where(known, one_hot(codes, guesses.shape[1]), sharpen(guesses, VOTE_POWER))


def likely_sizes(guesses: Floats, codes: Ints) -> Floats:
    return likely_shares(codes, harden(guesses, codes).mean(0))


def match_sizes(probabilities: Floats, sizes: Floats) -> Floats:
    """Reweight the classes until their mean probabilities are `sizes`."""
    return normalize_rows(
        (probabilities + LEAST_PROBABILITY) * _class_weights(probabilities, sizes)
    )


def size_corrections(blend: Floats, codes: Ints) -> Floats:
    """A factor for each class, with which the blend's votes come to the likely sizes.

    They are near 1 unless the labels' own shares nearly agree with the votes, and so steady them.
    """
    votes = sharpen(blend, VOTE_POWER)
    return _class_weights(votes, likely_sizes(votes, codes)) ** (1 / VOTE_POWER)


def size_weights(held_out: Ints, predicted: Ints, classes: int) -> Floats:
    """A weight for each held-out label, by its class's share of the `predicted` items.

    People label a few of each class, whatever its size. The square root steadies the weights,
    which come from guesses. They are equal if the held-out labels speak for too few of the items.
    """
    sizes = np.bincount(predicted, minlength=classes) + 1
    counts = np.bincount(held_out, minlength=classes)
    if sizes[counts > 0].sum() < LEAST_COVERED * sizes.sum():
        return np.ones(len(held_out))
    weights = np.sqrt(sizes[held_out] / counts[held_out])
    return weights / weights.mean()


def _class_weights(probabilities: Floats, sizes: Floats) -> Floats:
    """By Sinkhorn's iteration."""
    probabilities, weights = probabilities + LEAST_PROBABILITY, np.ones_like(sizes)
    for _ in range(SINKHORN_ROUNDS):
        weights = sizes / ((1 / (probabilities @ weights)) @ probabilities / len(probabilities))
    return weights
