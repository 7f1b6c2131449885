"""Numbers as people type them: `1,234.5`, `1.234,5`, `1 234,5 €`, `(12)`, `8%`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from math import isnan, nan
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.arrays import Floats, Mask
from fewlabel.io.parsing.cells import as_text


def _number_pattern(point: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}]\d{{2,3}})*[{thousands}]\d{{3}}"
    return re.compile(rf"(?:(?:\d+|{grouped})(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][+-]?\d+)?")


_WITH_POINT = _number_pattern(".", ", '")
_WITH_COMMA = _number_pattern(",", ". '")
_BY_POINT, _BY_COMMA = str.maketrans("", "", ", '"), str.maketrans(",", ".", ". '")
_TYPOGRAPHY = str.maketrans(
    "\u2212\u2013\u2019\u066b", "--'.", "\0\u200b\u200e\u200f\u202a\u202c\ufeff"
)
CURRENCY = re.compile(
    r" ?(?:[A-Z]{0,2}[$¢£¥\u20a0-\u20c0]|Rs\.?|zł|Kč|元|円|USD|EUR|GBP|CHF|JPY|CNY|INR"
    r"|AUD|BRL|CAD|CZK|DKK|HKD|KRW|MXN|NOK|NZD|PLN|RUB|SEK|SGD|TRY|ZAR) ?"
)
_NEGATIVE = re.compile(r"\( ?(.*?) ?\)|(.*\d)-|- ?(.*)")
# `5 k` is not 5.
_UNIT = re.compile(r"(?<=\d) (?!(?:k|M|mn|bn|Mio|[mb]illion)$)((?:[^\W\d_]|°)[A-Za-z/23]{0,7})$")
# With no space before it, any other word may be part of a code: `12b`, `5th`.
_CLOSE_UNIT = re.compile(r"(?<=\d)(kg|mg|km|cm|mm|ml|lbs?|oz|ms|mph|km/h|kWh?|°[CF])$")
_UNCLEAR = r"[+-]?[1-9]\d{0,2}[.,]\d{3}"
_EMPTY = pa.array([""])
_USUAL_BLANKS = pa.array(["", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "?", "-"])
_VOTES = 20
_LONGEST_NUMBER = 60


class Typed(NamedTuple):
    """A cell's number if the decimal mark is a point, and if it is a comma."""

    by_point: float
    by_comma: float
    unit: str = ""
    sign: str = ""
    """A currency, or `%`."""

    @property
    def is_number(self) -> bool:
        return not (isnan(self.by_point) and isnan(self.by_comma))


@dataclass
class NumberStyle:
    """How a column writes its numbers. Reading fills in what is not yet known."""

    mark: str | None = None
    unit: str | None = None
    settle: Callable[[str], str] = lambda _: "."
    """Gives the decimal mark, when a cell such as `1,234` needs one."""

    def mark_for(self, unclear: str) -> str:
        self.mark = self.mark or self.settle(unclear)
        return self.mark

    def values(self, cells: list[str]) -> list[float]:
        """NaN for a cell with another unit than the first: grams are no kilograms."""
        typed = list(map(parse_number, cells))
        self.unit = self.unit or next((one.unit for one in typed if one.unit), None)
        return [
            self.number(one, cell) if one.unit in ("", self.unit) else nan
            for one, cell in zip(typed, cells, strict=True)
        ]

    def number(self, typed: Typed, cell: str) -> float:
        by_point, by_comma, *_ = typed
        if isnan(by_point) or isnan(by_comma) or by_point == by_comma:
            return by_comma if isnan(by_point) else by_point
        return by_point if self.mark_for(cell) == "." else by_comma


def plain_floats(text: pd.Series) -> Floats | None:
    """The column's values if each cell is empty or a number as programs write it, else None."""
    return _cast(pa.array(text.array), _EMPTY)


def bare_floats(text: pd.Series, mark: str) -> Floats | None:
    """Like `plain_floats`, with this decimal mark, and with `NA` and the like for blanks."""
    if mark == ",":
        if text.str.contains(".", regex=False).any():
            return None
        text = text.str.replace(",", ".")
    return _cast(pa.array(text), _USUAL_BLANKS)


def _cast(cells: pa.Array, blanks: pa.Array) -> Floats | None:
    try:
        if len(cells) and (first := cells[0].as_py()) and first not in blanks.to_pylist():
            float(first)  # This fails many times sooner than Arrow, in a column of words.
        for part in (cells[:20], cells):  # Failing in full is slow.
            values = pc.cast(pc.if_else(pc.is_in(part, blanks), None, part), pa.float64())
    except ValueError:
        return None
    return values.to_numpy(zero_copy_only=False)


def shown_marks(text: pd.Series) -> Iterator[str]:
    """The decimal mark of each cell that proves one. `1,234` proves none."""
    cells = pa.array(text)
    marked = cells.filter(pc.match_substring_regex(cells, r"[.,]\d"))
    if not len(marked):
        return
    for cell in marked.filter(pc.invert(pc.match_substring_regex(marked, f"^{_UNCLEAR}$"))):
        typed = parse_number(cell.as_py())
        if isnan(typed.by_point) != isnan(typed.by_comma):
            yield "," if isnan(typed.by_point) else "."


def decimal_mark(text: pd.Series) -> str | None:
    """The decimal mark of most of the first cells that prove one."""
    votes = Counter(islice(shown_marks(text), _VOTES))
    return max(votes, key=votes.__getitem__, default=None)


def read_numbers(text: pd.Series, style: NumberStyle | None = None) -> Floats:
    """Each cell's number, or NaN."""
    style = style or NumberStyle(settle=lambda _: decimal_mark(text) or ".")
    for mark in style.mark or ".,":
        if (values := bare_floats(text, mark)) is not None:
            if style.mark or not text.str.contains(mark, regex=False).any():
                return values
            unclear = text[text.str.fullmatch(_UNCLEAR)]
            if unclear.empty or style.mark_for(unclear.iloc[0]) == mark:
                return values
    codes, distinct = pd.factorize(text)
    return np.array(style.values(distinct.tolist()), float)[codes]


def are_numbers(cells: pd.Series) -> Mask:
    return ~np.isnan(read_numbers(as_text(cells)))


def parse_number(cell: str) -> Typed:
    if len(cell) > _LONGEST_NUMBER:
        return Typed(nan, nan)
    if not cell.isascii() or "\0" in cell:
        cell = unicodedata.normalize("NFKC", cell.translate(_TYPOGRAPHY))
    sign = currency[0].strip() if (currency := CURRENCY.search(cell)) else ""
    bare, divisor, unit = CURRENCY.sub("", cell).strip(), 1, ""
    if found := _UNIT.search(bare) or _CLOSE_UNIT.search(bare):
        bare, unit = bare[: found.start()], found[1].lower()
    if negative := _NEGATIVE.fullmatch(bare):
        bare, divisor = "".join(negative.groups("")), -1
    if bare.endswith("%"):
        bare, divisor, sign = bare[:-1].rstrip(), divisor * 100, "%"
    bare = bare.removeprefix("+")
    by_point = float(bare.translate(_BY_POINT)) if _WITH_POINT.fullmatch(bare) else nan
    by_comma = float(bare.translate(_BY_COMMA)) if _WITH_COMMA.fullmatch(bare) else nan
    typed = Typed(by_point / divisor, by_comma / divisor, unit, sign)
    return typed if typed.is_number else Typed(nan, nan)
