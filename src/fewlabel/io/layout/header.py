"""Which of a grid's first rows is the header."""

from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.arrays import Mask
from fewlabel.errors import InputError
from fewlabel.io.parsing.cells import as_text, name_key, unique_names
from fewlabel.io.parsing.numbers import are_numbers, read_numbers


def find_header(source: Path, top: pd.DataFrame, expected: Collection[str]) -> int:
    """The header's position among the `top` rows. A row with all `expected` names is a header."""
    likely, rows = _header_position(top), top.to_numpy()
    for position in [likely, *range(len(rows))] if expected else []:
        if has_names(rows[position], expected):
            return position
    if _holds_data(top.iloc[likely], top.iloc[likely + 1 :]):
        raise InputError(
            f"{source} has no header: row {top.index[likely]} holds values like those below it. "
            "Add a first row that names the columns."
        )
    return likely


def has_names(cells: Iterable[str], names: Collection[str]) -> bool:
    typed = unique_names(cells)
    return len(typed) >= len(names) and set(map(name_key, names)) <= set(map(name_key, typed))


def _header_position(top: pd.DataFrame) -> int:
    """The header is the first row that names every column that is usually filled."""
    filled = (top != "").to_numpy(copy=True)
    usual = filled.mean(axis=0) > 0.5
    filled[:, 0] = True  # A column of row numbers often has no name.
    is_detail = top.iloc[:, 0].str.contains(r"^#.|:$").to_numpy(bool) & ~filled.all(axis=1)
    # Beside a sparse label column, a title fills the one usual column too.
    wide = (filled.sum(axis=1) >= min(2, filled.sum(axis=1).max())) & ~is_detail
    share = filled[:, usual].sum(axis=1) / max(1, usual.sum())
    complete = int(np.argmax(wide & (share == 1)))
    # That row may be the first item, under a header that lacks a name or two. Unlike a title,
    # such a header reaches the last column.
    earlier = np.flatnonzero((wide & ((share > 0.5) | (share == 0.5) & filled[:, -1]))[:complete])
    if not len(earlier):
        return complete
    header, row = int(earlier[-1]), top.iloc[complete]
    has_values = _recurring(row, top.iloc[complete + 1 :]).any() or not filled[complete, -1]
    is_item = are_numbers(row)[1:].any() or (filled[header, -1] and has_values)
    return header if is_item else complete


def _recurring(row: pd.Series, below: pd.DataFrame) -> Mask:
    """Which cells come again in their column, other than in a repeat of the whole row."""
    alike = below[row.index].to_numpy() == row.to_numpy(object)
    return alike[~alike.all(axis=1)].any(axis=0) & (row != "").to_numpy(bool)


def _holds_data(row: pd.Series, below: pd.DataFrame) -> bool:
    names = as_text(row[row != ""])
    numbers = read_numbers(names)
    is_number = ~np.isnan(numbers)
    # Years, wavelengths and 0, 1, 2 are names, and come in order.
    steps = np.diff(numbers[is_number])
    in_order = (steps > 0).all() or (len(steps) > 3 and (steps < 0).all())
    if is_number.mean() >= 0.5 and not in_order:
        return True
    if in_order and len(steps):
        return False
    # One sign is not enough: a column of spam and ham may be called `spam`, or be a question.
    recurs = _recurring(names, below) & ~is_number
    is_sentence = (names.str.count(" ") >= 3).to_numpy()
    return bool(recurs.any() and (recurs | is_number | is_sentence).mean() > 0.7)
