"""Cells of any type as text, and which spellings mean the same thing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime, time
from decimal import Decimal
from itertools import batched
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.arrays import Floats, Ints

STR = pd.StringDtype("pyarrow", np.nan)
"""pandas' `str`, held by Arrow whatever the caller's options say."""
NO_VALUE = (
    r"(?i:|\?|[$€£]? *-+ *€?|\.|—|n/?a|n\.a\.|<na>|nan|nat|null|none|\\N"
    r"|[+-]?inf(?:inity)?|#.+[!?A]|#NV)"
)
"""Among numbers and dates these mean "no value". Among categories, `NA` and `None` are values."""

_TYPOGRAPHY = str.maketrans("\u2212\u2019", "-'", "\0\u200b\ufeff")
_FULL_STOP = re.compile(r"(?<=[a-z]{2})\.$")
# Three zeros are left alone: 1.000 and 1,000 may be a thousand.
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))[.,](?:00?|0{4,})")
_EXPONENT_FORM = re.compile(r"-?\d\.\d+e\+0\d")
_CELLS_AT_ONCE = 2**16
_FRACTIONS = (float, np.floating, Decimal, bool)


def cell_text(value: object) -> str:
    """One cell as a person would type it: a spreadsheet's 3.0 is `3`."""
    if isinstance(value, float | np.floating):
        return str(int(value)) if float(value).is_integer() else str(value)
    if isinstance(value, datetime) and value.time() == time.min and value.tzinfo is None:
        return value.date().isoformat()
    if isinstance(value, list | tuple | np.ndarray):
        return ", ".join(map(cell_text, value))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value)


def as_text(column: pd.Series) -> pd.Series:
    """Any column as trimmed text, with "" where a cell is missing."""
    return pd.Series(_trimmed(_in_arrow(column)), column.index, name=column.name, copy=False)


def _in_arrow(column: pd.Series) -> pa.Array:
    """Arrow's own calls are far quicker to start, which counts in a table of many columns."""
    if isinstance(column.dtype, pd.StringDtype):
        return pa.array(column.array, pa.large_string())
    if column.dtype == float and _are_whole(column.dropna().to_numpy()):
        column = column.astype("Int64")  # Many times faster than a cell at a time.
    if column.dtype.kind in "iu":
        return pa.array(column.array).cast(pa.large_string())
    return pa.array(column.astype(object).map(cell_text, na_action="ignore").astype(STR))


def _trimmed(text: pa.Array) -> pd.api.extensions.ExtensionArray:
    return pd.array(pc.utf8_trim_whitespace(text.fill_null("") if text.null_count else text), STR)


def map_columns(table: pd.DataFrame, function: Callable[[pd.Series], Any]) -> dict[Any, Any]:
    """For each column, the array that `function` makes of its text, cell by cell.

    Short columns are given to it end to end, since a call takes longer than their cells do.
    """
    rows, mapped = len(table), dict[Any, Any]()
    for batch in batched(table.items(), 1 + _CELLS_AT_ONCE // max(rows, 1), strict=False):
        cells = pa.chunked_array([_in_arrow(column) for _, column in batch], pa.large_string())
        result = function(pd.Series(_trimmed(cells.combine_chunks())))
        mapped |= {name: result[at * rows : (at + 1) * rows] for at, (name, _) in enumerate(batch)}
    return mapped


def distinct(text: pd.Series) -> tuple[Ints, list[str]]:
    """Each cell's place among the distinct values, or -1 if it is missing; and those values."""
    coded = (
        pa.chunked_array([_in_arrow(text)], pa.large_string()).combine_chunks().dictionary_encode()
    )
    places = coded.indices.fill_null(-1) if coded.null_count else coded.indices
    return places.to_numpy(), coded.dictionary.to_pylist()


def as_texts(rows: pd.DataFrame) -> pd.DataFrame:
    """A few rows as text, in one call however wide they are."""
    flat = as_text(pd.Series(rows.to_numpy(object).ravel(), dtype=object)).to_numpy(object)
    return pd.DataFrame(flat.reshape(rows.shape), rows.index, rows.columns, dtype=object)


def _are_whole(values: Floats) -> bool:
    return bool(((values == np.round(values)) & (np.abs(values) < 2**53)).all())


def stored_numbers(column: pd.Series) -> tuple[Floats, pd.Series | None]:
    """The cells that are stored as numbers, with NaN for the others; and any others as text.

    As text, the number 1.234 could pass for a thousand.
    """
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    if column.dtype.kind in "biuf":
        return column.to_numpy(float, na_value=np.nan), None
    values = np.full(len(column), np.nan)
    if not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object)
        stored = np.array([isinstance(cell, _FRACTIONS) for cell in column.tolist()], bool)
        values[stored] = column[stored].to_numpy(float)
        column = column.mask(stored)
    return values, as_text(column)


def typed_text(column: pd.Series) -> pd.Series:
    """The cells that are not stored as numbers or dates, as text."""
    text = stored_numbers(column)[1] if column.dtype.kind == "O" else None
    return pd.Series([], dtype=STR) if text is None else text


def map_distinct(text: pd.Series, function: Callable[[str], str | None]) -> pd.Series:
    """`text.map(function)`, calling the function once for each distinct value."""
    codes, values = distinct(text)
    mapped = pd.array(list(map(function, values)), dtype=STR)
    return pd.Series(mapped.take(codes), index=text.index, name=text.name)


def plain_number(text: str) -> str:
    """`1.0` as `1`. Anything else, `007` and `1.10` included, stays as it is."""
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    return cell_text(float(text)) if _EXPONENT_FORM.fullmatch(text) else text


def spelling_key(text: str, keeps_case: bool = False) -> str:
    """What the spellings of one class or category share. A single letter keeps its case."""
    key = " ".join(unicodedata.normalize("NFKC", text.translate(_TYPOGRAPHY)).split())
    if len(key) > 1 and not keeps_case:
        key = unicodedata.normalize("NFKC", key.casefold())
    return plain_number(_FULL_STOP.sub("", key))


def name_key(name: object) -> str:
    """What the spellings of one column's name share: `Ticket ID` and `ticket_id`."""
    return re.sub(r"[\s_]", "", spelling_key(str(name)).casefold())


def unique_names(typed: Iterable[str]) -> list[str]:
    """Columns' names with single spaces, `Unnamed: 3` for none, and `x (2)` for a second `x`."""
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for position, cell in enumerate(typed):
        name = first = " ".join(cell.split()) or f"Unnamed: {position}"
        while name in names:
            seen[first] += 1
            name = f"{first} ({seen[first] + 1})"
        names[name] = None
    return list(names)
