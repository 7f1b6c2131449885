"""How far to trust a fitted model, whatever its method."""

import warnings
from typing import Any, Protocol, runtime_checkable

import numpy as np
from sklearn.base import clone

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.diagnostics.assessment import TOO_FEW_LABELS, Assessment, assess
from fewlabel.diagnostics.folds import COMPONENTS, Folds
from fewlabel.encode.encoder import Encoder
from fewlabel.encode.items import Items, as_items, is_image_stack
from fewlabel.encode.reduce import Projection
from fewlabel.labels import FOLDS, UNLABELED, as_groups, encode_labels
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

    def fit_and_assess(self, X: Any, y: Any, picked: Any, groups: Any) -> Assessment: ...


def fit_and_assess(
    model: Method, items: Items, labels: Array, picked: Array, groups: Array | None
) -> Assessment:
    """A method that does not check itself is cross-validated, if that is quick."""
    if isinstance(model, SelfChecking):
        return model.fit_and_assess(items, labels, picked, groups)
    model.fit(items, labels)
    if model.is_slow or len(labels) > MOST_ITEMS:
        return Assessment(note=TOO_SLOW)
    classes, codes = encode_labels(labels, model.unlabeled)

    def guesses(method: Method) -> Floats:
        copies = ((fit_copy(method, items, classes, r.codes), r.hidden) for r in folds.runs[1:])
        return np.concatenate([copy.label_distributions_[hidden] for copy, hidden in copies])

    # The folds would only repeat the first run's warnings.
    with stage("Estimating the accuracy"), warnings.catch_warnings(action="ignore"):
        folds = Folds(
            as_vectors(model, items), codes, as_groups(groups, picked), model.random_state
        )
        if not len(folds.rows):
            return Assessment(note=TOO_FEW_LABELS)
        held_out = folds.outcome(guesses(model), guesses(model.twin()), model.label_distributions_)
    return assess(held_out, codes, model.label_distributions_, picked)


def as_vectors(model: Method, items: Items) -> Floats:
    """The items as a fitted model encodes them, with images as principal components."""
    if model.encoder_ is None:  # The user's own classifier takes the items as they are.
        return Encoder(None, "auto", keep_images=False).fit_transform(as_items(items), model.device)
    encoded = model.encoder_.transform(as_items(items), model.device)
    if not is_image_stack(encoded):
        return encoded
    pixels = encoded.reshape(len(encoded), -1).astype(np.float32)
    pixels /= pixels.max() or 1
    return Projection(pixels, COMPONENTS)(pixels)


def fit_copy(model: Method, items: Items, classes: Array, codes: Ints) -> Method:
    labels = np.where(codes == UNLABELED, np.array(None), classes.astype(object)[codes])
    return clone(model).set_params(unlabeled=None).fit(items, labels)
