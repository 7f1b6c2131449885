"""A scikit-learn transformer as the encoder of one column, or of all the items.

A copy is fitted on all the items, and an unset `random_state` becomes 0. A single column comes as a
Series, with "" for a missing text; if the transformer refuses that, as a table of one column. An
array's columns are named by position. Cells from a file come tidied, with categories in lower case.
The output may be anything that `X` may be, dense or sparse. A column's block is held to the
variance of one text embedding, so that it does not drown the other columns.
"""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype
from pandas.errors import IndexingError
from sklearn.base import BaseEstimator, clone
from sklearn.utils import get_tags

from fewlabel.arrays import Array
from fewlabel.dataset.columns import find_columns
from fewlabel.encode.items import Items, as_items
from fewlabel.encode.kinds import kind_of
from fewlabel.encode.reduce import EMBEDDING_VARIANCE, sample_rows
from fewlabel.errors import InputError
from fewlabel.io.parsing.cells import STR
from fewlabel.store.model import Stored

ALL_COLUMNS = "(all)"


@runtime_checkable
class Transformer(Protocol):
    def fit(self, X: Any, y: None) -> Any: ...
    def transform(self, X: Any) -> Any: ...


type EncoderSetting = str | Path | Transformer | Mapping[Any, Transformer] | None
"""A pretrained model's name or folder, a transformer for all columns, or one for each of some."""


def transformers_for(items: Items, setting: EncoderSetting) -> dict[str, Transformer]:
    """By column: those that the `setting` names, and those of a registered kind."""
    if isinstance(setting, Transformer):
        return {ALL_COLUMNS: setting}
    if not isinstance(items, pd.DataFrame):
        return {}
    named = by_column(setting, items.columns) if isinstance(setting, Mapping) else {}
    found = {}
    for name, column in items.items():
        transformer = named[str(name)] if str(name) in named else kind_of(column)
        if transformer is not None and column.notna().any():
            found[str(name)] = transformer
    return found


def by_column(setting: Mapping[Any, Transformer], columns: Any) -> dict[str, Transformer]:
    """Under the columns' own names. One that is not among them is an error."""
    return dict(zip(find_columns(list(map(str, setting)), columns), setting.values(), strict=True))


class Transformed(Stored, tag="Transformed"):
    """A copy of a transformer, and the `encoder` that then treats its output as any other X."""

    def __init__(self, name: str, transformer: Transformer, encoder: Any) -> None:
        self.name, self.transformer, self.encoder = name, _seeded_copy(transformer), encoder

    def fit_transform(self, cells: Items, device: str) -> Array:
        x = self.encoder.fit_transform(self._fit_in_either_form(cells), device)
        # Beside other columns, hundreds of features count for no more than an embedding does.
        is_capped = self.name != ALL_COLUMNS and self.encoder.scale
        variance = float(sample_rows(x).var(0).sum()) if is_capped else 0
        self.divisor = max(1, variance / EMBEDDING_VARIANCE) ** 0.5
        return x / self.divisor

    def transform(self, cells: Items, device: str) -> Array:
        try:
            output = self._output(cells)
        except ValueError as error:
            raise self._refusal(str(error)) from error
        return self.encoder.transform(output, device) / self.divisor

    def _fit_in_either_form(self, cells: Items) -> Items:
        """Vectorisers take a column as a Series, and scalers as a table. No tag says which form a
        pipeline or a function takes, so a single column is offered in both."""
        forms = ["items"]
        if isinstance(cells, pd.DataFrame) and cells.shape[1] == 1:
            forms = [
                "texts" if is_string_dtype(cells.iloc[:, 0].dropna()) else "a Series",
                "a table",
            ]
        failures = {}
        for form in forms:
            self.form = form
            try:
                self.transformer.fit(self._in_form(cells), None)
                return self._output(cells)
            except (ValueError, TypeError, LookupError, AttributeError, IndexingError) as error:
                failures[form] = error
        causes = "\n".join(f"Given {form}: {error}" for form, error in failures.items())
        raise self._refusal(causes) from failures[forms[0]]

    def _in_form(self, cells: Any) -> Any:
        if self.form == "texts":
            return cells.iloc[:, 0].astype(STR).fillna("")  # Vectorisers refuse NaN.
        return (cells.iloc[:, 0] if self.form == "a Series" else cells).copy()

    def _output(self, cells: Items) -> Items:
        output = self.transformer.transform(self._in_form(cells))
        items = as_items(pd.DataFrame({"output": output}) if np.ndim(output) == 1 else output)
        if items.shape[0] != cells.shape[0]:
            raise InputError(
                f"it made {items.shape[0]:,} rows of {cells.shape[0]:,} items. A text vectoriser "
                'takes one column, so name that: encoder={"title": vectoriser}.'
            )
        return items

    def _refusal(self, cause: str) -> InputError:
        what = "the items" if self.name == ALL_COLUMNS else f"column {self.name!r}"
        return InputError(f"{type(self.transformer).__name__} cannot encode {what}.\n{cause}")

    def _state(self) -> dict[str, Any]:
        try:  # skops also stores a function by its name, but would only miss it when loading.
            pickle.dumps(self.transformer)
        except (pickle.PicklingError, AttributeError) as error:
            raise InputError(
                f"A model folder cannot hold this {type(self.transformer).__name__} ({error}). "
                "Define its functions and classes at the top of a module, and use no lambda."
            ) from error
        return super()._state()


def _seeded_copy(transformer: Transformer) -> Any:
    """Like the rest of the encoding, it gives the same vectors every time."""
    copy = clone(transformer, safe=False)
    parts = [copy, *copy.get_params().values()] if isinstance(copy, BaseEstimator) else []
    for part in (part for part in parts if isinstance(part, BaseEstimator)):
        if get_tags(part).target_tags.required:
            raise InputError(
                f"{type(part).__name__} needs labels, and an encoder gets none: it would give away "
                "those that are held out to estimate the accuracy. Put it in the pipeline of "
                "SelfTraining(estimator=...) instead."
            )
        if getattr(part, "random_state", 0) is None:
            part.set_params(random_state=0)
    return copy
