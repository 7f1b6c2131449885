"""How large the classes are among all items, and guesses that keep to those sizes."""

import numpy as np

from fewlabel.arrays import Floats, Ints, normalize_rows
from fewlabel.labels import UNLABELED

SWEEPS = 3


def label_shares(codes: Ints) -> Floats:
    known = codes[codes != UNLABELED]
    return np.bincount(known) / len(known)


def likely_shares(codes: Ints, counted: Floats) -> Floats:
    """Each class's share of all items, given its share of the guesses.

    People label a few of each class, whatever its size, so the shares are counted from the
    guesses. Only where the labels' own shares nearly agree do those help to steady the count.
    """
    given = label_shares(codes).astype(counted.dtype)
    misfit = int((codes != UNLABELED).sum()) * ((counted - given) ** 2 / counted).sum()
    trust = float(np.exp(-2 * misfit / (len(counted) - 1)))
    return trust * given + (1 - trust) * counted


def guessed_shares(codes: Ints, scores: Floats) -> Floats:
    """`likely_shares`, with each unlabelled item counted for its best-scoring class."""
    guesses = np.where(codes == UNLABELED, scores.argmax(1), codes)
    return likely_shares(codes, label_shares(guesses))


def unlabeled_shares(codes: Ints, scores: Floats) -> Floats:
    """What `guessed_shares` leaves for the unlabelled items, once the labelled ones are counted."""
    given = np.bincount(codes[codes != UNLABELED])
    return normalize_rows(guessed_shares(codes, scores) * len(codes) - given)


def assign_in_shares(gains: Floats, shares: Floats) -> Ints:
    """A class for each row, with the most gain in all that gives each class its share of rows.

    Each class in turn sets the price at which just its share of rows prefers it. That is exact
    for two classes, and close for more.
    """
    net = gains.T.copy()
    for _ in range(SWEEPS if len(net) > 2 else 1):
        for code, count in enumerate(np.rint(shares * len(gains)).astype(int)):
            net[code] = -np.inf
            leads = np.sort(gains[:, code] - net.max(0))[::-1]
            last_in = leads[count - 1] if count else leads[0] + 1
            first_out = leads[count] if count < len(leads) else leads[-1] - 1
            net[code] = gains[:, code] - (last_in + first_out) / 2
    return net.argmax(0)
