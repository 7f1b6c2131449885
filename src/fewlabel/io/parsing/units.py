"""Numbers with a meaning: `12 kg`, `¥1875`, `5 k`, `1:02:03`, `1h 30m`, `10-20`, `<0.5`.

Times, masses, lengths, temperatures, volumes, bytes and speeds are converted to the column's
commonest unit. `12:30` is hours and minutes, unless it stands among times such as `1:02:03` that
are all an hour or more.
"""

import re
from collections import Counter
from dataclasses import dataclass
from math import isnan, nan

import pandas as pd

from fewlabel.io.parsing.numbers import CURRENCY, NumberStyle, Typed, parse_number

CLOCK, STOPWATCH = "h:mm:ss", "m:ss"
"""Both count seconds. They differ in what `12:30` means."""
PERCENT = "%"


def _sizes(sizes: dict[str, float]) -> dict[str, float]:
    return {name: size for names, size in sizes.items() for name in names.split()}


_SECONDS = _sizes(
    {"ms": 1e-3, f"s sec second {CLOCK} {STOPWATCH}": 1, "m min minute": 60}
    | {"h hr hrs hour": 3600, "d day": 86_400, "w wk week": 604_800}
    | {"mo month": 2_629_746, "y yr yrs year": 31_556_952}
)
_DIMENSIONS = [
    _SECONDS,
    _sizes(
        {"mg": 1e-3, "g gram": 1, "kg kilo kilogram": 1e3}
        | {"oz ounce": 28.349523125, "lb lbs pound": 453.59237}
    ),
    _sizes(
        {"mm": 1e-3, "cm": 0.01, "m meter metre": 1, "km": 1e3}
        | {"in inch inche": 0.0254, "ft foot feet": 0.3048, "mi mile": 1609.344}
    ),
    _sizes({"ml": 1e-3, "cl": 0.01, "l": 1}),
    _sizes({"b byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}),
    _sizes({"km/h": 1, "mph": 1.609344}),
    _sizes({"°c": 1, "°f": 5 / 9}),
]
_FREEZING = {"°c": 0, "°f": 32}
_MULTIPLES = _sizes({"k K": 1e3, "M mn Mio million": 1e6, "B bn billion": 1e9})
_SAME_CURRENCY = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "円": "¥"}
_SAME_CURRENCY |= {"INR": "₹", "Rs": "₹", "Rs.": "₹", "元": "CNY"}

_LAST_WORD = re.compile(r"(.*\d) ?([A-Za-z]+)")
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<minus>-)?(?P<parts>\d+(?::[0-5]\d){1,2}(?:[.,]\d+)?)"
    r"(?: ?(?P<half>[ap])\.?m\.?)?(?:Z|[+-]\d\d:\d\d)?",
    re.IGNORECASE,
)
_PART = r"(\d+(?:\.\d+)?) ?([a-z]+)"
_PARTS = re.compile(rf"(?:{_PART},? ?){{2,4}}")
_ISO_DURATION = re.compile(r"P(\d+D)?(?:T((?:[\d.]+[HMS])+))?")
_BOUND = re.compile(r"(?:[<>]=?|[≤≥~]) ?(.+)|(.+)\+")
_RANGE = re.compile(r"(.+?)(?: ?[-\u2013] ?| to )([^0].*|0\..*)")
_FEET = re.compile(r"(\d)['\u2019\u2032] ?(\d\d?(?:\.\d+)?)? ?(?:[\"\u201d\u2033]|'')?")
_LONGEST = 60
_VOTES = 1000


@dataclass
class Measure(NumberStyle):
    """Converts each cell to the column's `unit`. A cell that cannot be is NaN.

    The unit "" says that the column has none, and None that its cells are yet to show one.
    """

    takes_ranges: bool = True
    takes_any_currency: bool = False
    unchecked: str = ""
    """A cell in a currency, if the column's own is not known."""

    def values(self, cells: list[str]) -> list[float]:
        if self.unit is None:
            self.unit = _usual_unit(cells)
        return list(map(self._value, cells))

    def _value(self, cell: str) -> float:
        typed = _quantity(cell, self.unit == STOPWATCH, self.takes_ranges)
        own, wanted = _unit_of(typed), self.unit or ""
        if own in ("", PERCENT) or (typed.sign and self.takes_any_currency and not typed.unit):
            return self.number(typed, cell)
        if typed.sign and not (wanted or typed.unit):  # A workbook stores `$12` as 12.
            self.unchecked = self.unchecked or cell
            return self.number(typed, cell)
        above_zero = self.number(typed, cell) - _FREEZING.get(own, 0)
        return above_zero * factor(own, wanted) + _FREEZING.get(wanted, 0)


