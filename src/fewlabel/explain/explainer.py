"""The reasons for a model's labels, for a few items or for millions.

The model is only asked for predictions, so all methods are treated alike. An effect is the fall in
the log odds of the item's label against the next best class. A column is replaced by a few usual
values in turn, and only those in which the item most resembles its class are tried. A word is
encoded once, by itself, and its direction is projected out of each text that has it.
"""

import warnings
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Floats, Ints, Mask
from fewlabel.dataset.batches import Batch
from fewlabel.dataset.dataset import Dataset
from fewlabel.diagnostics.drift import FEWEST_ITEMS, PROFILED_ITEMS
from fewlabel.diagnostics.reasons.examples import Examples
from fewlabel.diagnostics.reasons.occlusion import column_effects, word_effects
from fewlabel.encode.items import take
from fewlabel.encode.reduce import sample_rows
from fewlabel.encode.text.words import as_phrases, words_of
from fewlabel.errors import InputError, warn
from fewlabel.explain.columns import EncodedColumns, values_in
from fewlabel.explain.reason import Alike, Cause, Reason, sentences
from fewlabel.methods.base import Method

type Rows = pd.DataFrame | Array

MOST_COLUMNS, MOST_WORDS, MOST_ALIKE = 3, 3, 3
"""More would not be read."""
LEAST_SHARE, LEAST_EFFECT = 0.2, 1e-6
"""What has less than this share of the strongest effect is not named, nor is a rounding error."""
ITEMS_AT_ONCE = 10_000

OWN_CLASSIFIER = (
    "There are no reasons for a classifier of your own that takes the items as they are. "
    "Leave out `reasons`, or `estimator`."
)
FIT_AGAIN = "Fit it again with --reasons"


