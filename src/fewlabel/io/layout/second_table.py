"""Another table below the one that holds the items, such as a summary of it."""

import numpy as np
import pandas as pd

from fewlabel.io.parsing.cells import NO_VALUE, as_text, as_texts, name_key
from fewlabel.io.parsing.numbers import are_numbers

_MOST_GAPS = 20
"""Among more gaps than this, one is no sign of an end."""
_ROWS_SEEN = 4
_FEWEST_ITEMS = 3
_NO_NAME = r"^\S*\d\d\S*$|(?:\S+ ){5}"  # A code, a date or a sentence.


def find_second_table(
    grid: pd.DataFrame,
    row_before: int,
    repeats: list[int],
    names: pd.Series,
    first_rows: pd.DataFrame,
) -> int | None:
    """The row at which one starts: after an empty row, with a header and perhaps a title.

    `grid` has no empty rows, and follows `row_before`. The first table has the header `names`,
    and again in the rows `repeats`.
    """
    after_gaps = np.flatnonzero(np.diff(grid.index, prepend=row_before) > 1)
    for at in after_gaps if len(after_gaps) <= _MOST_GAPS else ():
        start = grid.index[at]
        above = first_rows.loc[: start - 1]
        rows = as_texts(grid.iloc[at : at + _ROWS_SEEN])
        if (rows.iloc[0] != "").sum() == 1:
            rows = rows.iloc[1:]
        if len(above) < _FEWEST_ITEMS or len(rows) < 2 or rows.index.isin(repeats).any():
            continue
        if _is_header(rows, names, above):
            return int(start)
    return None


def _is_header(rows: pd.DataFrame, names: pd.Series, above: pd.DataFrame) -> bool:
    """Whether the first of `rows` is new words, and has them where an item could not."""
    words = as_text(rows.iloc[0])
    words = words[~words.str.fullmatch(NO_VALUE)]
    above = above.reindex(columns=words.index, fill_value="")
    if len(words) < 2 or are_numbers(words).any() or (above == words.astype(object)).any(axis=None):
        return False
    if words.str.contains(_NO_NAME).any():
        return False
    if set(map(name_key, words)) & set(map(name_key, names)):
        return True
    return any(_hold_numbers(above[n]) or _hold_numbers(rows[n].iloc[1:]) for n in words.index)


def _hold_numbers(cells: pd.Series) -> bool:
    return bool(are_numbers(cells).mean() > 0.5)
