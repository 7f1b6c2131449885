"""Splits of partly labelled data."""

from collections.abc import Iterator
from typing import Any

from sklearn.model_selection import BaseCrossValidator

from fewlabel.arrays import Ints
from fewlabel.errors import InputError
from fewlabel.labels import UNLABELED, as_groups, as_picked, encode_labels, held_out_folds
from fewlabel.methods.parameters import Count, check_value


class LabeledKFold(BaseCrossValidator):
    """Stratified folds that test on labelled items only, and train on all the unlabelled ones.

    The labelled items of one of `groups` are tested together.

    >>> y = [0, 0, 1, 1, -1, -1]
    >>> [(len(train), len(test)) for train, test in LabeledKFold(2).split(y, y)]
    [(4, 2), (4, 2)]
    """

    def __init__(self, n_splits: int = 5, *, unlabeled: Any = UNLABELED, random_state: Any = 0):
        self.n_splits, self.unlabeled, self.random_state = n_splits, unlabeled, random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def _iter_test_indices(
        self, X: Any = None, y: Any = None, groups: Any = None
    ) -> Iterator[Ints]:
        check_value("n_splits", self.n_splits, Count)
        codes = encode_labels(y, self.unlabeled)[1]
        groups = as_groups(groups, as_picked(None, len(codes)))
        folds = held_out_folds(codes, self.n_splits, self.random_state, groups)
        if not 2 <= self.n_splits == len(folds):
            raise InputError(
                f"These labels cannot make {self.n_splits} folds. There must be at least 2, and "
                "no more than the labels in classes that have two or more."
            )
        return iter(folds)
