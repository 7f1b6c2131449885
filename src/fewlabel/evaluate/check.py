"""How accurate a fitted model is, and whether the unlabelled items helped it."""

import warnings
from typing import Any, Protocol, runtime_checkable

import numpy as np
from sklearn.base import clone

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.encode.items import Items
from fewlabel.evaluate.estimate import TOO_FEW_LABELS, Check, HeldOut, judge
from fewlabel.evaluate.folds import Folds
from fewlabel.labels import FOLDS, UNLABELED, encode_labels
from fewlabel.methods.base import Method
from fewlabel.runtime.progress import stage

MOST_ITEMS = 20_000
TOO_SLOW = (
    f"Estimating the accuracy would take {FOLDS} more runs of this method. "
    "`fewlabel compare` makes them, and the default method needs none."
)


@runtime_checkable
class SelfChecking(Protocol):
    """A method that holds out labels as it learns, as `auto` does."""

    def fit_and_check(self, X: Any, y: Any, picked: Any) -> Check: ...


def fit_and_check(model: Method, items: Items, labels: Array, picked: Array) -> Check:
    """A method that does not check itself is cross-validated, if that is quick."""
    if isinstance(model, SelfChecking):
        return model.fit_and_check(items, labels, picked)
    model.fit(items, labels)
    if model.is_slow or len(labels) > MOST_ITEMS:
        return Check(note=TOO_SLOW)
    classes, codes = encode_labels(labels, model.unlabeled)
    folds = Folds(items, codes, model.random_state)
    if not len(folds.rows):
        return Check(note=TOO_FEW_LABELS)

    def guesses(method: Method) -> Floats:
        copies = ((fit_copy(method, items, classes, r.codes), r.hidden) for r in folds.runs[1:])
        return np.concatenate([copy.label_distributions_[hidden] for copy, hidden in copies])

    # The folds would only repeat the first run's warnings.
    with stage("Estimating the accuracy"), warnings.catch_warnings(action="ignore"):
        held_out = HeldOut(folds.rows, guesses(model), guesses(model.twin()))
    return judge(held_out, codes, model.label_distributions_, picked, is_calibrated=False)


def fit_copy(model: Method, items: Items, classes: Array, codes: Ints) -> Method:
    labels = np.where(codes == UNLABELED, np.array(None), classes.astype(object)[codes])
    return clone(model).set_params(unlabeled=None).fit(items, labels)
