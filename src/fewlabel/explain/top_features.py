"""What matters to each class: the values, ranges and words that set its items apart.

They come from the given and predicted labels of a sample of items, and from both ends of a long
text. Each next one best explains what the earlier ones leave open, so of two columns that say the
same only one is shown. Those that chance could explain are left out.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Floats, Ints, Mask
from fewlabel.dataset.dataset import Dataset
from fewlabel.diagnostics.drift import MOST_COLUMNS, PROFILED_ITEMS
from fewlabel.diagnostics.reasons.marks import class_marks
from fewlabel.encode.items import take
from fewlabel.encode.reduce import sample_rows
from fewlabel.encode.tabular.columns import days
from fewlabel.encode.text.words import words_of
from fewlabel.explain.columns import EncodedColumns, shortened, typed_cells, values_in
from fewlabel.methods.base import Method

CUTS = np.array([0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.98])
"""The quantiles at which a number is tried. A rare class may lie far out."""
MOST_CELLS, FEWEST_ROWS = 100_000, 300
"""Of a wide table fewer rows are read, so that this stays a small part of a fit."""
MOST_VALUES, MOST_WORDS, FEWEST_USES = 200, 1000, 3
CHARACTERS_READ = 250
BLANK_OR_NOT = "is blank", "is filled in"


class TopFeature(NamedTuple):
    column: str
    condition: str
    """Such as `is Basic`, `is above 12` or `has "refund"`."""
    share: float
    """Of the class's items, those that meet the condition."""
    others: float
    """The same among the other classes' items."""


class Facts(NamedTuple):
    """What can be said of one column, and of which items it is true."""

    column: str
    holds: Mask
    worded: Callable[[int, bool], str]
    """One of the facts, or with False its opposite."""
    are_words: bool = False


def top_features(model: Method, dataset: Dataset) -> list[list[TopFeature]]:
    """For each class, by the given and predicted labels of a sample of the fitted `dataset`."""
    count = min(PROFILED_ITEMS, max(MOST_CELLS // dataset.items.shape[1], FEWEST_ROWS))
    rows, classes = sample_rows(np.arange(len(dataset.ids)), count), len(model.classes_)
    found = list(_facts(dataset, rows, EncodedColumns(model)))
    if not found:
        return [[] for _ in range(classes)]
    sizes = [facts.holds.shape[1] for facts in found]
    owners, starts = np.arange(len(found)).repeat(sizes), np.cumsum([0, *sizes])
    are_words = np.array([facts.are_words for facts in found])[owners]
    families = np.where(are_words, len(found) + np.arange(len(owners)), owners)
    holds = np.hstack([facts.holds for facts in found])
    codes = model.decide(model.label_distributions_[rows])

    def feature(fact: int, is_true: bool, share: float, others: float) -> TopFeature:
        facts = found[owners[fact]]
        condition = facts.worded(fact - starts[owners[fact]], is_true)
        return TopFeature(facts.column, condition, round(share, 3), round(others, 3))

    marks = class_marks(holds, codes, classes, families, ~are_words)
    return [[feature(*mark) for mark in of_class] for of_class in marks]


def _facts(dataset: Dataset, rows: Ints, encoded: EncodedColumns) -> Iterator[Facts]:
    items, cells = take(dataset.items, rows), typed_cells(dataset)
    is_array = isinstance(items, np.ndarray)
    kinds = dict.fromkeys(encoded.places, "number") if is_array else dataset.kinds
    cuts = CUTS if len(kinds) <= MOST_COLUMNS else np.array([0.5])
    for name, kind in kinds.items():

        @cache  # Hundreds of classes name the same few cuts.
        def typed(row: int, name: str = name) -> str:
            return shortened(values_in(cells, name, rows[[row]])[0])

        if kind == "number" and (name in encoded.places or not encoded.is_encoded):
            values = items[:, int(name.removeprefix("x"))] if is_array else items[name]
            yield _ranges(name, np.asarray(values, float), cuts, typed)
        elif kind == "date":
            yield _ranges(name, days(items[name]), cuts, typed, ("is after", "is on or before"))
        elif kind == "text":
            yield _words(name, items[name].tolist())
        elif kind not in ("number", "image"):
            yield _values(name, items[name], typed)


def _ranges(
    name: str,
    values: Floats,
    quantiles: Floats,
    typed: Callable[[int], str],
    verbs: tuple[str, str] = ("is above", "is at most"),
) -> Facts:
    blank = np.isnan(values)
    cuts = values.argsort()[(quantiles * (~blank).sum()).astype(int)]
    cuts = cuts[np.unique(values[cuts], return_index=True)[1]]

    def worded(fact: int, holds: bool) -> str:
        if fact == len(cuts):
            return BLANK_OR_NOT[not holds]
        condition = f"{verbs[not holds]} {typed(cuts[fact])}"
        return condition if holds or not blank.any() else f"{condition}, or blank"

    return Facts(name, np.column_stack([values[:, None] > values[cuts], blank]), worded)


def _values(name: str, column: pd.Series, typed: Callable[[int], str]) -> Facts:
    codes: Array = pd.factorize(column, use_na_sentinel=False)[0]
    counts = np.bincount(codes)
    common = np.argsort(-counts, kind="stable")[: min(MOST_VALUES, np.sum(counts >= FEWEST_USES))]
    holds = codes[:, None] == common

    def worded(fact: int, is_true: bool) -> str:
        if not is_true and len(counts) == len(common) == 2:
            fact, is_true = 1 - fact, True
        if not (value := typed(int(holds[:, fact].argmax()))):
            return BLANK_OR_NOT[not is_true]
        return f"is {'' if is_true else 'not '}{value}"

    return Facts(name, holds, worded)


def _words(name: str, texts: list[str]) -> Facts:
    words = [words_of(_both_ends(text).lower()) for text in texts]
    common = Counter(chain(*words)).most_common(MOST_WORDS)
    place = {word: at for at, (word, uses) in enumerate(common) if uses >= FEWEST_USES}
    holds = np.zeros((len(texts), len(place)), bool)
    for row, its in zip(holds, words, strict=True):
        row[[place[word] for word in its if word in place]] = True
    return Facts(name, holds, lambda fact, _: f'has "{shortened(common[fact][0])}"', True)


def _both_ends(text: str) -> str:
    """A long text says most at its start, and a leak is often added at its end."""
    is_short = len(text) <= 2 * CHARACTERS_READ
    return text if is_short else f"{text[:CHARACTERS_READ]} {text[-CHARACTERS_READ:]}"
