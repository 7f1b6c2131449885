"""Separators and quotes: from the text of a CSV file to grids of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from fewlabel.errors import InputError
from fewlabel.io.formats.formulas import unescape_formulas
from fewlabel.io.formats.text_file import TextFile
from fewlabel.io.layout.header import has_names
from fewlabel.io.limits import MAX_CELL_LENGTH, check_shape
from fewlabel.io.table import block_rows

NO_SEPARATOR = "\x1f"
_SEPARATORS = [",", ";", "\t", "|"]
_SAMPLE_LENGTH = 1_000_000
_LONGEST_PIECE = 2**25
_DECLARATION = re.compile(r'\A"?sep=([^\r\n"])"?(?=[\r\n])', re.IGNORECASE)  # Excel's way.
_GUARD = re.compile(r'=""?\w')


@dataclass(frozen=True)
class Dialect:
    separator: str
    line_end: str
    width: int
    """The number of cells in most rows."""
    piece_length: int
    is_padded: bool
    """Whether spaces stand between separators and quotes, as in `1, "two, three"`."""
    has_quotes: bool = True
    strips_guards: bool = True
    """Whether `="007"` is read as `007`."""
    shows_guards: bool = False
    """Whether the start of the file has such a cell."""


class _QuoteError(InputError):
    """A quote is out of place or never closed."""


def find_dialect(file: TextFile, expected: Collection[str] = ()) -> Dialect:
    """The dialect of a file whose header should have the `expected` names."""
    csv.field_size_limit(MAX_CELL_LENGTH)
    with closing(file.pieces(_SAMPLE_LENGTH)) as pieces:
        text = next(pieces, "")[: 2 * _SAMPLE_LENGTH]
    declared = _DECLARATION.match(text)
    lines = list(islice(io.StringIO(text[:_SAMPLE_LENGTH], newline=""), 200))
    separator = declared[1] if declared else _separator_of(expected, lines) or _find_separator(text)
    widths = Counter(map(len, filter(None, csv.reader(lines, delimiter=separator))))
    width = max(widths, key=widths.__getitem__, default=1)
    check_shape(file.path, 1, width)
    line_length = 1 + sum(map(len, lines)) // max(1, len(lines))
    padding = (part for part in text.split('"')[:-1:2] if part.endswith(" "))
    dialect = Dialect(
        separator,
        line_end="\r\n" if "\r\n" in text[:10_000] else "\n",
        width=width,
        piece_length=min(_LONGEST_PIECE, line_length * block_rows(width)),
        is_padded=any(part.rstrip(" ").endswith(separator) for part in padding),
        shows_guards=bool(_GUARD.search(text)),
    )
    # Where no comma needs protecting, many programs write quotes as plain letters.
    if separator in ("\t", NO_SEPARATOR) and not _quotes_pair_up(file, dialect):
        return replace(dialect, has_quotes=False)
    return dialect


def _separator_of(names: Collection[str], lines: list[str]) -> str | None:
    """The separator that cuts these names out of one of the first lines."""
    for line in lines[:20] if names else ():
        for separator in (mark for mark in _SEPARATORS if mark in line):
            if has_names(next(csv.reader([line], delimiter=separator)), names):
                return separator
    first = next(filter(str.strip, lines), "")
    return NO_SEPARATOR if names and has_names([first.strip().strip('"')], names) else None


def _find_separator(text: str) -> str:
    from clevercsv import Detector

    # The detector's time grows with the square of a word's length.
    sample = re.sub(r"([\w.+-]{100})[\w.+-]+", r"\1", text[:100_000].replace("\0", ""))
    lines = list(islice(io.StringIO(sample, newline=None), 50))
    dialect = Detector().detect("".join(lines), delimiters=_SEPARATORS)
    separator = (dialect and dialect.delimiter) or ","
    # Under a one-word header, lines that split unevenly are sentences with commas in them.
    widths = [len(row) for row in csv.reader(lines, delimiter=separator)]
    if len(widths) > 2 and widths[0] == 1 and widths[1] and len(lines[0].split()) == 1:
        (width, count), *_ = Counter(widths[1:]).most_common()
        if width == 1 or count < 0.7 * len(widths[1:]):
            return NO_SEPARATOR
    return separator


def _quotes_pair_up(file: TextFile, dialect: Dialect) -> bool:
    if any('"' in text for text in file.pieces(_SAMPLE_LENGTH)):
        try:
            for _ in read_grids(file, dialect):
                pass
        except _QuoteError:
            return False
    return True


def read_grids(file: TextFile, dialect: Dialect) -> Iterator[pd.DataFrame]:
    """The cells as text, with rows and columns counted from 1. A short row ends in NaN."""
    row, unfinished = 1, ""
    for piece in file.pieces(dialect.piece_length):
        text = unfinished + piece
        if row == 1 and (declared := _DECLARATION.match(text)):
            text = text[declared.end() :]
        columns, unfinished = _parse_regular(text, dialect), ""
        if columns is None:
            columns, unfinished = _parse(file, text, dialect, row)
        if columns:
            rows = pd.RangeIndex(row, row := row + len(columns[0]))
            cells = [pd.Series(pd.array(column, "str"), rows) for column in columns]
            if dialect.strips_guards and _GUARD.search(text):
                cells = list(map(_without_guards, cells))
            cells = list(map(unescape_formulas, cells)) if "'" in text else cells
            yield pd.DataFrame(dict(enumerate(cells, 1)), copy=False)
    if unfinished:
        raise _fault(file, row, "quote")


def _without_guards(text: pd.Series) -> pd.Series:
    """Programs write `="007"` so that Excel keeps the zeros."""
    return text.mask(text.str.fullmatch(r'="[\w .:/-]+"'), text.str[2:-1])


def _parse_regular(text: str, dialect: Dialect) -> list[pa.Array] | None:
    """`_parse`, several times faster, for rows of one length whose quotes are all in order."""
    is_quoted = dialect.has_quotes and '"' in text
    if dialect.is_padded or not dialect.separator.isascii():
        return None
    content = text.encode()
    if is_quoted:  # Arrow would pass over a stray quote, and join rows without a word.
        ends = f"\\x{ord(dialect.separator):02x}\r\n"
        cell = f'(?:"(?:[^"]|"")*"|[^"{ends}][^{ends}]*|)'
        if not pc.match_substring_regex(content, f"^(?:{cell}[{ends}])*{cell}$").as_py():
            return None
    names = [str(number) for number in range(dialect.width)]
    with suppress(pa.ArrowInvalid):
        table = arrow_csv.read_csv(
            pa.py_buffer(content),
            # A row cannot span more than two blocks, so no cell passes the limit.
            arrow_csv.ReadOptions(column_names=names, block_size=MAX_CELL_LENGTH // 2),
            arrow_csv.ParseOptions(
                delimiter=dialect.separator,
                quote_char=is_quoted and '"',
                newlines_in_values=is_quoted,
                ignore_empty_lines=False,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), check_utf8=False
            ),
        )
        return table.combine_chunks().columns
    return None


def _parse(file: TextFile, text: str, dialect: Dialect, row: int) -> tuple[list[pa.Array], str]:
    """The columns of the whole rows in `text`, and the start of a row that goes on after it."""
    lines = io.StringIO(text, newline="").readlines()
    reader = csv.reader(
        lines,
        delimiter=dialect.separator,
        quoting=csv.QUOTE_MINIMAL if dialect.has_quotes else csv.QUOTE_NONE,
        skipinitialspace=dialect.is_padded,
        strict=True,
    )
    cells: list[str] = []  # One flat list, since a list for each row wakes the garbage collector.
    ends, lines_read = [0], 0
    try:
        for fields in reader:
            cells += fields
            ends.append(len(cells))
            lines_read = reader.line_num
    except csv.Error as error:
        if "end of data" not in str(error):
            raise _fault(file, row + len(ends) - 1, str(error)) from None
    starts, lengths = np.array(ends[:-1], int), np.diff(ends)
    width = int(lengths.max(initial=min(1, len(lengths))))
    check_shape(file.path, len(lengths), width)
    flat = pa.array(cells, pa.large_string())
    columns = [flat.take(pa.array(starts + n, mask=lengths <= n)) for n in range(width)]
    return columns, "".join(lines[lines_read:])


def _fault(file: TextFile, row: int, error: str) -> InputError:
    cause = (
        f"a cell of more than {MAX_CELL_LENGTH:,} characters. Shorten it, or close its quote."
        if "limit" in error
        else 'a stray quote. Put the whole cell in quotes, and write those inside it as "".'
    )
    return _QuoteError(f"{file.path}, row {row}, has {cause}")
