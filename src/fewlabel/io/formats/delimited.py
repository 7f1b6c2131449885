"""CSV and TSV files. Cells are read as text, so that they can be written back as typed.

Quotes follow RFC 4180, and a stray one is refused. In a tab-separated file it is no fault: all the
file's quotes are then plain letters. A row with more cells than the header is refused, as is one
that a line break outside quotes has cut in two. Any other short row ends in blanks, and a note
names it, unless the file always leaves out an empty last cell.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, tee
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.arrays import Mask
from fewlabel.errors import InputError
from fewlabel.io.formats.compact import compacted
from fewlabel.io.formats.dialect import NO_SEPARATOR, find_dialect, read_grids
from fewlabel.io.formats.formulas import FORMULA_SIGNS, escape_formulas
from fewlabel.io.formats.text_file import TextFile, open_text
from fewlabel.io.layout.grid import Layout, find_items, without_empty_rows
from fewlabel.io.limits import check_shape
from fewlabel.io.packing import format_suffix
from fewlabel.io.parsing.cells import STR, as_text
from fewlabel.io.parsing.locale import table_decimal_mark
from fewlabel.io.parsing.numbers import plain_floats
from fewlabel.io.table import (
    LARGE_BYTES,
    Changes,
    Form,
    Format,
    Stream,
    Table,
    TableFile,
    change_guard,
)

_USUAL_SHARE = 0.1


def stream_delimited(source: TableFile) -> Stream:
    file = open_text(source, is_streamed=True)
    dialect = find_dialect(file, source.expected)

    def blocks(notes: list[str]) -> Iterator[pd.DataFrame]:
        notes += file.notes()
        return _read(file.path, read_grids(file, dialect), notes, source.expected)[1]

    return Stream(blocks, Form(dialect.separator, file.code_page))


def delimited_grid(source: TableFile) -> pd.DataFrame:
    file = open_text(source)
    dialect = find_dialect(file, source.expected)
    # If most lines have no comma, and a space follows each that there is, they are phrases.
    if dialect.width == 1 and dialect.separator == "," and not _has_bare_comma(file):
        dialect = replace(dialect, separator=NO_SEPARATOR)
    return pd.concat([pd.DataFrame(), *read_grids(file, dialect)])


def _has_bare_comma(file: TextFile) -> bool:
    return any(re.search(",(?! )", text) for text in file.pieces(LARGE_BYTES))


def read_delimited(source: TableFile) -> Table:
    """Read a text table, whatever its separator and line ends."""
    file = open_text(source)
    path, notes, is_large = file.path, file.notes(), file.size > LARGE_BYTES
    check_unchanged, dialect = change_guard(path), find_dialect(file)
    grids = read_grids(file, dialect)
    grids, again = (grids, iter(())) if is_large else tee(grids)
    layout, blocks = _read(path, grids, notes)
    blocks = _within_limits(path, blocks)
    cells, decimal = compacted(blocks) if is_large else (pd.concat(blocks), None)
    cells, kept = layout.without_empty_columns(cells), list(again)
    separator = "," if dialect.separator == NO_SEPARATOR else dialect.separator

    def copied_text(changes: Changes) -> Iterator[str]:
        """Titles, totals and all other rows that are no items stay, with the gaps above them."""
        if is_large:
            check_unchanged()
        yield dialect.declaration
        changed, last_row = _placed(changes, layout), 0
        width = max(len(layout.header), *changed)
        for grid in map(without_empty_rows, kept or read_grids(file, dialect)):
            is_item = grid.index.isin(cells.index)
            gaps = np.where(is_item, 0, np.diff(grid.index, prepend=last_row) - 1)
            last_row = max([last_row, *grid.index[-1:]])
            lines = _lines(_changed_columns(grid, changed, width, is_item), separator)
            for at in np.flatnonzero(gaps):
                lines[at] = gaps[at] * dialect.line_end + lines[at]
            yield dialect.line_end.join([*lines, ""])

    def save_copy(stem: Path, changes: Changes) -> Path:
        mark = "." if separator == "," else decimal or table_decimal_mark(cells) or "."
        typed = {name: _typed(values, mark) for name, values in changes.items()}
        new_text = "".join(name + "".join(values.unique()) for name, values in typed.items())
        suffix = format_suffix(path)
        copy = stem.with_suffix(suffix if suffix in DELIMITED.suffixes else ".csv")
        return file.write(copy, copied_text(typed), new_text)

    def read_typed() -> pd.DataFrame:
        check_unchanged()
        grid = pd.concat(read_grids(file, replace(dialect, strips_guards=False)))
        return layout.cut(grid.loc[cells.index])[cells.columns]

    form = Form(dialect.separator, file.code_page, decimal)
    typed = read_typed if is_large or dialect.shows_guards else None
    return Table(path, cells, save_copy, notes, form, typed, layout.asides(cells))


def _read(
    path: Path, grids: Iterable[pd.DataFrame], notes: list[str], expected: Collection[str] = ()
) -> tuple[Layout, Iterator[pd.DataFrame]]:
    layout, grids = find_items(path, grids, notes, expected)
    layout = layout.up_to(int(layout.header.count()))
    return layout, map(layout.cut, _of_even_length(path, grids, layout, notes))


def _of_even_length(
    path: Path, grids: Iterable[pd.DataFrame], layout: Layout, notes: list[str]
) -> Iterator[pd.DataFrame]:
    """An unquoted separator shifts the rest of its row, and would pass for a label."""
    allowed, first = len(layout.header), None
    short: list[int] = []
    for grid in grids:
        if first is None:
            first = grid.iloc[0].dropna()
        if len(first) > allowed or grid.shape[1] > allowed:
            lengths, extra = grid.count(axis=1), grid.loc[:, allowed + 1 :].fillna("")
            # It does no harm if every row ends in the same spare separators.
            faulty = (lengths != len(first)) | (extra != "").any(axis=1)
            faulty &= (lengths > allowed) | (len(first) > allowed)
            if faulty.any():
                row = faulty.idxmax()
                if lengths[row] <= allowed:
                    row, lengths = first.name, {first.name: len(first)}
                raise InputError(
                    f"{path}, row {row}, has {lengths[row]} cells, but the header has {allowed}. "
                    "Name every column, and quote each cell that holds a separator."
                )
        if not grid[grid.columns[-1]].hasnans:
            yield grid
            continue
        short += _cut_short(path, grid, allowed)[: 5 - len(short)]
        yield grid.astype(STR).fillna("")
    if short:
        notes.append(
            f"Row {', '.join(map(str, short))} ends early, and the rest of it was taken as blank. "
            "If a cell holds a line break, put it in quotes."
        )


def _cut_short(path: Path, grid: pd.DataFrame, width: int) -> list[int]:
    """The rows that end early, as one does that has a line break outside quotes."""
    lengths = grid.count(axis=1)
    is_short = lengths < width
    # Some files leave out the last cell whenever it is empty. Others are seen to write it.
    if not (grid[width] == "").any() and is_short.mean() > _USUAL_SHARE:
        return grid.index[lengths < width - 1].tolist()
    is_whole, rest = lengths >= width, lengths.shift(-1)
    is_alone = is_whole.shift(1, fill_value=True) & is_whole.shift(-2, fill_value=False)
    is_broken = is_short & (rest < width) & (lengths + rest - 1 == width) & is_alone
    if is_broken.any():
        raise InputError(
            f"{path}, row {is_broken.idxmax()}, seems to go on in the next line. "
            "Put a cell that holds a line break in quotes, or give both rows all their cells."
        )
    return grid.index[is_short].tolist()


def _within_limits(path: Path, blocks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    rows = 0
    for block in blocks:
        check_shape(path, rows := rows + len(block), block.shape[1])
        yield block


def _placed(changes: Changes, layout: Layout) -> dict[int, pd.Series]:
    """By column number. New columns follow the last, and get their names in the header."""
    placed, spare = {}, count(len(layout.header) + 1)
    for name, values in changes.items():
        if name in layout.columns:
            placed[layout.columns[name]] = values
        else:
            placed[next(spare)] = pd.concat([pd.Series(name, [layout.header_row], STR), values])
    return placed


def _changed_columns(
    grid: pd.DataFrame, changed: Mapping[int, pd.Series], width: int, is_item: Mask
) -> Iterator[pd.Series]:
    """Each row gets `width` cells. Only one that is no item keeps any beyond those."""
    for number, column in grid.reindex(columns=range(1, 1 + max(width, grid.shape[1]))).items():
        if number in changed:
            column = changed[number].reindex(grid.index).fillna(column.astype(STR))
        yield column.astype(STR).fillna("") if number <= width else column.mask(is_item)


def _typed(values: pd.Series, mark: str) -> pd.Series:
    if values.dtype.kind == "f":
        return values.astype(STR).fillna("").str.replace(".", mark)
    return as_text(values)


def as_delimited(names: Sequence[str], columns: Iterable[pd.Series]) -> str:
    """The text of a CSV file, with quotes only where needed and nothing that runs as a formula."""
    header = ",".join(_quote(pd.Series(names, dtype=STR), ","))
    return "\n".join([header, *_lines(columns, ","), ""])


def _lines(columns: Iterable[pd.Series], separator: str) -> list[str]:
    # pandas' writer takes four times as long, and Arrow's quotes all texts or none.
    fields = [pa.array(_quote(column, separator), pa.large_string()) for column in columns]
    between = pa.scalar(separator, pa.large_string())
    return pc.binary_join_element_wise(*fields, between, null_handling="skip").to_pylist()


def _quote(text: pd.Series, separator: str) -> pd.Series:
    if plain_floats(text) is not None:
        return text
    letters = "".join(filter(None, pa.array(text.array).to_pylist()))
    if not any(sign in letters for sign in f'"\n{separator}{FORMULA_SIGNS}'):
        return text  # A search by pandas takes far longer to start than to finish.
    text = escape_formulas(text)
    needs_quotes = text.str.contains(f'["\r\n{re.escape(separator)}]')
    if not needs_quotes.any():
        return text
    return text.mask(needs_quotes, '"' + text.str.replace('"', '""') + '"')


DELIMITED = Format(
    (".csv", ".tsv", ".tab", ".txt"), read_delimited, stream_delimited, grid=delimited_grid
)
