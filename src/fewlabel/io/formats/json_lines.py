"""JSON Lines files, and JSON files that hold one list of records."""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd

from fewlabel.errors import InputError
from fewlabel.io.formats.text_file import TextFile, format_suffix
from fewlabel.io.limits import MAX_JSON_DEPTH, check_limit, check_shape
from fewlabel.io.table import Changes, Form, Stream, Table
from fewlabel.runtime.memory import require_memory

Record = dict[str, Any]

_PIECE_LENGTH = 2**22
_MEMORY_A_BYTE = 4  # At least: each value becomes a Python object.
# JSON can spell half of an emoji, which no encoding can hold.
_HALF_A_LETTER = re.compile("[\ud800-\udfff]")


def stream_json(file: TextFile) -> Stream:
    if _is_list(file):  # It is parsed in one go.
        return Stream.of(read_json(replace(file, is_streamed=False)))

    def blocks(notes: list[str]) -> Iterator[pd.DataFrame]:
        notes += file.notes()
        return (_cells(file.path, records) for records in _records(file))

    return Stream(blocks, Form(encoding=file.code_page), has_header=False)


def read_json(file: TextFile) -> Table:
    """Read a record for each item. `{"user": {"age": 3}}` gives the column `user.age`."""
    path, is_list = file.path, _is_list(file)
    cure = "Save it as CSV or Parquet, which need far less."
    require_memory(_MEMORY_A_BYTE * file.size, f"Reading {path}", cure)
    if not is_list:  # Counting is far quicker than parsing.
        check_shape(path, sum(f"\n{piece}".count("\n{") for piece in file.pieces(_PIECE_LENGTH)), 1)
    records: dict[int, Record] = {}
    for block in _records(file):
        records |= block
        check_shape(path, len(records), max(map(len, block.values())))

    def save_copy(stem: Path, changes: Changes) -> Path:
        changed = dict(records)
        for name, values in changes.items():
            for number, value in values.items():
                changed[number] = _with_value(changed[number], name, value)
        lines = [json.dumps(record, ensure_ascii=False) for record in changed.values()]
        text = "[\n" + ",\n".join(lines) + "\n]\n" if is_list else "\n".join([*lines, ""])
        text = _HALF_A_LETTER.sub(lambda half: f"\\u{ord(half[0]):x}", text)
        suffix = format_suffix(path)
        return file.write(stem.with_suffix(suffix if "json" in suffix else ".jsonl"), [text], text)

    cells = _cells(path, records)
    _check_not_wrapped(path, records)
    if cells.empty:
        raise _empty(path)
    return Table(path, cells, save_copy, file.notes(), Form(encoding=file.code_page))


def _check_not_wrapped(path: Path, records: dict[int, Record]) -> None:
    if len(records) == 1 and not _is_flat(*records.values()):
        raise InputError(
            f"{path} holds the whole table in one object. Give one object for each item, "
            'in a list or each on its own line; in pandas, use orient="records".'
        )


def _is_list(file: TextFile) -> bool:
    with closing(file.pieces(1000)) as pieces:
        return next(pieces, "").lstrip().startswith("[")


def _empty(path: Path) -> InputError:
    return InputError(f"{path} is empty. Give a JSON object on each line.")


def _records(file: TextFile) -> Iterator[dict[int, Record]]:
    """Blocks of records by their numbers: their lines, or their places in the list."""
    is_empty = True
    for values in filter(None, _values(file)):
        for number, value in values.items():
            if not isinstance(value, dict):
                raise InputError(
                    f'{file.path}, record {number}, should be an object like {{"text": "hi"}}.'
                )
        is_empty = False
        yield values
    if is_empty:
        raise _empty(file.path)


def _values(file: TextFile) -> Iterator[dict[int, Any]]:
    if _is_list(file):
        yield dict(enumerate(_parse(file.path, "".join(file.pieces(_PIECE_LENGTH)), 1), 1))
        return
    first = 1
    for piece in file.pieces(_PIECE_LENGTH):
        lines = piece.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        filled = ((number, line) for number, line in enumerate(lines, first) if line.strip())
        yield {number: _parse(file.path, line, number) for number, line in filled}
        first += len(lines) - 1


def _cells(path: Path, records: dict[int, Record]) -> pd.DataFrame:
    rows = [r if _is_flat(r) else dict(_flatten(path, r)) for r in records.values()]
    names = list(dict.fromkeys(chain.from_iterable(rows)))
    check_shape(path, len(rows), len(names))
    columns = {name: _column([row.get(name) for row in rows]) for name in names}
    cells = pd.DataFrame(columns, pd.RangeIndex(len(rows)), copy=False)
    cells.columns = pd.Index([_HALF_A_LETTER.sub("\ufffd", name) for name in names], dtype="str")
    return cells.set_axis(list(records))


def _is_flat(record: Record) -> bool:
    return {dict, list}.isdisjoint(map(type, record.values()))


def _column(values: list[Any]) -> pd.Series:
    column = pd.Series(values, dtype=object)
    kind = pd.api.types.infer_dtype(column)
    if kind == "floating":  # Not whole numbers: large ids beside nulls would be rounded.
        return column.astype(float)
    if kind in ("integer", "boolean", "mixed-integer-float"):
        return column
    tidy = [_HALF_A_LETTER.sub("\ufffd", v) if isinstance(v, str) else v for v in values]
    return pd.Series(tidy, dtype="str" if kind == "string" else object)


def _parse(path: Path, text: str, first_line: int) -> Any:
    try:
        return json.loads(text)
    except RecursionError:
        raise InputError(f"{path}, line {first_line}, is nested too deeply. Flatten it.") from None
    except ValueError as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        raise InputError(
            f"{path}, line {line}, is not valid JSON ({getattr(error, 'msg', error)}). "
            "Give one whole JSON object on each line."
        ) from None


def _flatten(path: Path, value: Any, name: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    check_limit(path, depth, MAX_JSON_DEPTH, "levels of nesting")
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        # A list of numbers is a vector. Any other list, such as of tags, is a text.
        first = next((v for v in inner if v is not None), None) if isinstance(inner, list) else None
        is_vector = isinstance(first, int | float)
        if isinstance(inner, dict) or is_vector:
            yield from _flatten(path, inner, f"{name}{key}.", depth + 1)
        elif isinstance(inner, list):
            _check_depth(path, inner, depth + 1)
            yield f"{name}{key}", ", ".join(map(str, inner))
        else:
            yield f"{name}{key}", inner


def _check_depth(path: Path, value: Record | list[Any], depth: int) -> None:
    check_limit(path, depth, MAX_JSON_DEPTH, "levels of nesting")
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, dict | list):
            _check_depth(path, inner, depth + 1)


def _with_value(record: Record, name: str, value: object) -> Record:
    outer, _, inner = name.partition(".")
    if inner and name not in record and isinstance(record.get(outer), dict):
        return {**record, outer: _with_value(record[outer], inner, value)}
    return {**record, name: value}
