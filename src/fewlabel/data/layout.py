"""Finding the header and the items in a grid of cells, among titles, gaps and totals."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.arrays import Mask
from fewlabel.data.cells import NO_VALUE, as_text, name_key, unique_names
from fewlabel.data.numbers import read_numbers
from fewlabel.data.table import regrouped
from fewlabel.errors import InputError

_TOP_ROWS = 50
_FOOTER_ROWS = 5
_TOTAL = (
    r"(?i)(?:grand )?(?:totals?|totale?|totaal|total général|sum|summe|gesamt(?:summe|ergebnis)?"
    r"|итого|合计|总计|合計):?"
)


@dataclass
class Layout:
    """Where in a grid the table lies. Rows and columns are counted from 1."""

    header: pd.Series
    """The header's cells as the grid has them, under the number of its row."""
    columns: dict[str, int]
    spare: list[str]
    """The columns with no name and nothing in their first rows."""

    @property
    def header_row(self) -> int:
        return int(self.header.name)

    def up_to(self, width: int) -> "Layout":
        """The same without the columns after the first `width`."""
        columns = {name: number for name, number in self.columns.items() if number <= width}
        return Layout(self.header.iloc[:width], columns, [n for n in self.spare if n in columns])

    def cut(self, grid: pd.DataFrame) -> pd.DataFrame:
        """The cells under their columns' names."""
        cells = grid.reindex(columns=list(self.columns.values()), fill_value="")
        return cells.set_axis(list(self.columns), axis="columns")

    def without_empty_columns(self, cells: pd.DataFrame) -> pd.DataFrame:
        return cells.drop(columns=[n for n in self.spare if (as_text(cells[n]) == "").all()])


def find_items(
    source: Path, grids: Iterable[pd.DataFrame], notes: list[str], expected: Collection[str] = ()
) -> tuple[Layout, Iterator[pd.DataFrame]]:
    """The layout, and the rows that are items. A row with all `expected` names is the header."""
    blocks = regrouped(map(_without_empty_rows, grids), 2 * _TOP_ROWS)
    first, is_last = next(blocks, (pd.DataFrame(), True))
    if first.empty:
        raise InputError(f"{source} is empty. Give a table with a header and a row for each item.")
    top = _texts(first.head(_TOP_ROWS))
    top = top.loc[:, (top != "").any()]
    at = _row_of_names(top, expected)
    if at is None:
        _check_header(source, top.iloc[at := _header_position(top)])
    if at:
        notes.append(f"The header is row {top.index[at]}; the rows above it were skipped.")
    spare = first.columns.difference(top.columns)
    names = unique_names([*top.iloc[at], *[""] * len(spare)])
    columns = sorted(zip(names, [*top.columns, *spare], strict=True), key=lambda pair: pair[1])
    layout = Layout(first.iloc[at], dict(columns), names[top.shape[1] :])
    sieve = _Sieve(source, top.iloc[: at + 1], top.iloc[at + 1 :])
    return layout, sieve.items(chain([(first.iloc[at + 1 :], is_last)], blocks), notes)


