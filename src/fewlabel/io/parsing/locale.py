"""What `1.234` and `01/02/2024` mean: by the rest of their table, or by an earlier one.

The first of these that applies decides:

1. The other cells of the column. Dates in both orders are refused.
2. For a number, the table's other columns. For a date, `--date-order`; else `01.02.2024` has the
   day first; else the table's other dates.
3. In `predict`, the training column: the mark is a decimal mark if that stayed below 100. It groups
   thousands if that held only whole numbers, unless the mark is a point and the file is not
   separated by semicolons or tabs.
4. In `predict`, the training file's mark or order, unless one file has commas and the other
   semicolons, and so they come from different countries.
5. A date is refused. The point is the decimal mark. Between semicolons either mark is, but it is
   refused among whole numbers, and `predict` refuses a point.

A model of format 2 or earlier has nothing for rules 3 and 4.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from fewlabel.arrays import Floats
from fewlabel.errors import InputError
from fewlabel.io.parsing.cells import typed_text
from fewlabel.io.parsing.dates import shows_day_first
from fewlabel.io.parsing.numbers import decimal_mark, shown_marks
from fewlabel.io.table import HEAD_ROWS, Form
from fewlabel.store.model import Stored

Size = Literal["small", "whole"]
LARGEST_USUAL_FRACTION = 2
"""Growth and margins pass 100%, but seldom is the typical one above 200%."""
SAMPLED_FOR_FRACTIONS = 10_000


@dataclass
class Locale(Stored, tag="Habits"):
    """How the table that a model learned from was written. The keys are columns' names."""

    separator: str = ""
    encoding: str = ""
    marks: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    sizes: dict[str, Size] = field(default_factory=dict)
    day_first: dict[str, bool] = field(default_factory=dict)
    fractions: dict[str, bool] = field(default_factory=dict)
    """Whether `15%` can be one of a column's numbers."""
    widths: dict[str, int] = field(default_factory=dict)
    """Of each vector, by what its columns' names begin with."""
    date_order: str = ""
    knows_currencies: bool = True
    """An older model kept none in `units`."""

    def _upgrade(self, version: int) -> None:
        self.knows_currencies = "fractions" in vars(self)
        vars(self).update(vars(Locale()) | vars(self))


def size_of(values: Floats) -> Size | None:
    """What rules out one reading of `1.234`: no number comes near 1234, or none has a fraction."""
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    if np.abs(values).max() < 100:
        return "small"
    return "whole" if (values == np.round(values)).all() else None


def are_fractions(values: Floats) -> bool:
    """Whether these could be percentages as a workbook stores them: 0.15 for 15%."""
    sizes = np.abs(values[:SAMPLED_FOR_FRACTIONS])
    return not (sizes > 0).any() or bool(np.median(sizes[sizes > 0]) < LARGEST_USUAL_FRACTION)


def table_decimal_mark(cells: pd.DataFrame) -> str | None:
    """The decimal mark that the first rows prove, if all columns that prove one agree."""
    head = cells.head(HEAD_ROWS).loc[:, [dtype.kind == "O" for dtype in cells.dtypes]]
    marks = {decimal_mark(typed_text(column)) for _, column in head.items()} - {None}
    return marks.pop() if len(marks) == 1 else None


@dataclass
class LocaleEvidence:
    """Settles unclear cells. No answer depends on how the table is cut into blocks."""

    head: pd.DataFrame
    """The table's first `HEAD_ROWS` rows."""
    blocks: Callable[[], Iterable[pd.DataFrame]]
    """All of it, from the start. It is read only if a cell is unclear and the head is no help."""
    kinds: Mapping[str, str]
    form: Form
    learned: Locale | None

    def own_mark(self, name: str) -> str | None:
        return decimal_mark(typed_text(self.head[name]))

    def mark(self, name: str, unclear: str) -> str:
        """The decimal mark of a column whose first rows prove none."""
        if shown := self._later_marks.get(name) or self.table_mark:
            return shown
        as_decimal, as_thousands = ",." if "," in unclear else ".,"
        size = self.learned and self.learned.sizes.get(name)
        if size == "small":
            return as_decimal
        # Only spreadsheets group thousands by points, and they do not then separate by commas.
        if size == "whole" and (as_decimal == "," or self.form.separator in (";", "\t")):
            return as_thousands
        if usual := self._usual.marks.get(name):
            return usual
        # Spreadsheets use semicolons where the comma is the decimal mark; other programs, anywhere.
        if self.form.separator != ";":
            return "."
        if name in self._among_whole_numbers or (self.learned and as_decimal == "."):
            raise InputError(
                f"{unclear!r} in column {name!r} could hold a decimal mark or a thousands "
                "separator. Save the numbers without thousands separators, with 2 or 4 decimals."
            )
        return as_decimal

    def is_day_first(self, name: str, unclear: str) -> bool:
        if name in self.orders:
            return self.orders[name]
        if self.form.date_order:
            return self.form.date_order == "dmy"
        if "." in unclear[:3]:  # Nobody puts the month first between points.
            return True
        for orders in (self.orders, self._usual.day_first):
            if len(shown := {orders[name]} if name in orders else set(orders.values())) == 1:
                return shown.pop()
        if self.date_order:
            return self.date_order == "dmy"
        raise InputError(
            f"Column {name!r} does not show whether the day or the month comes first in "
            f"{unclear!r}. Say which with --date-order dmy, mdy or ymd."
        )

    @property
    def date_order(self) -> str:
        """As the user gave it, for this table or for the one that was learned from."""
        return self.form.date_order or self._usual.date_order

    @cached_property
    def table_mark(self) -> str | None:
        return self.form.decimal or table_decimal_mark(self.head)

    @cached_property
    def orders(self) -> dict[str, bool]:
        return self._first("date", shows_day_first)

    @cached_property
    def _later_marks(self) -> dict[str, str]:
        return self._first("number", lambda text: next(shown_marks(text), None))

    @cached_property
    def _among_whole_numbers(self) -> dict[str, bool]:
        """Beside `950`, the mark in `1.200` may well group thousands."""
        return self._first(
            "number", lambda text: text.str.fullmatch(r"-?[1-9]\d{0,2}").any() or None
        )

    @property
    def _usual(self) -> Locale:
        """The learned locale, unless the separators show that this file is from elsewhere."""
        if self.learned is None or {self.learned.separator, self.form.separator} == {",", ";"}:
            return Locale()
        return self.learned

    def _first(self, kind: str, clue: Callable[[pd.Series], Any]) -> dict[str, Any]:
        """For each column of this kind, the first clue in the whole table."""
        found: dict[str, Any] = {}
        wanted = [name for name, its_kind in self.kinds.items() if its_kind == kind]
        for block in self.blocks():
            clues = {name: clue(typed_text(block[name])) for name in wanted}
            found |= {name: value for name, value in clues.items() if value is not None}
            if not (wanted := [name for name in wanted if name not in found]):
                break
        return found
