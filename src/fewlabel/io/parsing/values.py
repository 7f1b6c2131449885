"""Cells as the values that encoders take, a block of rows at a time."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Final

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Floats, Mask
from fewlabel.errors import InputError
from fewlabel.io.parsing.cells import (
    NO_VALUE,
    as_text,
    map_columns,
    map_distinct,
    spelling_key,
    stored_numbers,
)
from fewlabel.io.parsing.dates import DATE_TYPE, read_dates
from fewlabel.io.parsing.locale import Locale, LocaleEvidence, are_fractions, size_of
from fewlabel.io.parsing.numbers import read_numbers
from fewlabel.io.parsing.units import CLOCK, PERCENT, Measure, factor

CASE_SENSITIVE: Final = "case-sensitive category"
_MOST_CELLS_COPIED = 10**7  # pandas is quicker on one array, but a large copy doubles the memory.


class ValueReader:
    """Numbers are float64 with NaN, categories tidy text with NaN, dates naive datetime64, and
    all else is text with "".
    """

    def __init__(self, evidence: LocaleEvidence) -> None:
        self.evidence = evidence
        self._styles: dict[str, Measure] = {}
        self._doubts: dict[str, str] = {}
        self._day_first: dict[str, bool] = {}
        self._good: Counter[str] = Counter()
        self._strays: Counter[str] = Counter()
        self._examples: dict[str, str] = {}

    def read(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Just the columns that have a kind, in the order of the kinds."""
        kinds, categories = self.evidence.kinds, dict[str, pd.api.extensions.ExtensionArray]()
        for kind in ("category", CASE_SENSITIVE):
            own = cells[[name for name in kinds if kinds[name] == kind]]
            categories |= map_columns(own, partial(_categories, kind == CASE_SENSITIVE))
        columns = {
            name: categories[name] if name in categories else self._values(cells[name], kind)
            for name, kind in kinds.items()
        }
        is_small = len(cells) * len(columns) <= _MOST_CELLS_COPIED
        return pd.DataFrame(columns, index=cells.index, copy=is_small)

    def notes(self) -> Iterator[str]:
        """A few cells that are no number or date count as blank. Many mean a wrong column."""
        yield from self._doubts.values()
        for name, kind in self.evidence.kinds.items():
            if not (count := self._strays[name]):
                continue
            unit = name in self._styles and self._styles[name].unit
            where = f" in {unit}" if unit else ""
            if count >= self._good[name]:
                raise InputError(
                    f"Column {name!r} should hold {kind}s{where}, but has {self._examples[name]}. "
                    "Write such cells as the column's others were, or leave them empty."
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
        locale.date_order = form.date_order
        for name in (name for name, kind in self.evidence.kinds.items() if kind == "number"):
            style, values = self._styles.get(name, Measure()), items[name].to_numpy()
            locale.fractions[name] = style.unit == PERCENT or are_fractions(values)
            if size := size_of(values):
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
        if kind == "text":
            return as_text(column).str.normalize("NFC").str.replace("\xa0", " ").array
        return as_text(column).array

    def _numbers(self, column: pd.Series) -> Floats:
        name = str(column.name)
        values, text = stored_numbers(column)
        if column.dtype.kind == "m":
            style = self._style(name)
            style.unit = CLOCK if style.unit is None else style.unit
            values = values * np.nan_to_num(factor(CLOCK, style.unit), nan=1)
        if text is not None:
            style = self._style(name)
            values = np.where(np.isnan(values), read_numbers(text, style), values)
            if style.unchecked:
                self._doubts[name] = (
                    f"Column {name!r} had no currency when the model learned it. "
                    f"{style.unchecked!r} was taken to be in the same one as those numbers."
                )
        values = self._on_one_scale(name, text, values)
        self._count(name, text, np.isnan(values))
        return values

    def _style(self, name: str) -> Measure:
        if name not in self._styles:
            settle = partial(self.evidence.mark, name)
            style = self._styles[name] = Measure(self.evidence.own_mark(name), settle=settle)
            if learned := self.evidence.learned:
                style.unit = learned.units.get(name, "" if name in learned.fractions else None)
                style.takes_any_currency = not learned.knows_currencies
        return self._styles[name]

    def _on_one_scale(self, name: str, text: pd.Series | None, values: Floats) -> Floats:
        """`15%` is 0.15. So is `15` among percentages, but among plain numbers `15%` is stray."""
        learned = self.evidence.learned
        were_percentages = learned and learned.units.get(name) == PERCENT
        if text is None:
            if were_percentages and not are_fractions(values):
                self._doubts[name] = (
                    f"Column {name!r} held percentages, and now has numbers above 2, which count "
                    "as more than 200%. Write 15% or 0.15, not 15."
                )
            return values
        signed = text.str.contains(PERCENT, regex=False).to_numpy(bool)
        if were_percentages or (not learned and signed.sum() > (~np.isnan(values)).sum() / 2):
            lacks_sign = ~signed & (not are_fractions(values[~signed]))
            return np.where(lacks_sign, values / 100, values)
        if not signed.any():
            return values
        if learned.fractions.get(name, True) if learned else are_fractions(values[~signed]):
            return values
        self._styles[name].unit = (self._styles[name].unit or "").replace(PERCENT, "")
        return np.where(signed, np.nan, values)

    def _dates(self, column: pd.Series) -> Array:
        if column.dtype.kind == "M":
            return pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy(DATE_TYPE)
        name, text = str(column.name), as_text(column)

        def is_day_first(unclear: str) -> bool:
            order = self.evidence.is_day_first(name, unclear)
            if "." not in unclear[:3]:  # `31.01.2024` says nothing of `01/02/2024`.
                self._day_first[name] = order
            return order

        dates = read_dates(text, is_day_first, self.evidence.date_order == "ymd")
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


def _categories(keeps_case: bool, text: pd.Series) -> pd.api.extensions.ExtensionArray:
    def tidy(value: str) -> str | None:
        key = spelling_key(value, keeps_case)
        return None if key in ("", "?") else key

    return map_distinct(text, tidy).array
