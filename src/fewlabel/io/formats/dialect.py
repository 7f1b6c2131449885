"""Separators and quotes: from the text of a CSV file to grids of cells.

CleverCSV finds the separator, and Arrow parses. On 54 MB of numbers, pandas' parser, which would
need less code around it, takes three times as long.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from fewlabel.errors import InputError
from fewlabel.io.formats.formulas import unescape_formulas, without_guards
from fewlabel.io.formats.text_file import TextFile
from fewlabel.io.layout.header import has_names
from fewlabel.io.limits import check_limit, check_shape
from fewlabel.io.parsing.cells import STR
from fewlabel.io.table import block_rows

NO_SEPARATOR = "\x1f"
_SEPARATORS = [",", ";", "\t", "|"]
_SAMPLE_LENGTH = 100_000
"""Below the longest cell that Python's `csv` takes, which splits the sample."""
_LONGEST_PIECE, _LARGEST_PARSE = 2**25, 2**30
_DECLARATION = re.compile(r'\A"?sep=([\t !#-~])"?(?=[\r\n])', re.IGNORECASE)  # Excel's way.
_GUARD = re.compile(r'=""?\w')
_QUOTED = '"[^"]*(?:""[^"]*)*"'


@dataclass(frozen=True)
class Dialect:
    separator: str
    line_end: str
    width: int
    """The number of cells in most rows."""
    piece_length: int
    is_padded: bool
    """Whether spaces stand between separators and quotes, as in `1, "two, three"`."""
    shows_guards: bool
    """Whether the start of the file has a cell like `="007"`."""
    declaration: str
    """A first line such as `sep=;`, or ""."""
    has_quotes: bool = True
    strips_guards: bool = True


class _StrayQuote(InputError):
    """A quote is out of place or never closed."""


def find_dialect(file: TextFile, expected: Collection[str] = ()) -> Dialect:
    """The dialect of a file whose header should have the `expected` names."""
    text = next(file.pieces(10 * _SAMPLE_LENGTH), "")
    lines = list(islice(io.StringIO(text[:_SAMPLE_LENGTH].replace("\0", ""), newline=None), 200))
    declared = _DECLARATION.match(text)
    separator = declared[1] if declared else _separator_of(expected, text) or _detect(lines[:50])
    widths = Counter(map(len, filter(None, csv.reader(lines, delimiter=separator))))
    width = max(widths, key=widths.__getitem__, default=1)
    check_shape(file.path, 1, width)
    line_length = 1 + len(text) // (1 + max(text.count("\n"), text.count("\r")))
    padding = (part for part in text.split('"')[:-1:2] if part.endswith(" "))
    dialect = Dialect(
        separator,
        line_end="\r\n" if "\r\n" in text[:10_000] else "\n",
        width=width,
        declaration=declared[0] if declared else "",
        shows_guards=bool(_GUARD.search(text)),
        piece_length=min(_LONGEST_PIECE, line_length * block_rows(width)),
        is_padded=any(part.rstrip(" ").endswith(separator) for part in padding),
    )
    # Where no comma needs protecting, many programs write quotes as plain letters.
    if separator in ("\t", NO_SEPARATOR) and not _quotes_pair_up(file, dialect):
        return replace(dialect, has_quotes=False)
    return dialect


def _separator_of(names: Collection[str], text: str) -> str | None:
    """The separator that cuts these names out of one of the first lines."""
    lines = [line for line in text.splitlines()[:20] if line.strip()] if names else []
    for line in lines:
        for separator in (mark for mark in _SEPARATORS if mark in line):
            if has_names(next(csv.reader([line[:_SAMPLE_LENGTH]], delimiter=separator)), names):
                return separator
    return NO_SEPARATOR if lines and has_names([lines[0].strip().strip('"')], names) else None


def _detect(lines: list[str]) -> str:
    # The detector's time grows with the square of a word's length.
    sample = re.sub(r"([\w.+-]{100})[\w.+-]+", r"\1", "".join(lines))
    separator = ","
    if any(rival in sample for rival in _SEPARATORS if rival != separator):
        from clevercsv import Detector  # It takes a tenth of a small fit to load.

        dialect = Detector().detect(sample, delimiters=_SEPARATORS)
        separator = (dialect and dialect.delimiter) or separator
    # Under a one-word header, lines that split unevenly are sentences with commas in them.
    widths = [len(row) for row in csv.reader(lines, delimiter=separator)]
    if len(widths) > 2 and widths[0] == 1 and widths[1] and len(lines[0].split()) == 1:
        (width, count), *_ = Counter(widths[1:]).most_common()
        if width == 1 or count < 0.7 * len(widths[1:]):
            return NO_SEPARATOR
    return separator


def _quotes_pair_up(file: TextFile, dialect: Dialect) -> bool:
    try:
        if any('"' in text for text in file.pieces(dialect.piece_length)):
            for _ in read_grids(file, dialect):
                pass
    except _StrayQuote:
        return False
    return True


