"""How much input is too much. Each limit is far above what the methods are meant for."""

import re
import zipfile
import zlib
from pathlib import Path

import pandas as pd

from fewlabel.errors import InputError
from fewlabel.runtime.memory import require_memory

MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
MAX_CELL_LENGTH = 1_000_000
MAX_CLASSES = 10_000
MAX_CLASS_NAME_LENGTH = 200
MAX_JSON_DEPTH = 20
MAX_PIXELS = 170_000_000
MAX_TABLE_BYTES = 2 * 2**30
MAX_ARRAY_BYTES = 16 * 2**30
MAX_REQUEST_BYTES = 2**16

_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_TEXT_CELL = re.compile(rb"""t=["']s["'][^>]*>\s*<(?:\w+:)?v>(\d{1,10})""")
_SHORT_TEXT = 200


def check_limit(source: Path, count: int, limit: int, what: str) -> None:
    """Refuse `source` if it holds more than `limit` of `what`."""
    if count > limit:
        raise InputError(f"{source} has more than {limit:,} {what}. Give a smaller part of it.")


def check_shape(source: Path, rows: int, columns: int) -> None:
    """Refuse a table that is too long or too wide."""
    check_limit(source, rows, MAX_ROWS, "rows")
    check_limit(source, columns, MAX_COLUMNS, "columns")
    check_limit(source, rows * columns, MAX_CELLS, "cells")


def check_cell_lengths(source: Path, cells: pd.DataFrame) -> None:
    """Refuse a table with a cell that is too long. Its index holds the rows' numbers."""
    for name, column in cells.items():
        if isinstance(column.dtype, pd.StringDtype):
            lengths = column.str.len()
        elif column.dtype.kind == "O":
            lengths = column.astype(object).map(
                lambda v: len(v) if isinstance(v, str | bytes) else 0
            )
        else:
            continue
        if lengths.max() > MAX_CELL_LENGTH:
            raise InputError(
                f"{source}, row {lengths.idxmax()}, has a cell of more than {MAX_CELL_LENGTH:,} "
                f"characters in column {name!r}. Shorten it."
            )


def check_unpacked_size(source: Path, archive: zipfile.ZipFile, limit: int) -> None:
    """Refuse a zip archive by the size that it declares. Its readers unpack no more than that."""
    size = sum(member.file_size for member in archive.infolist())
    check_limit(source, size, limit, "bytes when unpacked")
    for name in archive.namelist():
        if name.lower().endswith("/sharedstrings.xml"):
            _check_shared_texts(source, archive, name, size, limit)


def _check_shared_texts(
    source: Path, archive: zipfile.ZipFile, member: str, size: int, limit: int
) -> None:
    """A workbook stores each text once, but its reader makes a copy for every cell that has it."""
    work, cure = f"Reading {source}", "Give a smaller part of it."
    require_memory(2 * size, work, cure)
    lengths = dict(enumerate(map(len, _SHARED_TEXT.split(_read(archive, member))[1:])))
    if max(lengths.values(), default=0) > _SHORT_TEXT:
        sheets = (_read(archive, name) for name in archive.namelist() if "/worksheets/" in name)
        size += sum(lengths.get(int(n), 0) for sheet in sheets for n in _TEXT_CELL.findall(sheet))
        check_limit(source, size, limit, "bytes when unpacked")
        require_memory(2 * size, work, cure)


def _read(archive: zipfile.ZipFile, member: str) -> bytes:
    try:
        with archive.open(member) as file:
            # With no size, zipfile would unpack all that is there before it cuts off the excess.
            return file.read(archive.getinfo(member).file_size)
    except (EOFError, RuntimeError, zlib.error) as error:  # Cut short, locked or damaged.
        raise zipfile.BadZipFile(error) from error
