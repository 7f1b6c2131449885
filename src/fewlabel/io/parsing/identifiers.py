"""Columns that only number or name the rows, and so must not be learned from.

Running numbers and codes are features all the same if they tell the class, as a machine's `cycle`
may, unless the column is only called `id`, `No.` or the like. So are numbers with the name of a
measure, such as `year`, `age` or `price`.
"""

import re

import numpy as np
import pandas as pd

from fewlabel.arrays import Floats

_ID_WORDS = {"id", "uid", "uuid", "guid", "index", "idx", "row", "#"}
# These also end the names of real counts and categories, so they need more rows as proof.
_WEAK_ID_WORDS = {"no", "nr", "num", "number", "key", "code", "ref"}
_COUNTER_WORDS = {"n", "i", "s", "sl", "sr", "serial", "line", "row", "item", "record", "sample"}
# A yearly table has one row for each year, and a price list one for each age.
_MEASURES = re.compile(
    r"(?:year|yr|age|month|week|day|hour|minute|second|time|price|cost|amount|quantity|qty|size"
    r"|length|width|height|depth|weight|distance|duration|dose|temperature|degree|level|floor"
    r"|score|percent|jahr|alter|année|âge|año|edad|年份?|年龄)s?"
)
CODE = r"[A-Za-z0-9_#:/.{}-]*\d[A-Za-z0-9_#:/.{}-]*"
_EMAIL = r"[^\s@]+@[^\s@]+\.[^\s@]+"


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _last_word(name: str) -> str:
    return "".join(_words(name)[-1:])


def is_id_name(name: str) -> bool:
    """Whether a column is called `id`, `ticket_id`, `RowIndex`, `Unnamed: 0` or the like."""
    word = _last_word(name)
    if word == "index":  # Not a heat index.
        return name.lower().startswith(("index", "row", "__index"))
    return word in _ID_WORDS or name.startswith(("Unnamed: 0", "__index_level"))


def says_nothing_else(name: str) -> bool:
    """Whether it is called an id, or no more than `No.`, `Sr no` or `line`. `cycle_no` is not."""
    return is_id_name(name) or set(_words(name)) <= _WEAK_ID_WORDS | _COUNTER_WORDS


def is_named_as_id(name: str, rows: int) -> bool:
    return is_id_name(name) or (rows >= 20 and _last_word(name) in _WEAK_ID_WORDS)


def numbers_the_rows(name: str, values: Floats) -> bool:
    """Whether these numbers, none of them missing, count the rows instead of measuring them."""
    rows = len(values)
    if (values != np.round(values)).any():
        return False
    distinct = len(pd.unique(values))
    if distinct < rows:
        return is_id_name(name) and distinct >= 0.9 * rows
    if any(map(_MEASURES.fullmatch, _words(name))):
        return is_id_name(name)
    span = values.max() - values.min() + 1
    counts_up = span == rows >= 4 and values.min() % 100 in (0, 1)
    # Measurements packed this closely would repeat.
    crowded = rows >= 100 and span <= 3 * rows
    return is_named_as_id(name, rows) or bool(counts_up or crowded)


def names_the_rows(name: str, text: pd.Series) -> bool:
    """Whether these texts, none of them empty, are codes or addresses with one for each row."""
    if text.nunique() < 0.9 * len(text):
        return False
    if is_named_as_id(name, len(text)) and text.str.count(" ").mean() < 2:
        return True
    coded = text.str.fullmatch(f"(?:{CODE}|{_EMAIL})") & ~text.str.contains("://", regex=False)
    return len(text) >= 4 and coded.mean() >= 0.9
