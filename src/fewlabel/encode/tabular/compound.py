"""Columns whose cells each say several things."""

import numpy as np
import pandas as pd

from fewlabel.arrays import Floats, one_hot
from fewlabel.dataset.schema import Kind
from fewlabel.errors import warn
from fewlabel.io.parsing.categories import listed
from fewlabel.io.parsing.numbers import decimal_mark, read_numbers
from fewlabel.io.parsing.units import Measure, currencies
from fewlabel.store.model import Stored


class Lists(Stored, tag="Lists"):
    """A column for each thing that the cells list."""

    def __init__(self, column: pd.Series) -> None:
        self.values = sorted({part for cell in column.unique() for part in listed(cell)})
        self.width = len(self.values)

    def __call__(self, column: pd.Series) -> Floats:
        codes, cells = pd.factorize(column)
        lists = [set(listed(cell)) for cell in cells]
        has = [[value in parts for value in self.values] for parts in lists]
        return np.array(has, np.float32)[codes]


class Prices(Stored, tag="Prices"):
    """How large each amount is for its own currency, and a column for each currency."""

    def __init__(self, column: pd.Series) -> None:
        sizes = pd.Series(_log_amounts(column)).groupby(currencies(column).to_numpy())
        self.values = sizes.size().index.tolist()
        self.centre, self.spread = sizes.mean().to_numpy(), sizes.std().to_numpy()
        self.width = 1 + len(self.values)

    def __call__(self, column: pd.Series) -> Floats:
        codes, sizes = pd.Index(self.values).get_indexer(currencies(column)), _log_amounts(column)
        if (unread := ((codes < 0) | np.isnan(sizes)) & column.str.contains(r"\d")).any():
            warn(
                f"Cells of column {column.name!r} that are no amount in a known currency count "
                f"as blank, such as {column[unread].iloc[0][:40]!r}."
            )
        spread = np.where(self.spread > 0, self.spread, 1)[codes]
        scaled = np.nan_to_num((sizes - self.centre[codes]) / spread) * (codes >= 0)
        return np.c_[scaled, one_hot(codes, len(self.values))].astype(np.float32)


def _log_amounts(column: pd.Series) -> Floats:
    """Each currency is read by itself, since `1.234 €` and `$1.234` may differ in their mark."""
    amounts, signs = np.full(len(column), np.nan), currencies(column).to_numpy()
    for sign in set(signs):
        cells = column[signs == sign]
        measure = Measure(decimal_mark(cells), takes_any_currency=True)
        amounts[signs == sign] = read_numbers(cells, measure)
    return np.arcsinh(amounts)


COMPOUNDS: dict[Kind, type[Lists | Prices]] = {"list": Lists, "money": Prices}
