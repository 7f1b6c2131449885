"""Dates as people type them: `2024-01-31`, `31/01/2024`, `1/31/24 9:05 PM`, `31 Jan 2024`."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Mask
from fewlabel.errors import InputError
from fewlabel.io.parsing.cells import as_text

DATE_TYPE = "datetime64[us]"

# How the months begin in English, German, French, Spanish, Portuguese, Italian and Dutch.
_MONTHS = {
    "Jan": "jan|jän|ene|gen",
    "Feb": "feb|fév|fev",
    "Mar": "mar|mär|mrz|mrt|maa",
    "Apr": "apr|avr|abr",
    "May": "may|mai|mag|mei",
    "Jun": "jun|juin|giu",
    "Jul": "jul|juil|lug",
    "Aug": "aug|aoû|ago",
    "Sep": "sep|set",
    "Oct": "oct|okt|out|ott",
    "Nov": "nov",
    "Dec": "dec|dez|déc|dic",
}
_REST_OF_MONTH = r"[a-zç]{0,6}\.?"
_MONTH = rf"(?i:(?:{'|'.join(_MONTHS.values())}){_REST_OF_MONTH})"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_SPELLINGS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?/\d\d?/\d\d|\d\d[-.]\d\d[-.]\d\d",  # Not 1.2.10, which is a version.
    rf"{_DAY}[ /-]{_MONTH},?[ /-](?:\d{{4}}|\d\d)",
    rf"{_MONTH} {_DAY},? \d{{4}}",
    r"(?:19|20)\d\d-(?:0[1-9]|1[0-2])",
)
_TIME = r"(?:T|,? )\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AaPp][Mm])? ?(?:Z|UTC|GMT|[+-]\d\d:?\d*)?"
_DATE = rf"(?:{'|'.join(_SPELLINGS)})(?:{_TIME})?"
_WEEKDAY = r"^(?i:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?|[a-z]+,) "
_YEAR_AFTER_TIME = r"^([A-Za-z]{3}) +(\d\d?) (\d\d:.*) (\d{4})$"  # As C's ctime writes it.
_LONGEST_DATE = 60
_YEAR_LAST = r"^(\d\d?)[-/.](\d\d?)[-/.](\d+)"
_SHORT_YEAR_FIRST = r"^(\d\d)[-/.](\d\d?)[-/.](\d\d?)\b"
_DATE_NAME = re.compile(
    r"(?i:(?:^|[\s_])(?:date|day|datum|fecha|created|updated|timestamp)(?:[\s_](?:at|on))?$)"
    r"|(?i:^date[\s_]of)|[a-z]Date$|日期$"
)
# A spreadsheet's date cell that has lost its format shows a count of days: 1927 to 2091.
_DAY_COUNT = r"[1-6]\d{4}(?:[.,]\d+)?"
_SPREADSHEET_DAY_ZERO = np.datetime64("1899-12-30", "us")
_JOINED = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d"  # 20240131
_MILLISECONDS = r"\d{12,13}"  # Since 1970, as pandas writes dates in JSON.


def looks_like_date(text: pd.Series) -> Mask:
    """Which cells have the shape of a date."""
    if not text.str.contains(r"\d\D+\d|\d{4}").any():  # Tidying takes ten times as long.
        return np.zeros(len(text), bool)
    return (_tidy_dates(text) != "").to_numpy(bool)


def holds_dates_as_numbers(column: pd.Series) -> bool:
    """Whether a column is named like a date, and holds numbers that stand for dates."""
    if not _DATE_NAME.search(str(column.name)):
        return False
    text = as_text(column)
    fits = text.str.fullmatch(f"(?:{_DAY_COUNT}|{_JOINED})")
    return bool(fits.any() and (fits | (text == "")).all())


def shows_day_first(text: pd.Series) -> bool | None:
    """Whether the day comes before the month, in the first date that proves an order."""
    first, second = _leading_numbers(_tidy_dates(text.drop_duplicates()))
    proofs = first[(first > 12) != (second > 12)]
    return bool(proofs.iloc[0] > 12) if len(proofs) else None


def read_dates(text: pd.Series, is_day_first: Callable[[str], bool], is_ymd: bool) -> Array:
    """Each cell's date and time, or NaT. A time with a zone becomes UTC.

    `is_day_first` gives the column's order, when a cell such as `01/02/2024` needs one. With
    `is_ymd`, `18/6/11` begins with its year.
    """
    codes, distinct = pd.factorize(text)
    cells = pd.Series(distinct, name=text.name)
    tidy = _tidy_dates(cells)
    if is_ymd:
        tidy = _with_century(tidy.str.replace(_SHORT_YEAR_FIRST, r"\1-\2-\3", regex=True))
    year_first = _year_first(tidy, is_day_first)
    dates = _parse(year_first, "ISO8601")
    # Only month names and AM or PM need the slow parser.
    worded = np.isnat(dates) & year_first.str.contains("[A-Za-z]{2}").to_numpy(bool)
    if worded.any():
        dates[worded] = _parse(_in_english(year_first[worded]), "mixed")
    serial = cells.str.fullmatch(_DAY_COUNT).to_numpy(bool)
    days = cells[serial].str.replace(",", ".").to_numpy(float)
    dates[serial] = _SPREADSHEET_DAY_ZERO + np.round(days * 86_400).astype("timedelta64[s]")
    if (joined := cells.str.fullmatch(_JOINED).to_numpy(bool)).any():
        dates[joined] = _parse(cells[joined], "%Y%m%d")
    stamp = cells.str.fullmatch(_MILLISECONDS).to_numpy(bool)
    dates[stamp] = cells[stamp].to_numpy(np.int64).astype("datetime64[ms]")
    return dates[codes]


def _tidy_dates(text: pd.Series) -> pd.Series:
    """The cells that have the shape of a date, in fewer spellings, and "" for the others."""
    text = text.str.replace(rf"^({_MONTH})[ -](\d{{4}})$", r"1 \1 \2", regex=True)
    text = text.str.replace(r"^(0[1-9]|1[0-2])/((?:19|20)\d\d)$", r"\2-\1", regex=True)
    text = _without_quarters(text) if text.str.contains(r"Q[1-4]").any() else text
    if (is_week := text.str.fullmatch(r"\d{4}-?W\d\d")).any():
        text = text.mask(is_week, _mondays(text[is_week]))
    text = text.where((text.str.len() <= _LONGEST_DATE) & text.str.contains(r"\d\D+\d"), "")
    if (text == "").all():
        return text
    text = text.str.replace("[\xa0\u2009\u202f]", " ", regex=True)
    text = text.str.replace(_WEEKDAY, "", regex=True)
    text = text.str.replace(_YEAR_AFTER_TIME, r"\1 \2 \4 \3", regex=True)
    text = text.str.replace(r"^(\d{4})[年년] ?(\d+)[月월] ?(\d+)[日일]", r"\1-\2-\3", regex=True)
    text = text.str.replace(r"^(\d+)\. (\d+)\. (\d+)\.?", r"\1.\2.\3", regex=True)
    text = text.str.replace(r", (\d\d?:)", r" \1", regex=True)
    return text.where(text.str.fullmatch(_DATE), "")


def _without_quarters(text: pd.Series) -> pd.Series:
    """`Q2 2024` and `2024-Q2` as their first month."""
    text = text.str.replace(r"^(Q[1-4])[ /-](\d{4})$", r"\2\1", regex=True)
    for quarter, month in enumerate(("01", "04", "07", "10"), 1):
        text = text.str.replace(rf"^(\d{{4}})[ -]?Q{quarter}$", rf"\1-{month}", regex=True)
    return text


def _mondays(weeks: pd.Series) -> pd.Series:
    """Of ISO weeks such as `2024-W05`."""
    days = pd.to_datetime(weeks.str.replace("-", "") + "1", format="%GW%V%u", errors="coerce")
    return days.dt.strftime("%Y-%m-%d").fillna("")


def _in_english(text: pd.Series) -> pd.Series:
    for month, beginnings in _MONTHS.items():
        text = text.str.replace(rf"(?i)\b(?:{beginnings}){_REST_OF_MONTH}", month, regex=True)
    return text.str.replace(r"(\d)\. ", r"\1 ", regex=True)


def _parse(text: pd.Series, form: str) -> Array:
    dates = pd.to_datetime(text, format=form, errors="coerce", utc=True)
    return dates.dt.tz_localize(None).to_numpy(DATE_TYPE, copy=True)


def _leading_numbers(dates: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The two numbers before the year, of the dates that end with it."""
    year_last = dates[dates.str.contains(r"^\d\d?[-/.]\d")]
    first, second = (
        year_last.str.replace(_YEAR_LAST + ".*", part, regex=True).astype(int)
        for part in (r"\1", r"\2")
    )
    return first, second


def _year_first(dates: pd.Series, is_day_first: Callable[[str], bool]) -> pd.Series:
    first, second = _leading_numbers(dates)
    if first.empty:
        return dates
    unequal = dates[first.index[first != second]]
    day_first = unequal.empty or is_day_first(unequal.iloc[0])
    day, month = (first, second) if day_first else (second, first)
    if len(swapped := dates[day.index[(month > 12) & (day <= 12)]]):
        raise InputError(
            f"Column {dates.name!r} has dates with the {'day' if day_first else 'month'} first, "
            f"but also {swapped.iloc[0]!r}. Write its dates year first, as in 2024-01-31."
        )
    order = r"\3-\2-\1" if day_first else r"\3-\1-\2"
    return _with_century(dates.str.replace(_YEAR_LAST, order, regex=True))


def _with_century(dates: pd.Series) -> pd.Series:
    dates = dates.str.replace(r"^([0-4]\d-\d)", r"20\1", regex=True)
    return dates.str.replace(r"^([5-9]\d-\d)", r"19\1", regex=True)