def read_grids(file: TextFile, dialect: Dialect) -> Iterator[pd.DataFrame]:
    """The cells as text, with rows and columns counted from 1. A short row ends in NaN."""
    row, rest = 1, ""
    for piece in file.pieces(dialect.piece_length):
        if row == 1 and (declared := _DECLARATION.match(piece)):
            piece = piece[declared.end() :]
        text, rest = _whole_rows(rest + piece, dialect)
        if text:
            grid = _grid(file, text, dialect)
            grid.index = pd.RangeIndex(row, row := row + len(grid))
            if '"' in text and text.count("\n") > len(grid):
                _check_no_rows_in_cells(file, grid, dialect)
            if dialect.strips_guards and '="' in text:
                grid = grid.apply(without_guards)
            yield grid.apply(unescape_formulas) if "'" in text else grid
        elif len(rest) > _LONGEST_PIECE:
            break
    if rest:
        raise _stray_quote(file, row)


def _whole_rows(text: str, dialect: Dialect) -> tuple[str, str]:
    """The rows whose quotes are in order, and the rest: a row that goes on later, or a faulty one.

    Arrow alone would pass over a stray quote, and join rows without a word.
    """
    if not (dialect.has_quotes and '"' in text):
        return text, ""
    separator = f"\\x{ord(dialect.separator):02x}"
    if dialect.is_padded:
        text = re.sub(f"(?<![^{separator}\r\n]) *({_QUOTED}?)", r"\1", text)
    cell = f'(?:{_QUOTED}|[^"{separator}\r\n][^{separator}\r\n]*|)'
    rows = f"^(?:(?:{cell}{separator})*{cell}(?:[\r\n]|$))*"
    rest = pc.replace_substring_regex(pa.scalar(text, pa.large_string()), rows, "").as_py()
    return text[: len(text) - len(rest)], rest


def _grid(file: TextFile, text: str, dialect: Dialect) -> pd.DataFrame:
    """Arrow takes rows of one length. It sets any others aside, to be filled up and parsed anew."""
    content, uneven = text.encode(), list[Any]()
    check_limit(file.path, len(content), _LARGEST_PARSE, "bytes in a row")

    def set_aside(row: Any) -> str:
        uneven.append(row)
        return "skip"

    try:
        return _parse(content, dialect, dialect.width)
    except pa.ArrowInvalid:  # A row is uneven, or longer than a thread's share.
        grid = _parse(content, dialect, dialect.width, set_aside)
    if not uneven:
        return grid
    lengths = np.array([row.actual_columns for row in uneven])
    check_shape(file.path, len(grid) + len(uneven), width := int(lengths.max()))
    filled = (f"{row.text}{dialect.separator * (width - row.actual_columns)}\n" for row in uneven)
    others = _parse("".join(filled).encode(), dialect, width, set_aside)
    others = others.where(np.arange(width) < lengths[:, None])
    others.index = pd.Index([row.number - 1 for row in uneven])
    grid.index = pd.RangeIndex(len(grid) + len(others)).difference(others.index)
    return pd.concat([grid, others]).astype(STR).sort_index()


def _parse(content: bytes, dialect: Dialect, width: int, on_uneven: Any = None) -> pd.DataFrame:
    """With `on_uneven`, in one thread: several would not know the rows' numbers."""
    names = list(map(str, range(width)))
    alone = {"use_threads": False, "block_size": len(content) + 1} if on_uneven else {}
    table = arrow_csv.read_csv(
        pa.py_buffer(content),
        arrow_csv.ReadOptions(column_names=names, **alone),
        arrow_csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.has_quotes and '"',
            newlines_in_values=b'"' in content,
            ignore_empty_lines=False,
            invalid_row_handler=on_uneven,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
        ),
    )
    columns = enumerate(table.combine_chunks().columns, 1)
    return pd.DataFrame({number: pd.array(cells, STR) for number, cells in columns}, copy=False)


def _check_no_rows_in_cells(file: TextFile, grid: pd.DataFrame, dialect: Dialect) -> None:
    """Two stray quotes make one cell of the rows between them. It has a row's separators a line."""
    cells = pd.concat([column[column.str.contains("\n", na=False)] for _, column in grid.items()])
    breaks, separators = cells.str.count("\n"), cells.str.count(re.escape(dialect.separator))
    fewest = 1 if dialect.separator == "\t" else 2  # An address has two lines and a comma.
    hold_rows = (separators == breaks * (dialect.width - 1)) & (separators > 0)
    if hold_rows.all() and (breaks >= fewest).any():
        raise _stray_quote(file, cells.index.min())


def _stray_quote(file: TextFile, row: int) -> _StrayQuote:
    return _StrayQuote(
        f"{file.path}, row {row}, has a stray quote. Put the whole cell in quotes, "
        'and write those inside it as "".'
    )
