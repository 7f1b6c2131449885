"""The columns that a model sees."""

from collections.abc import Callable, Sequence

import numpy as np

from fewlabel.arrays import Floats, Ints, one_hot
from fewlabel.auto.models.base import Model
from fewlabel.auto.settings import CATEGORY_PRIOR, ENCODED_CLASSES
from fewlabel.labels import FOLDS

Range = tuple[int, int]


class OnColumns(Model, tag="OnColumns"):
    """A model of some of the columns, with the `wide` categories among them target-encoded.

    A tree can ask for only one value of a one-hot category at a time. From the classes' shares of
    each value's labels, it can ask for all values of a kind at once (Micci-Barreca 2001).
    """

    def __init__(
        self,
        fit: Callable[[Floats, Ints], Model],
        x: Floats,
        labels: Ints,
        columns: Range,
        wide: Sequence[Range] = (),
    ) -> None:
        self.classes, self.wide = int(labels.max()) + 1, list(wide)
        in_wide = [column for own in wide for column in range(*own)]
        self.plain = np.setdiff1d(np.arange(*columns), in_wide)
        commonest = np.argsort(-np.bincount(labels), kind="stable")[:ENCODED_CLASSES]
        truth = one_hot(labels, self.classes)[:, commonest[: self.classes - (self.classes == 2)]]
        truth = (truth - truth.mean(0)) / truth.std(0)
        cells = [np.unique(_value_of(x, own), return_inverse=True) for own in wide]
        self.values = [values for values, _ in cells]
        self.effects = [_effects(codes, truth, len(values)) for values, codes in cells]
        encoded = [_held_out_effects(codes, truth, len(values)) for values, codes in cells]
        self.model = fit(np.hstack([x[:, self.plain], *encoded]), labels)

    def _predict(self, x: Floats) -> Floats:
        encoded = []
        for own, values, effects in zip(self.wide, self.values, self.effects, strict=True):
            codes = np.searchsorted(values, found := _value_of(x, own)).clip(max=len(values) - 1)
            encoded.append(effects[codes] * (values[codes] == found)[:, None])
        return self.model(np.hstack([x.take(self.plain, 1), *encoded]))


def _value_of(x: Floats, category: Range) -> Floats:
    """A number that stands for each row's value. At most one of its cells is not zero."""
    return x[:, slice(*category)] @ np.arange(category[1] - category[0], 0, -1, dtype=x.dtype)


def _effects(codes: Ints, truth: Floats, count: int) -> Floats:
    """The mean of the centred `truth` for each value, shrunk towards zero if it has few labels."""
    sums = np.zeros((count, truth.shape[1]), np.float32)
    np.add.at(sums, codes, truth)
    return sums / (np.bincount(codes, minlength=count)[:, None] + CATEGORY_PRIOR).astype(np.float32)


def _held_out_effects(codes: Ints, truth: Floats, count: int) -> Floats:
    """A row's own label must not be in its column, or the model would learn to read it there."""
    from sklearn.model_selection import KFold

    encoded = np.empty_like(truth)
    for rest, fold in KFold(min(FOLDS, len(codes)), shuffle=True, random_state=0).split(codes):
        encoded[fold] = _effects(codes[rest], truth[rest], count)[codes[fold]]
    return encoded
