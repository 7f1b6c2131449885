"""How much input is too much. Each limit is far above what the methods are meant for."""

import zipfile
from pathlib import Path

from fewlabel.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
MAX_CELL_LENGTH = 1_000_000
MAX_CLASSES = 10_000
MAX_CLASS_NAME_LENGTH = 200
MAX_JSON_DEPTH = 20
MAX_PIXELS = 170_000_000
MAX_TABLE_BYTES = 4 * 2**30
MAX_ARRAY_BYTES = 16 * 2**30
MAX_REQUEST_BYTES = 2**16


def check_limit(source: Path, count: int, limit: int, what: str) -> None:
    """Refuse `source` if it holds more than `limit` of `what`."""
    if count > limit:
        raise InputError(f"{source} has more than {limit:,} {what}. Give a smaller part of it.")


def check_shape(source: Path, rows: int, columns: int) -> None:
    """Refuse a table that is too long or too wide."""
    check_limit(source, rows, MAX_ROWS, "rows")
    check_limit(source, columns, MAX_COLUMNS, "columns")
    check_limit(source, rows * columns, MAX_CELLS, "cells")


def check_unpacked_size(source: Path, limit: int) -> None:
    """Refuse a zip archive by the size that it declares, before unpacking any of it."""
    with zipfile.ZipFile(source) as archive:
        size = sum(member.file_size for member in archive.infolist())
    check_limit(source, size, limit, "bytes when unpacked")
