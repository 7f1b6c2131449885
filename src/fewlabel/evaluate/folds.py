"""Cross-validation on the given labels. A held-out item stays in the data, as unlabelled."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.encode.items import Items, repeated_labels
from fewlabel.labels import FOLDS, held_out_folds, hide


class Run(NamedTuple):
    codes: Ints
    hidden: Ints
    """The rows whose labels are held out of `codes`."""


class Folds:
    """Copies of a labelled item are hidden in every fold, since they would give it away.

    Attributes
    ----------
    runs
        One with all the labels, then one for each fold.
    rows, truth
        The held-out items of all runs in turn, and their labels.
    """

    def __init__(self, items: Items, codes: Ints, random_state: Any) -> None:
        distinct = hide(codes, repeated_labels(items, codes))
        folds = held_out_folds(distinct, FOLDS, random_state)
        self.runs = [Run(codes, np.empty(0, int)), *(Run(hide(distinct, f), f) for f in folds)]
        self.rows = np.concatenate([run.hidden for run in self.runs])
        self.truth = codes[self.rows]

    def held_out(self, guesses: Iterable[Floats]) -> Floats:
        """Of each run's guesses for all items, those for `rows`."""
        return np.concatenate([p[run.hidden] for p, run in zip(guesses, self.runs, strict=True)])
