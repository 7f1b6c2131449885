"""Cells as the values that encoders take, a block of rows at a time."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Floats, Mask
from fewlabel.errors import InputError
from fewlabel.io.parsing.cells import NO_VALUE, as_text, map_distinct, spelling_key, stored_numbers
from fewlabel.io.parsing.dates import DATE_TYPE, read_dates
from fewlabel.io.parsing.locale import Locale, LocaleEvidence, size_of
from fewlabel.io.parsing.numbers import NumberStyle, read_numbers

_MOST_CELLS_COPIED = 10**7  # pandas is quicker on one array, but a large copy doubles the memory.


class ValueReader:
    """Numbers are float64 with NaN, categories tidy text with NaN, dates naive datetime64, and
    texts and image paths text with "".
    """

    def __init__(self, evidence: LocaleEvidence) -> None:
        self.evidence = evidence
        self._styles: dict[str, NumberStyle] = {}
        self._day_first: dict[str, bool] = {}
        self._good: Counter[str] = Counter()
        self._strays: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def read(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Just the columns that have a kind, in the order of the kinds."""
        columns = {
            name: self._values(cells[name], kind) for name, kind in self.evidence.kinds.items()
        }
        is_small = len(cells) * len(columns) <= _MOST_CELLS_COPIED
        return pd.DataFrame(columns, index=cells.index, copy=is_small)

    def notes(self) -> Iterator[str]:
        """A few cells that are no number or date count as blank. Many mean a wrong column."""
        for name, kind in self.evidence.kinds.items():
            if not (count := self._strays[name]):
                continue
            unit = name in self._styles and self._styles[name].unit
            where = f" in {unit}" if unit else ""
            if count >= self._good[name]:
                raise InputError(
                    f"Column {name!r} should hold {kind}s{where}, but has {self._examples[name]}. "
                    "Correct such cells, or leave them empty."
                )
            cells = "1 cell that is" if count == 1 else f"{count:,} cells that are"
            yield (
                f"Column {name!r} has {cells} no {kind}{where}, taken as blank: "
                f"{self._examples[name]}."
            )

    def locale(self, items: pd.DataFrame) -> Locale:
        """The locale of the table that was read as these `items`."""
        form = self.evidence.form
        locale = Locale(form.separator, form.encoding, day_first=self._day_first)
        for name in (name for name, kind in self.evidence.kinds.items() if kind == "number"):
            style = self._styles.get(name, NumberStyle())
            if size := size_of(items[name].to_numpy()):
                locale.sizes[name] = size
            if size != "small" and (mark := style.mark or self.evidence.table_mark):
                locale.marks[name] = mark
            if style.unit:
                locale.units[name] = style.unit
        return locale

    def _values(self, column: pd.Series, kind: str) -> Array | pd.api.extensions.ExtensionArray:
        if kind == "number":
            values = self._numbers(column)
            return np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values
        if kind == "date":
            return self._dates(column)
        if kind == "category":
            return map_distinct(as_text(column), _category).array
        if kind == "text":
            return as_text(column).str.normalize("NFC").str.replace("\xa0", " ").array
        return as_text(column).array

    def _numbers(self, column: pd.Series) -> Floats:
        name = str(column.name)
        values, text = stored_numbers(column)
        if text is not None:
            if name not in self._styles:
                unit = self.evidence.learned.units.get(name) if self.evidence.learned else None
                settle = partial(self.evidence.mark, name)
                self._styles[name] = NumberStyle(self.evidence.own_mark(name), unit, settle)
            values = np.where(np.isnan(values), read_numbers(text, self._styles[name]), values)
        self._count(name, text, np.isnan(values))
        return values

    def _dates(self, column: pd.Series) -> Array:
        if column.dtype.kind == "M":
            return pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy(DATE_TYPE)
        name, text = str(column.name), as_text(column)

        def is_day_first(unclear: str) -> bool:
            order = self.evidence.is_day_first(name, unclear)
            if "." not in unclear[:3]:  # `31.01.2024` says nothing of `01/02/2024`.
                self._day_first[name] = order
            return order

        dates = read_dates(text, is_day_first)
        self._count(name, text, np.isnat(dates))
        return dates

    def _count(self, name: str, text: pd.Series | None, unread: Mask) -> None:
        self._good[name] += len(unread) - int(unread.sum())
        if text is None or not unread.any():
            return
        strays = text[unread]
        strays = strays[~strays.str.fullmatch(NO_VALUE)]
        if len(strays):
            self._strays[name] += len(strays)
            self._examples.setdefault(name, f"{strays.iloc[0][:40]!r} in row {strays.index[0]}")


def _category(text: str) -> str | None:
    key = spelling_key(text)
    return None if key in ("", "?") else key
