"""The rows below a header that are no items: its repeats, units, totals, remarks and summaries."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

import pandas as pd

from fewlabel.errors import InputError
from fewlabel.io.layout.second_table import find_second_table
from fewlabel.io.parsing.cells import NO_VALUE, as_text, as_texts, name_key
from fewlabel.io.parsing.numbers import are_numbers

_FOOTER_ROWS = 5
_LONGEST_SUMMARY = 50
_TOTAL = (
    r"(?i:(?:grand )?(?:total[es]?|totaal|total général|sum|summe|gesamt(?:summe|ergebnis)?"
    r"|итого|合计|总计|合計):?)"
)
_SUMMARY = rf"{_TOTAL}|(?i:(?:sub-?total|zwischensumme|小计|average|mean|median):?)"


class Sieve:
    """`heading` is the header and the rows above it, and `first_rows` some below, all as text."""

    def __init__(self, source: Path, heading: pd.DataFrame, first_rows: pd.DataFrame) -> None:
        self.source, self.heading, self.first_rows = source, heading, first_rows
        header = heading.iloc[-1]
        self.names = header[header != ""]
        self.skipped: dict[str, list[int]] = {}
        self.rows_called_total = 0

    def items(
        self, blocks: Iterable[tuple[pd.DataFrame, bool]], notes: list[str]
    ) -> Iterator[pd.DataFrame]:
        seen, kept, last_row = 0, 0, self.names.name
        for grid, is_last in blocks:
            if grid.empty:
                continue
            grid = grid.reindex(columns=grid.columns.union(self.heading.columns))
            leading = as_text(grid[self.names.index[0]])
            found = {"a repeated header": self._repeats(grid, leading)}
            if len(self.names) > 1:
                start = find_second_table(
                    grid, last_row, found["a repeated header"], self.names, self.first_rows
                )
                if start is not None:
                    grid = self._above(start, grid, seen, is_last, notes)
                    leading = leading[grid.index]
                self.rows_called_total += leading.str.fullmatch(_TOTAL).sum()
                found["totals"] = leading.index[self._are_summaries(leading)].tolist()
                found["part of the header"] = [] if seen else self._units()
                if is_last:
                    totals, found["a remark"] = self._footer(grid.drop(found["totals"]))
                    found["totals"] += totals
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
        for number, *cells in as_texts(suspects[self.heading.columns]).itertuples(name=None):
            if (keys := list(map(name_key, cells))) in known:
                repeats.append(number)
            elif sorted(keys) == sorted(known[-1]):
                raise InputError(
                    f"{self.source}, row {number}, repeats the header in another order. "
                    "Put the columns in one order throughout."
                )
        return repeats

    def _are_summaries(self, leading: pd.Series) -> pd.Series:
        """In a first column of numbers, `Subtotal` or `Average` is no item, wherever it stands."""
        worded = leading.str.fullmatch(_SUMMARY)
        return worded & bool(worded.any() and self._starts_with_numbers)

    @cached_property
    def _starts_with_numbers(self) -> bool:
        first = as_text(self.first_rows[self.names.index[0]])
        first = first[~first.str.fullmatch(f"{_SUMMARY}|{NO_VALUE}")]
        return len(first) >= 3 and bool(are_numbers(first).mean() >= 0.8)

    def _units(self) -> list[int]:
        """A row of units below the header, or the line of dashes that some programs print."""
        row = self.first_rows.iloc[0]
        words = as_text(row[row != ""])
        if len(words) == len(self.names) and words.str.fullmatch(":?-{3,}:?").all():
            return [row.name]
        if len(self.first_rows) < 3:
            return []
        below = self.first_rows[words.index].iloc[1:3]
        are_units = (
            words.str.fullmatch(r"[^\d\s]{1,10}[23]?").all()
            and not words.str.fullmatch(NO_VALUE).all()
            and not are_numbers(words).any()
            and all(are_numbers(cells).all() for _, cells in below.iterrows())
        )
        return [row.name] if are_units else []

    def _footer(self, grid: pd.DataFrame) -> tuple[list[int], list[int]]:
        """Totals, and remarks such as `Source: survey`, at the table's end."""
        remarks: list[int] = []
        rows = as_texts(grid.iloc[1:].tail(_FOOTER_ROWS))
        for number, row in rows[::-1].iterrows():
            filled = as_text(row[row != ""])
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
        column = self.names.index[0]
        above = self.first_rows[column].drop(rows[-_FOOTER_ROWS:], errors="ignore")
        if cell.index[0] != column or " " not in cell.iloc[0] or len(above) < 3:
            return False
        others = self.first_rows.loc[above.index].drop(columns=column)
        is_like_others = as_text(above).str.contains(" ").any() or (others == "").all(axis=1).any()
        return not is_like_others
