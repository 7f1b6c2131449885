"""Which reader a table's file needs."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from fewlabel.errors import InputError
from fewlabel.io.formats.text_file import format_suffix, open_text, unpacked
from fewlabel.io.table import Stream, Table

Format = Literal["delimited", "json", "workbook", "parquet"]

_SUFFIXES: dict[Format, tuple[str, ...]] = {
    "delimited": (".csv", ".tsv", ".tab", ".txt"),
    "json": (".jsonl", ".ndjson", ".json"),
    "workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "parquet": (".parquet", ".pq"),
}
_FIRST_BYTES: dict[Format, bytes] = {
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1\x15",
    "json": rb'(?:\xef\xbb\xbf)?\[?\s*\{\s*"[^"]*"\s*:',
}


def read_table(
    path: Path, sheet: str | None = None, encoding: str | None = None, code_page: str = ""
) -> Table:
    """Read a whole table. With a `code_page`, text is in that one or in Unicode."""
    match _format(path, sheet):
        case "workbook":
            from fewlabel.io.formats.excel import read_workbook

            return read_workbook(path, sheet)
        case "parquet":
            from fewlabel.io.formats.parquet import read_parquet

            return read_parquet(path)
        case "json":
            from fewlabel.io.formats.json_lines import read_json

            return read_json(open_text(path, encoding, code_page=code_page))
    from fewlabel.io.formats.delimited import read_delimited

    return read_delimited(open_text(path, encoding, code_page=code_page))


def stream_table(
    path: Path, sheet: str | None, encoding: str | None, expected: Collection[str], code_page: str
) -> Stream:
    """A table that should have the `expected` columns, and be Unicode or in any `code_page`."""
    match form := _format(path, sheet):
        case "workbook":
            from fewlabel.io.formats.excel import read_workbook

            return Stream.of(read_workbook(path, sheet, expected))
        case "parquet":
            from fewlabel.io.formats.parquet import stream_parquet

            return stream_parquet(path)
    from fewlabel.io.formats.delimited import stream_delimited
    from fewlabel.io.formats.json_lines import stream_json

    file = open_text(path, encoding, is_streamed=True, code_page=code_page)
    return stream_json(file) if form == "json" else stream_delimited(file, expected)


def _format(path: Path, sheet: str | None) -> Format:
    """The format that the first bytes prove, else the one that the suffix names."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    with unpacked(path) as stream:
        start = stream.read(1000)
    suffix = format_suffix(path)
    named = next((form for form, suffixes in _SUFFIXES.items() if suffix in suffixes), None)
    shown = next((form for form, magic in _FIRST_BYTES.items() if re.match(magic, start)), None)
    if named is None and shown != "parquet":
        raise InputError(
            f"The name of {path} does not end in a known format. "
            "Give a .csv, .tsv, .txt, .xlsx, .parquet, .jsonl or .npz file, or a folder of images."
        )
    if re.match(rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:!doctype|html|table|\?xml)", start):
        raise InputError(f"{path} holds a web page or XML. Open it, and save it as .csv or .xlsx.")
    # Many sites export plain text under the name .xls, since Excel opens it.
    form = shown or (named if named and suffix != ".xls" else "delimited")
    if sheet is not None and form != "workbook":
        raise InputError(f"{path} is not a workbook, so it has no sheets. Leave out --sheet.")
    return form
