"""What the labels show of a column, where its cells alone leave its meaning open.

`codes` holds each row's class as a number, or `UNLABELED`.
"""

import numpy as np
import pandas as pd
from scipy.special import bdtr, chdtrc

from fewlabel.arrays import Array, Ints
from fewlabel.labels import UNLABELED

CHANCE = 0.01
"""How seldom luck alone may change how a column is read."""
MOST_LABELED = 5000
FEWEST_NAMES = 13
"""Fewer whole numbers can be told apart as they are."""


def class_codes(labels: Array) -> Ints:
    """Of labels that are None where there is none."""
    return pd.factorize(labels)[0]


def tells_the_class(values: Array, codes: Ints) -> bool:
    """Whether, sorted by these values, the classes lie apart or come in runs, beyond chance."""
    classes = codes[_labeled_in_order(values, codes)]
    if (chance := _chance_of_differing(classes)) == 0:
        return False
    changes = np.count_nonzero(np.diff(classes))
    ranks = pd.Series(np.arange(len(classes)))
    by_class = ranks.groupby(classes)
    between = (by_class.size() * (by_class.mean() - ranks.mean()) ** 2).sum() / ranks.var()
    kruskal_wallis = chdtrc(by_class.ngroups - 1, between)
    return bool(min(kruskal_wallis, bdtr(changes, len(classes) - 1, chance)) < CHANCE)


def labels_are_spread(values: Array, codes: Ints) -> bool:
    """Not so if someone labelled ten rows on end of each class, which sorts them by position."""
    places = np.flatnonzero(codes[np.argsort(values, kind="stable")] != UNLABELED)
    return len(places) > len(codes) / 4 or bool(len(places) > 1 and np.median(np.diff(places)) > 1)


def are_names(values: Array, codes: Ints) -> bool:
    """Whether numbers stand for shops or postcodes: equal ones share a class, near ones do not."""
    rows = _labeled_in_order(values, codes)
    is_new, differs = np.diff(values[rows]) != 0, np.diff(codes[rows]) != 0
    # One pair of rows for each value, so that a very common one does not speak for all.
    is_first_repeat = ~is_new & np.r_[True, is_new[:-1]][: len(is_new)]
    if is_first_repeat.sum() < max(FEWEST_NAMES, is_new.sum() / 3):
        return False
    between, within = differs[is_new].mean(), differs[is_first_repeat]
    return bool(
        between > 0.7 * _chance_of_differing(codes[rows])
        and within.mean() < between / 2
        and bdtr(within.sum(), len(within), between) < CHANCE**2
        and labels_cover(values, codes)
    )


def labels_cover(values: Array, codes: Ints) -> bool:
    """Whether most rows share their value with another row, which has a label."""
    cells, known = pd.Series(values), codes != UNLABELED
    shared = (
        cells[known].duplicated(keep=False) if known.all() else cells[~known].isin(cells[known])
    )
    return bool(shared.mean() > 0.5)


def spelling_tells(spellings: Array, keys: Array, codes: Ints) -> bool:
    """Whether the spellings that share a key differ in their classes, by Pearson's test."""
    given = pd.DataFrame({"key": keys, "spelling": spellings, "code": codes})[codes != UNLABELED]
    statistic = freedom = 0
    for _, rows in given[given.groupby("key")["spelling"].transform("nunique") > 1].groupby("key"):
        counts = pd.crosstab(rows["spelling"], rows["code"]).to_numpy()
        expected = np.outer(counts.sum(1), counts.sum(0)) / counts.sum()
        statistic += ((counts - expected) ** 2 / expected).sum()
        freedom += (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return bool(freedom and chdtrc(freedom, statistic) < CHANCE / 10)


def _labeled_in_order(values: Array, codes: Ints) -> Ints:
    """Ties are in a random order, since the file's own may follow the classes."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(codes != UNLABELED))[:MOST_LABELED]
    rows = rows[pd.notna(values[rows])]
    return rows[np.argsort(values[rows], kind="stable")]


def _chance_of_differing(classes: Ints) -> float:
    """That two of these rows, drawn at random, are of different classes."""
    sizes, count = np.bincount(classes), len(classes)
    return float(1 - (sizes * (sizes - 1)).sum() / (count * (count - 1))) if count > 1 else 0