def factor(unit: str, wanted: str) -> float:
    """How many of the `wanted` unit make one `unit`, or NaN."""
    unit, wanted = _singular(unit), _singular(wanted)
    if unit == wanted:
        return 1
    return next((d[unit] / d[wanted] for d in _DIMENSIONS if unit in d and wanted in d), nan)


def currencies(text: pd.Series) -> pd.Series:
    """Each cell's currency, or ""."""
    signs = text.str.normalize("NFKC").str.extract(f"({CURRENCY.pattern})", expand=False)
    return signs.fillna("").str.strip().replace(_SAME_CURRENCY)


def _singular(unit: str) -> str:
    return unit.removesuffix("s") if len(unit) > 3 and unit.isalpha() else unit


def _unit_of(typed: Typed) -> str:
    return typed.unit or _SAME_CURRENCY.get(typed.sign, typed.sign)


def _usual_unit(cells: list[str]) -> str:
    cells = cells[:: 1 + len(cells) // _VOTES]
    votes = Counter(filter(None, (_unit_of(_quantity(cell, False, True)) for cell in cells)))
    unit = max(votes, key=votes.__getitem__, default="")
    if unit == CLOCK:
        # A race's times leave out the hours until there is one: `59:30` and `1:02:03`.
        long = [cell for cell in cells if cell.count(":") == 2]
        is_mixed = long and any(cell.count(":") == 1 for cell in cells)
        return STOPWATCH if is_mixed and not any(re.match("0+:", cell) for cell in long) else CLOCK
    return unit


def _quantity(cell: str, minutes_first: bool, takes_ranges: bool) -> Typed:
    """A range counts as its middle, and `<5` as 5."""
    typed = _single(cell, minutes_first)
    if typed.is_number or not takes_ranges or len(cell) > _LONGEST:
        return typed
    if bound := _BOUND.fullmatch(cell):
        return _single(bound[1] or bound[2], minutes_first)
    if ends := _RANGE.fullmatch(cell):
        low, high = _single(ends[1], minutes_first), _single(ends[2], minutes_first)
        # Not a telephone number or a postcode, such as 555-9234.
        if low.by_point <= high.by_point <= max(5 * low.by_point, 100) or low.by_point == 0:
            middles = (low.by_point + high.by_point) / 2, (low.by_comma + high.by_comma) / 2
            return Typed(*middles, high.unit, low.sign or high.sign)
    return typed


def _single(cell: str, minutes_first: bool) -> Typed:
    typed = parse_number(cell)
    if len(cell) > _LONGEST or (typed.is_number and not typed.unit):
        return typed
    if not isnan(seconds := _seconds(cell, minutes_first)):
        return Typed(seconds, seconds, CLOCK)
    if feet := _FEET.fullmatch(cell):
        cell = f"{feet[1]} ft {feet[2] or 0} in"
    if _PARTS.fullmatch(cell):
        total = _sum_of_parts(cell, unit := re.findall(_PART, cell)[-1][1])
        return Typed(total, total, unit)
    if worded := _LAST_WORD.fullmatch(CURRENCY.sub("", cell)):
        sign = CURRENCY.search(cell)
        number, word = parse_number(f"{sign[0] if sign else ''}{worded[1]}"), worded[2]
        is_bytes = word == "B" and " B" in cell and not sign
        if not is_bytes and (times := _MULTIPLES.get("M" if sign and word == "m" else word)):
            return Typed(number.by_point * times, number.by_comma * times, "", number.sign)
        if number.is_number and any(_singular(word.lower()) in units for units in _DIMENSIONS):
            return number._replace(unit=word.lower())
    return typed


def _seconds(cell: str, minutes_first: bool) -> float:
    """Of a duration, or since midnight. NaN for any other cell."""
    if clock := _CLOCK.fullmatch(cell):
        parts = [float(part) for part in clock["parts"].replace(",", ".").split(":")]
        if len(parts) == 2:
            has_fraction = not clock["parts"].replace(":", "").isdecimal()
            parts = [0, *parts] if minutes_first or has_fraction else [*parts, 0]
        hours, minutes, seconds = parts
        if clock["half"]:
            hours = hours % 12 + 12 * (clock["half"] in "pP")
        seconds += 3600 * hours + 60 * minutes
        return 86_400 * int(clock["days"] or 0) + (-seconds if clock["minus"] else seconds)
    iso = _ISO_DURATION.fullmatch(cell)
    worded = ("".join(iso.groups("")) if iso else cell).lower()
    if worded and (iso or _PARTS.fullmatch(worded)):
        return _sum_of_parts(worded, "s")
    return nan


def _sum_of_parts(cell: str, wanted: str) -> float:
    """`7 lb 4 oz` or `1h 30m` in the `wanted` unit, or NaN."""
    return sum(float(count) * factor(unit, wanted) for count, unit in re.findall(_PART, cell))
