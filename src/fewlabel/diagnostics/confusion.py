"""The confusion matrix of the predicted items, as draws from what the held-out labels allow."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from fewlabel.arrays import Floats, Ints

DRAWS = 400
"""The ends of an interval then vary by a twentieth of its width."""
EM_ROUNDS = 20
"""Enough for a useful model. A poor one says little of the class sizes, which then move little."""
STEADYING = 4.0
"""Right guesses that a good model is given in each class, so that one mistake in three labels
does not double a class's size."""
NO_GUESS = -1


class Confusion(NamedTuple):
    """The cells that hold a label. With hundreds of classes, nearly all others are empty."""

    truth: Ints
    guessed: Ints
    checks: Floats
    """The independent checks in each cell."""
    draws: Floats
    """A row for each draw, of each cell's share of the items."""
    worth: float
    """How much of an independent check each label was taken for."""

    @property
    def accuracies(self) -> Floats:
        return self.draws @ (self.truth == self.guessed)


def draw_confusion(
    truth: Ints, guessed: Ints, independence: Floats, worth: float, shares: Floats | None
) -> tuple[Confusion, Floats]:
    """A Bayesian bootstrap (Rubin 1981), and the share of the items that each label stands for.

    For labels that were chosen class by class, `shares` are the classes' shares of the predictions.
    """
    rng = np.random.default_rng(0)
    cells, cell_of = np.unique(np.c_[truth, guessed], axis=0, return_inverse=True)
    labels, checks = np.bincount(cell_of), worth * np.bincount(cell_of, independence)
    draws: Floats = rng.gamma(checks, labels / checks, (DRAWS, len(cells))) + 1e-12
    weights = np.ones(len(truth))
    if shares is not None:
        draws = _to_class_sizes(draws, cells[:, 0], cells[:, 1], shares, rng)
        weights = (np.bincount(cells[:, 0], draws.mean(0))[truth]) / np.bincount(truth)[truth]
    draws /= draws.sum(1, keepdims=True)
    return Confusion(cells[:, 0], cells[:, 1], checks, draws, worth), weights / weights.sum()


def _to_class_sizes(
    draws: Floats, truth: Ints, guessed: Ints, shares: Floats, rng: np.random.Generator
) -> Floats:
    """Each draw, scaled so that each class's cells add up to its share of the items.

    Those shares are the ones that, with the draw's mistakes, would give the predicted `shares` (by
    EM, as in Vucetic and Obradovic 2001). So a class that the model misses keeps its weight.
    """
    classes = len(shares)
    of_class = members(truth, classes)
    labeled, tested = draws @ of_class, np.bincount(truth, minlength=classes) > 0
    recalls = np.where(tested, (draws * (truth == guessed)) @ of_class / (labeled + 1e-12), 1)
    # From 0 for guessing to 1: the model's overall skill, as far as each class bears it out.
    overall = (recalls[:, tested].sum(1, keepdims=True) - 1) / max(tested.sum() - 1, 1)
    skill = (overall * np.sqrt(recalls)).clip(1e-3, 1)
    # The predictions are no guide to the size of a class that the model cannot find.
    loose = rng.dirichlet(1 + classes * labeled.sum(0) / labeled.sum(), len(draws))
    sizes = skill * shares + (1 - skill) * loose

    steadied = np.hstack([draws, STEADYING * skill])
    rows, columns = np.r_[truth, :classes], np.r_[guessed, :classes]
    of_row, of_column = members(rows, classes), members(columns, classes)
    rates = steadied / (steadied @ of_row)[:, rows]
    for _ in range(EM_ROUNDS):
        joint = rates * sizes[:, rows]
        sizes = (joint * (shares / (joint @ of_column))[:, columns]) @ of_row + 1e-9
    return draws * sizes[:, truth] / labeled[:, truth]


def members(codes: Ints, classes: int) -> sparse.csr_array:
    """A row for each code, with a 1 in its class's column."""
    rows = np.flatnonzero(codes != NO_GUESS)
    return sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), (len(codes), classes))
