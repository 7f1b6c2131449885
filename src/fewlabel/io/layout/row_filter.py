"""The rows below a header that are no items: its repeats, units, totals, remarks and summaries.

No library finds these. pandas must be told how many rows to skip, and otherwise takes a row of
totals or of units for an item.

A second table below an empty row is left out too. It is refused if it has more than 50 rows, or
more than half as many as the first. Rows that are no items have no position, so ids are those of
the clean table.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.errors import InputError
from fewlabel.io.parsing.cells import NO_VALUE, as_text, as_texts, name_key
from fewlabel.io.parsing.numbers import are_numbers

_FOOTER_ROWS, _LONGEST_SUMMARY, _ROWS_NAMED = 5, 50, 5
_FEWEST_ITEMS = 3
"""Fewer do not show what an item looks like."""
_MOST_GAPS = 20
"""Among more empty rows than this, one is no sign of an end."""
_TOTAL = (
    r"(?i:(?:grand )?(?:total[es]?|totaal|total général|sum|summe|gesamt(?:summe|ergebnis)?"
    r"|итого|合计|总计|合計):?)"
)
_SUMMARY = rf"(?:{_TOTAL}|(?i:(?:sub-?total|zwischensumme|小计|average|mean|median):?))"
_UNIT = r"[^\d\s]{1,10}[23]?"
_NO_NAME = r"^\S*\d\d\S*$|(?:\S+ ){5}"  # A code, a date or a sentence.


class RowFilter:
    """`heading` is the header and the rows above it, and `first_rows` some below, all as text."""

    def __init__(self, source: Path, heading: pd.DataFrame, first_rows: pd.DataFrame) -> None:
        self.source, self.heading, self.first_rows = source, heading, first_rows
        self.names = _filled(heading.iloc[-1])
        self.first_column = self.names.index[0]
        self.rows_called_total = 0

    def items(
        self, blocks: Iterable[tuple[pd.DataFrame, bool]], notes: list[str]
    ) -> Iterator[pd.DataFrame]:
        """The `blocks` have no empty rows, and each comes with whether it is the last."""
        seen, kept, last_row = 0, 0, self.names.name
        skipped: dict[str, list[int]] = {}
        for grid, is_last in (block for block in blocks if len(block[0])):
            grid = grid.reindex(columns=grid.columns.union(self.heading.columns))
            found = {"a repeated header": (repeats := self._repeats(grid))}
            if len(self.names) > 1:
                if start := self._second_table(grid, last_row, repeats):
                    grid = self._above(start, grid, seen, is_last, notes)
                found["totals"] = self._summaries(as_text(grid[self.first_column]))
                found["part of the header"] = [] if seen else self._units()
                if is_last:
                    totals, found["a remark"] = self._footer(grid.drop(found["totals"]))
                    found["totals"] += totals
            seen, last_row = seen + len(grid), grid.index[-1]
            for what, rows in found.items():
                skipped[what] = [*skipped.get(what, []), *rows][:_ROWS_NAMED]
                grid = grid.drop(rows, errors="ignore") if rows else grid
            if len(grid):
                kept += len(grid)
                yield grid
        if not kept:
            raise InputError(f"{self.source} has a header but no rows. Add a row for each item.")
        if gaps := last_row - self.names.name - seen:
            notes.append(f"Empty rows were skipped ({gaps:,}); they have no position.")
        for what, rows in skipped.items():
            if rows:
                notes.append(f"Row {', '.join(map(str, rows))} was skipped as {what}.")

    def _repeats(self, grid: pd.DataFrame) -> list[int]:
        """Files that were joined end to end repeat their header, and their titles.

        A repeat lacks the names of the columns that have been added since.
        """
        if len(self.names) == 1:
            return grid.index[as_text(grid[self.first_column]) == self.names.iloc[0]].tolist()
        for column in self.names.index[:2]:  # Only a few rows are then left to compare in full.
            starts = {cell.lower() for cell in (*self.names, *self.heading[column])}
            starts = starts - {""} if column == self.first_column else starts | {""}
            grid = grid[as_text(grid[column]).str.lower().isin(starts)]
        known = [list(map(name_key, row)) for row in self.heading.to_numpy()]
        repeats = []
        for number, *cells in as_texts(grid[self.heading.columns]).itertuples(name=None):
            keys = list(map(name_key, cells))
            length = max((at for at, key in enumerate(keys, 1) if key), default=0)
            if keys in known or (length and keys[:length] == known[-1][:length]):
                repeats.append(number)
            elif sorted(keys) == sorted(known[-1]):
                raise InputError(
                    f"{self.source}, row {number}, repeats the header in another order. "
                    "Put the columns in one order throughout."
                )
        return repeats

    def _second_table(self, grid: pd.DataFrame, row_before: int, repeats: list[int]) -> int | None:
        """The row at which one starts: after an empty row, with a header and perhaps a title."""
        after_gaps = np.flatnonzero(np.diff(grid.index, prepend=row_before) > 1)
        for at in after_gaps if len(after_gaps) <= _MOST_GAPS else ():
            above = self.first_rows.loc[: grid.index[at] - 1]
            rows = as_texts(grid.iloc[at : at + _FEWEST_ITEMS + 1])
            rows = rows.iloc[1:] if len(_filled(rows.iloc[0])) == 1 else rows
            could_be = len(above) >= _FEWEST_ITEMS and len(rows) > 1
            if could_be and not rows.index.isin(repeats).any() and self._is_header(rows, above):
                return int(grid.index[at])
        return None

    def _is_header(self, rows: pd.DataFrame, above: pd.DataFrame) -> bool:
        """Whether the first of `rows` is new words, and has them where an item could not."""
        words = as_text(rows.iloc[0])
        words = words[~words.str.fullmatch(NO_VALUE)]
        above = above.reindex(columns=words.index, fill_value="")
        are_values = are_numbers(words) | words.str.contains(_NO_NAME)
        if len(words) < 2 or are_values.any() or (above == words.astype(object)).any(axis=None):
            return False
        columns = (cells for n in words.index for cells in (above[n], rows[n].iloc[1:]))
        shares_a_name = set(map(name_key, words)) & set(map(name_key, self.names))
        return bool(shares_a_name) or any(are_numbers(cells).mean() > 0.5 for cells in columns)

    def _above(
        self, start: int, grid: pd.DataFrame, seen: int, is_last: bool, notes: list[str]
    ) -> pd.DataFrame:
        """The rows above a second table. Only a small one can be taken to hold no items."""
        above = grid.loc[: start - 1]
        if not is_last or len(grid) - len(above) > min(_LONGEST_SUMMARY, (seen + len(above)) / 2):
            raise InputError(
                f"{self.source}, row {start}, starts a second table. Move it to a sheet or file "
                "of its own. If its rows are items too, remove its header and the empty row."
            )
        notes.append(f"The rows from {start} on were skipped as a second table.")
        return above

    def _summaries(self, leading: pd.Series) -> list[int]:
        """In a first column of numbers, `Subtotal` or `Average` is no item, wherever it stands."""
        if (worded := leading[leading.str.fullmatch(_SUMMARY)]).empty:
            return []
        self.rows_called_total += worded.str.fullmatch(_TOTAL).sum()
        first = as_text(self.first_rows[self.first_column])
        first = first[~first.str.fullmatch(f"(?:{_SUMMARY}|{NO_VALUE})")]
        has_numbers = len(first) >= _FEWEST_ITEMS and are_numbers(first).mean() >= 0.8
        return worded.index.tolist() if has_numbers else []

    def _units(self) -> list[int]:
        """A row of units below the header, or the line of dashes that some programs print."""
        words = _filled(self.first_rows.iloc[0])
        are_dashes = len(words) > 1 and words.str.fullmatch(":?-{3,}:?").all()
        are_units = (
            len(self.first_rows) >= _FEWEST_ITEMS
            and words.str.fullmatch(_UNIT).all()
            and not words.str.fullmatch(NO_VALUE).all()
            and all(are_numbers(self.first_rows[words.index].iloc[row]).all() for row in (1, 2))
        )
        return [words.name] if are_dashes or are_units else []

    def _footer(self, grid: pd.DataFrame) -> tuple[list[int], list[int]]:
        """Totals, and remarks such as `Source: survey`, at the table's end."""
        remarks: list[int] = []
        for number, row in as_texts(grid.iloc[1:].tail(_FOOTER_ROWS))[::-1].iterrows():
            filled = _filled(row)
            if len(filled) == 1 and self._is_remark(filled, grid.index):
                remarks.insert(0, number)
                continue
            is_total = filled.str.fullmatch(_TOTAL).iloc[0] and self.rows_called_total <= 1
            if is_total and len(filled) > 1 and are_numbers(filled)[1:].all():
                return [number], remarks
            break
        return [], remarks

    def _is_remark(self, cell: pd.Series, rows: pd.Index) -> bool:
        """Whether a row's only cell is a phrase, in a first column of single words or numbers."""
        above = self.first_rows.drop(rows[-_FOOTER_ROWS:], errors="ignore")
        if " " not in cell.get(self.first_column, "") or len(above) < _FEWEST_ITEMS:
            return False
        has_phrases = as_text(above.pop(self.first_column)).str.contains(" ").any()
        return not (has_phrases or (above == "").all(axis=1).any())


def _filled(row: pd.Series) -> pd.Series:
    return as_text(row[row != ""])
