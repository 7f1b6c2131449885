"""Cross-validation on the given labels. A held-out item stays in the data, as unlabelled."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from fewlabel.arrays import Floats, Ints, Mask
from fewlabel.encode.reduce import Projection, sample_rows
from fewlabel.graph.neighbors import nearest
from fewlabel.labels import FOLDS, TRAINING_ONLY, UNLABELED, held_out_folds, hide

NEAR_SHARE = 0.05
"""A near-copy lies within half the distance at which this share of the unlabelled items finds a
label. Hardly any prediction has a label that close to lean on, so no test should have one."""
POOL_ITEMS, COMPONENTS = 1000, 50
"""So many unlabelled items, in so many dimensions, show well enough where the data lies."""
MANY_CLASSES, FEWER_FOLDS = 200, 3
"""A run's time grows with the classes, so this many get fewer folds: two, if most classes have only
two labels to hold out. Every label is still tested."""
COPIES_LINKED = 4
"""Each label is linked to this many of its nearest. Further copies join through those."""


class Run(NamedTuple):
    codes: Ints
    hidden: Ints
    """The rows whose labels are held out of `codes`."""


class HeldOut(NamedTuple):
    """Class probabilities for labelled `rows`, from runs that did not see their labels."""

    rows: Ints
    groups: Ints
    guesses: Floats
    labels_only: Floats
    """The guesses of the same runs without the unlabelled items."""
    points: Floats
    """The items as vectors, for comparing where they lie with where the `pool` does."""
    pool: Floats
    """A sample of the unlabelled items, as vectors."""
    pool_guesses: Floats
    decision_weights: Floats | None = None
    """What `decide` turns these guesses into predictions with."""

    def only(self, kept: Mask) -> HeldOut:
        """With these of the `rows`."""
        fields = ("rows", "groups", "guesses", "labels_only", "points")
        return self._replace(**{name: getattr(self, name)[kept] for name in fields})

    def renumbered(self, rows: Ints, columns: Ints) -> HeldOut:
        """For folds that were made on these `rows` of the data, with the classes in this order."""
        weights = self.decision_weights
        return self._replace(
            rows=rows[self.rows],
            guesses=self.guesses[:, columns],
            labels_only=self.labels_only[:, columns],
            pool_guesses=self.pool_guesses[:, columns],
            decision_weights=None if weights is None else weights[columns],
        )


class Folds:
    """The labels of one group, and near-copies, are held out together.

    Attributes
    ----------
    runs
        One with all the labels, then one for each fold.
    rows, truth, groups
        The held-out items of all runs in turn, their labels, and the groups that they went in.
    independence
        For each of them, 1 over the size of its group, which is one piece of evidence in all.
    pool_rows
        A sample of the unlabelled items.
    """

    def __init__(self, x: Floats, codes: Ints, groups: Ints, random_state: Any) -> None:
        groups = with_near_copies(x, codes, groups)
        folds = held_out_folds(codes, _fold_count(codes), random_state, groups)
        self.runs = [Run(codes, np.empty(0, int)), *(Run(hide(codes, f), f) for f in folds)]
        self.rows = np.concatenate([run.hidden for run in self.runs])
        self.truth, self.groups = codes[self.rows], groups[self.rows]
        self.independence = independence_of(self.groups)
        self._x, self.pool_rows = x, sample_rows(np.flatnonzero(codes == UNLABELED), POOL_ITEMS)

    def held_out(self, guesses: Iterable[Floats]) -> Floats:
        """Of each run's guesses for all items, those for `rows`."""
        return np.concatenate([p[run.hidden] for p, run in zip(guesses, self.runs, strict=True)])

    def outcome(self, guesses: Floats, labels_only: Floats, fitted: Floats) -> HeldOut:
        """The first two are for `rows`. `fitted` is for all items, from all the labels."""
        x = self._x[np.r_[self.rows, self.pool_rows]]
        if x.shape[1] > COMPONENTS and len(x):
            x = Projection(x, COMPONENTS)(x)
        points, pool = np.split(x, [len(self.rows)])
        return HeldOut(
            self.rows, self.groups, guesses, labels_only, points, pool, fitted[self.pool_rows]
        )


def _fold_count(codes: Ints) -> int:
    sizes = np.bincount(codes[codes != UNLABELED])
    return FOLDS if len(sizes) < MANY_CLASSES else int(np.clip(np.median(sizes), 2, FEWER_FOLDS))


def independence_of(groups: Ints) -> Floats:
    """For each item, 1 over the size of its group."""
    _, group_of, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 / sizes[group_of]


def with_near_copies(x: Floats, codes: Ints, groups: Ints) -> Ints:
    """`groups`, merged wherever a labelled item of one nearly copies that of another."""
    rows = np.flatnonzero((codes != UNLABELED) & (groups != TRAINING_ONLY))
    if len(rows) < 2:
        return groups
    labeled, unlabeled = x[rows], sample_rows(np.flatnonzero(codes == UNLABELED), POOL_ITEMS)
    reach = float(np.finfo(np.float32).tiny)  # With nothing to compare with, only exact copies.
    if len(unlabeled):
        squared = nearest(x[unlabeled], labeled, 1).distances
        reach = float(np.quantile(squared, NEAR_SHARE)) / 4
    neighbors = nearest(labeled, labeled, 1 + COPIES_LINKED)
    item, rank = np.nonzero(neighbors.distances < reach)
    ends = groups[rows[item]], groups[rows[neighbors.rows[item, rank]]]
    links = sparse.coo_array((np.ones(len(item)), ends), shape=(groups.max() + 1,) * 2)
    merged = groups.copy()
    merged[rows] = connected_components(links, directed=False)[1][groups[rows]]
    return merged