class Explainer:
    """Without `examples`, it has those that the model was saved with, if any."""

    def __init__(self, model: Method, examples: Examples | None = None) -> None:
        self.model, self.columns = model, _encoded_columns(model)
        self.background, self.examples = model.background_, examples or model.examples_
        if self.examples:
            labels = model.labels_of(self.examples.codes).tolist()
            self._alike = list(map(Alike, self.examples.ids, labels, strict=True))
        elif self.columns.need_background or self.columns.texts:
            warn(f"The model does not hold its given labels. {FIT_AGAIN} to see the most alike.")
        else:
            raise InputError(
                "The reasons for images and embeddings are the most alike given labels, which this "
                f"model does not hold. {FIT_AGAIN}."
            )

    def column(self, batch: Batch, codes: Ints, readable: Mask) -> pd.Series:
        """A sentence for each new item, or "" if it could not be read."""
        cells = batch.items if batch.cells is None else batch.cells
        return sentences(
            self.reasons(batch.items, cells, codes, np.flatnonzero(readable)), readable
        )

    def reasons(
        self, items: Rows, cells: Rows, codes: Ints, rows: Ints, ids: Sequence[str] | None = None
    ) -> Iterator[Reason]:
        """Why these `rows` of the `items`, which were typed as `cells`, have the classes `codes`.

        If they are the items that were fitted, their `ids` keep each from being like itself.
        """
        if len(rows) and self.columns.need_background and not self.background:
            self._take_background_from(items, codes, rows)
        for start in range(0, len(rows), ITEMS_AT_ONCE):
            some = rows[start : start + ITEMS_AT_ONCE]
            x = _encoded(self.model, batch := take(items, some))
            causes = self._causes(x, codes[some], batch, take(cells, some))
            own_ids = [ids[row] if ids else None for row in some]
            yield from map(Reason, causes, self._most_alike(x, own_ids), strict=True)

    def _take_background_from(self, items: Rows, codes: Ints, rows: Ints) -> None:
        lacks = "The model does not hold the usual values of its columns"
        if len(rows) < FEWEST_ITEMS:
            raise InputError(f"{lacks}. {FIT_AGAIN}, or give it {FEWEST_ITEMS} items or more.")
        warn(f"{lacks}, so a reason says how an item differs from the other new ones.")
        rows = sample_rows(rows, PROFILED_ITEMS)
        x = _encoded(self.model, take(items, rows))
        self.background = self.columns.background(x, codes[rows])

    def _causes(self, x: Array, codes: Ints, items: Rows, cells: Rows) -> list[list[Cause]]:
        if self.background:
            names = self.background.names
            effects = column_effects(self.model.predict_encoded, x, codes, self.background)
        else:
            names, effects = self.columns.texts, np.ones((len(x), len(self.columns.texts)))
        named = _strongest(effects, MOST_COLUMNS)
        causes = np.full(named.shape, None)
        for column in np.unique(named[named >= 0]):
            name, (rows, ranks) = names[column], np.nonzero(named == column)
            values, words = values_in(cells, name, rows), [tuple[str, ...]()] * len(rows)
            if name in self.columns.texts:
                texts = np.asarray(items[name])[rows].tolist()
                words = self._words(name, x[rows], codes[rows], texts)
            for row, rank, value, its in zip(rows, ranks, values, words, strict=True):
                if its or self.background:  # That a text alone decided goes without saying.
                    causes[row, rank] = Cause(name, value, its)
        return [list(filter(None, of_item)) for of_item in causes.tolist()]

    def _words(self, name: str, x: Floats, codes: Ints, texts: list[str]) -> list[tuple[str, ...]]:
        words = list(map(words_of, texts))
        which, vocabulary = pd.factorize(np.array(list(chain(*words)), object))
        if not len(vocabulary):
            return [()] * len(texts)
        counts, at = list(map(len, words)), self.columns.places[name]
        uses = np.column_stack([np.arange(len(texts)).repeat(counts), which])
        vectors = self.columns.embedders[name].transform(vocabulary.tolist(), self.model.device)
        predict, block = self.model.predict_encoded, slice(at[0], at[-1] + 1)
        effects = np.split(word_effects(predict, x, codes, block, vectors, uses), np.cumsum(counts))
        named = (_strongest(of_text[None], MOST_WORDS)[0] for of_text in effects)
        return [
            tuple(as_phrases([its[word] for word in strongest if word >= 0], text))
            for text, its, strongest in zip(texts, words, named, strict=False)
        ]

    def _most_alike(self, x: Array, ids: list[str | None]) -> list[list[Alike]]:
        if not self.examples:
            return [[] for _ in ids]
        nearest = self.examples.nearest(x, MOST_ALIKE + 1).tolist()
        return [
            [self._alike[at] for at in near if self._alike[at].id != own][:MOST_ALIKE]
            for near, own in zip(nearest, ids, strict=True)
        ]


def given_examples(model: Method, dataset: Dataset) -> Examples:
    """The labelled items of the data set that the `model` was fitted on."""
    _encoded_columns(model)
    rows = np.flatnonzero(pd.notna(dataset.labels))
    x = _encoded(model, take(dataset.items, rows)) if len(rows) else np.empty(0)
    codes = model.decide(model.label_distributions_[rows])
    weights = model.background_.relevance if model.background_ else 1.0
    return Examples(x, [dataset.ids[row] for row in rows], codes, weights)


def _encoded_columns(model: Method) -> EncodedColumns:
    if not (columns := EncodedColumns(model)).is_encoded:
        raise InputError(OWN_CLASSIFIER)
    return columns


def _encoded(model: Method, items: Rows) -> Array:
    with warnings.catch_warnings(action="ignore"):  # Labelling them has said it all.
        return model.encoder_.transform(items, model.device)


def _strongest(effects: Floats, count: int) -> Ints:
    """For each row, the places of its largest effects, and -1 for those too small to name."""
    order = np.argsort(-effects, axis=1, kind="stable")[:, :count]
    largest = np.take_along_axis(effects, order, 1)
    return np.where(largest >= (LEAST_SHARE * largest[:, :1]).clip(LEAST_EFFECT), order, -1)
