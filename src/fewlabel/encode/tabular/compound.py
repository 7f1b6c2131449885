"""Columns whose cells each say several things."""

import numpy as np
import pandas as pd

from fewlabel.arrays import Floats, Mask, one_hot
from fewlabel.dataset.schema import Kind
from fewlabel.encode.tabular.columns import Numbers
from fewlabel.errors import warn
from fewlabel.io.parsing.categories import listed
from fewlabel.io.parsing.cells import NO_VALUE
from fewlabel.io.parsing.numbers import decimal_mark, read_numbers
from fewlabel.io.parsing.units import PAIR, Measure, currencies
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


class Pairs(Stored, tag="Pairs"):
    """Each of a cell's two numbers, as a number column would be."""

    def __init__(self, column: pd.Series) -> None:
        self.numbers = Numbers(_both_numbers(column), scale=True)
        self.width = 2 + len(self.numbers.often_blank)

    def __call__(self, column: pd.Series) -> Floats:
        return self.numbers(_both_numbers(column))


def _both_numbers(column: pd.Series) -> Floats:
    numbers = column.str.extract(PAIR).to_numpy(float, na_value=np.nan)
    _warn_of_strays(column, np.isnan(numbers[:, 0]), "pair of numbers")
    return numbers


def _warn_of_strays(column: pd.Series, unread: Mask, wanted: str) -> None:
    if len(strays := column[unread & ~column.str.fullmatch(NO_VALUE)]):
        warn(
            f"Cells of column {column.name!r} that are no {wanted} count as blank, "
            f"such as {strays.iloc[0][:40]!r}."
        )


class Prices(Stored, tag="Prices"):
    """How large each amount is for its own currency, and a column for each currency."""

    def __init__(self, column: pd.Series) -> None:
        sizes = pd.Series(_log_amounts(column)).groupby(currencies(column).to_numpy())
        self.values = sizes.size().index.tolist()
        self.centre, self.spread = sizes.mean().to_numpy(), sizes.std().to_numpy()
        self.width = 1 + len(self.values)

    def __call__(self, column: pd.Series) -> Floats:
        codes, sizes = pd.Index(self.values).get_indexer(currencies(column)), _log_amounts(column)
        _warn_of_strays(column, (codes < 0) | np.isnan(sizes), "amount in a known currency")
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


Compound = Lists | Pairs | Prices
COMPOUNDS: dict[Kind, type[Compound]] = {"list": Lists, "pair": Pairs, "money": Prices}