class _Sieve:
    """Takes out the rows below the header that are no items."""

    def __init__(self, source: Path, heading: pd.DataFrame, first_rows: pd.DataFrame) -> None:
        self.source, self.heading, self.first_rows = source, heading, first_rows
        header = heading.iloc[-1]
        self.names = header[header != ""]
        self.skipped: dict[str, list[int]] = {}
        self.rows_called_total = 0

    def items(
        self, blocks: Iterable[tuple[pd.DataFrame, bool]], notes: list[str]
    ) -> Iterator[pd.DataFrame]:
        seen = kept = last_row = 0
        for grid, is_last in blocks:
            if grid.empty:
                continue
            grid = grid.reindex(columns=grid.columns.union(self.heading.columns))
            leading = as_text(grid[self.names.index[0]])
            self.rows_called_total += leading.str.fullmatch(_TOTAL).sum()
            found = {"a repeated header": self._repeats(grid, leading)}
            if len(self.names) > 1:
                found["units"] = [] if seen else self._units()
                found |= self._footer(grid) if is_last else {}
            seen, last_row = seen + len(grid), grid.index[-1]
            for what, rows in found.items():
                self.skipped[what] = [*self.skipped.get(what, []), *rows][:5]
                grid = grid.drop(rows, errors="ignore") if rows else grid
            if len(grid):
                kept += len(grid)
                yield grid
        if not kept:
            raise InputError(f"{self.source} has a header but no rows. Add a row for each item.")
        if gaps := last_row - self.names.name - seen:
            notes.append(f"Empty rows were skipped ({gaps:,}); they have no position.")
        for what, rows in self.skipped.items():
            if rows:
                notes.append(f"Row {', '.join(map(str, rows))} was skipped as {what}.")

    def _repeats(self, grid: pd.DataFrame, leading: pd.Series) -> list[int]:
        """Files that were joined end to end repeat their header, and their titles."""
        if len(self.names) == 1:
            return leading.index[leading == self.names.iloc[0]].tolist()
        starts = [*self.names, *self.heading[self.names.index[0]]]
        # A column's name is now and then a value too, so other cells must agree.
        suspects = grid.loc[leading.str.lower().isin([s.lower() for s in starts if s])]
        if suspects.empty:
            return []
        second = self.names.index[1]
        follows = [*self.names, *self.heading[second]]
        suspects = suspects[as_text(suspects[second]).str.lower().isin(map(str.lower, follows))]
        known = [list(map(name_key, row)) for row in self.heading.to_numpy()]
        repeats = []
        for number, *cells in _texts(suspects[self.heading.columns]).itertuples(name=None):
            if (keys := list(map(name_key, cells))) in known:
                repeats.append(number)
            elif sorted(keys) == sorted(known[-1]):
                raise InputError(
                    f"{self.source}, row {number}, repeats the header in another order. "
                    "Put the columns in one order throughout."
                )
        return repeats

    def _units(self) -> list[int]:
        if len(self.first_rows) < 3:
            return []
        row = self.first_rows.iloc[0]
        words = as_text(row[row != ""])
        below = self.first_rows[words.index].iloc[1:3]
        are_units = (
            words.str.fullmatch(r"[^\d\s]{1,10}[23]?").all()
            and not words.str.fullmatch(NO_VALUE).all()
            and not _is_number(words).any()
            and all(_is_number(cells).all() for _, cells in below.iterrows())
        )
        return [row.name] if are_units else []

    def _footer(self, grid: pd.DataFrame) -> dict[str, list[int]]:
        """Totals, and remarks such as `Source: survey`, at the table's end."""
        found: dict[str, list[int]] = {"totals": [], "a remark": []}
        rows = _texts(grid.iloc[1:].tail(_FOOTER_ROWS))
        for number, row in rows[::-1].iterrows():
            filled = as_text(row[row != ""])
            if len(filled) == 1 and self._is_remark(filled, grid.index):
                found["a remark"].insert(0, number)
                continue
            is_total = filled.str.fullmatch(_TOTAL).iloc[0] and self.rows_called_total <= 1
            if is_total and len(filled) > 1 and _is_number(filled)[1:].all():
                found["totals"].append(number)
            break
        return found

    def _is_remark(self, cell: pd.Series, rows: pd.Index) -> bool:
        """Whether a row's only cell is a phrase, in a first column of single words or numbers."""
        column = self.names.index[0]
        above = self.first_rows[column].drop(rows[-_FOOTER_ROWS:], errors="ignore")
        if cell.index[0] != column or " " not in cell.iloc[0] or len(above) < 3:
            return False
        others = self.first_rows.loc[above.index].drop(columns=column)
        is_like_others = as_text(above).str.contains(" ").any() or (others == "").all(axis=1).any()
        return not is_like_others


def _without_empty_rows(grid: pd.DataFrame) -> pd.DataFrame:
    empty = grid.index
    for number in grid.columns:
        column = grid[number] if len(empty) == len(grid) else grid[number].loc[empty]
        if (empty := empty[(as_text(column) == "").to_numpy()]).empty:
            return grid
    return grid.drop(empty)


def _texts(rows: pd.DataFrame) -> pd.DataFrame:
    """A few rows as text, in one call however wide they are."""
    flat = as_text(pd.Series(rows.to_numpy(object).ravel(), dtype=object)).to_numpy(object)
    return pd.DataFrame(flat.reshape(rows.shape), rows.index, rows.columns, dtype=object)


def _is_number(row: pd.Series) -> Mask:
    return ~np.isnan(read_numbers(as_text(row)))


def _row_of_names(top: pd.DataFrame, expected: Collection[str]) -> int | None:
    if len(expected) < 2:  # One word may as well be a title.
        return None
    keys = set(map(name_key, expected))
    rows = enumerate(top.to_numpy())
    return next((at for at, row in rows if keys <= set(map(name_key, unique_names(row)))), None)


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
    # If that row holds numbers it is data, under a header that lacks a name or two.
    incomplete = np.flatnonzero((wide & (share > 0.5))[:complete])
    if len(incomplete) and _is_number(top.iloc[complete])[1:].any():
        return int(incomplete[-1])
    return complete


def _check_header(source: Path, header: pd.Series) -> None:
    names = as_text(header[header != ""])
    numbers = read_numbers(names)
    numbers = numbers[~np.isnan(numbers)]
    # Years, wavelengths and 0, 1, 2 are names, and come in order.
    steps = np.diff(numbers)
    in_order = (steps > 0).all() or (len(steps) > 3 and (steps < 0).all())
    if len(numbers) >= len(names) / 2 and not in_order:
        raise InputError(
            f"{source} has no header: row {header.name} holds numbers. "
            "Add a first row that names the columns."
        )
