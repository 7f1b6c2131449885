"""What each column of a table holds, and the table in the one form that encoders take."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

from fewlabel.arrays import Mask
from fewlabel.dataset.schema import Kind
from fewlabel.errors import InputError, unknown_name, warn
from fewlabel.io.images import IMAGE_SUFFIXES
from fewlabel.io.parsing.cells import NO_VALUE, as_text, name_key
from fewlabel.io.parsing.dates import holds_dates_as_numbers, looks_like_date
from fewlabel.io.parsing.identifiers import names_the_rows, numbers_the_rows
from fewlabel.io.parsing.locale import Locale, LocaleEvidence
from fewlabel.io.parsing.numbers import plain_floats, read_numbers
from fewlabel.io.parsing.units import Measure
from fewlabel.io.parsing.values import ValueReader
from fewlabel.io.table import HEAD_ROWS, Form

_UNSPACED_LETTER = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
_SAMPLE_SIZE = 1000
MOST_BANDS = 12
"""So few ranges, such as a survey's `18-29` and `60+`, are categories."""
_FIRST_OF_VECTOR = re.compile(r"(|.*\D)0")


def named(columns: Iterable[str], names: Collection[str]) -> list[str]:
    """The columns that go by one of these names."""
    keys = {name_key(name) for name in names}
    return [column for column in columns if name_key(column) in keys]


def find_column(name: object, columns: Iterable[object]) -> str:
    """The column called `name`, give or take letter case, spaces and underscores."""
    return find_columns([str(name)], columns)[0]


def find_columns(names: Collection[str], columns: Iterable[object]) -> list[str]:
    """`find_column` for each name. No column serves two of them."""
    columns = [str(column) for column in columns]
    counts, wanted = Counter(columns), set(names)
    loose = defaultdict(list)
    for column in columns if wanted - set(counts) else ():
        if column not in wanted:
            loose[name_key(column)].append(column)
    found = []
    for name in names:
        matches = [name] * counts[name] or loose.pop(name_key(name), [])
        if not matches:
            raise unknown_name("column", name, columns)
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are called {name!r}. Give each its own name.")
        found.append(matches[0])
    return found


def vector_widths(columns: Iterable[object]) -> dict[str, int]:
    """The length of each run of columns such as `v.0`, `v.1`, by what comes before the number."""
    names = set(map(str, columns))
    firsts = (first[1] for name in names if (first := _FIRST_OF_VECTOR.fullmatch(name)))
    return {stem: next(n for n in count() if f"{stem}{n}" not in names) for stem in sorted(firsts)}


def check_vector_widths(
    columns: Iterable[object], kinds: Collection[str], learned: Locale | None
) -> None:
    """The first 8 numbers of a longer vector are no vector of 8."""
    needed = {stem: width for stem, width in vector_widths(kinds).items() if width > 1}
    if not (learned and needed):
        return
    for stem, width in vector_widths(columns).items():
        if stem in needed and not needed[stem] <= width <= learned.widths.get(stem, width):
            raise InputError(
                f"The model takes vectors of {needed[stem]} numbers, from column '{stem}0' on, but "
                f"these have {width}. Make them as those that it learned from were made."
            )


def infer_kinds(frame: pd.DataFrame) -> dict[str, Kind]:
    """The kind of each feature column. Empty columns, and those that name the rows, have none."""
    kinds: dict[str, Kind] = {}
    identifiers = set()
    for name, column in frame.rename(columns=str).items():
        if (kind := column_kind(column)) is not None:
            kinds[name] = kind
            if is_identifier(column, kind):
                identifiers.add(name)
    # With nothing else to learn from, what looked like a row's name must be the data.
    return {name: kind for name, kind in kinds.items() if name not in identifiers} or kinds


def column_kind(column: pd.Series) -> Kind | None:
    """What a column holds, or None if it is empty."""
    if column.head(1).isna().all() and column.isna().all():
        return None
    if holds_dates_as_numbers(column):
        return "date"
    if column.dtype.kind in "iufm":
        return "number"
    if column.dtype.kind == "M":
        return "date"
    sample = as_text(_sample(column))
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if not declared and (plain := plain_floats(sample)) is not None and np.isfinite(plain).any():
        return "number"
    text = as_text(column)
    sample = _sample(text[~text.str.fullmatch(NO_VALUE)])
    if sample.empty:
        return "category" if text.nunique() > 1 else None
    measure = Measure(takes_ranges=sample.nunique() > MOST_BANDS, takes_any_currency=True)
    if not declared and _mostly(sample, ~np.isnan(read_numbers(sample, measure))):
        return "number"
    if _mostly(sample, looks_like_date(sample)):
        return "date"
    is_path = sample.str.lower().str.endswith(IMAGE_SUFFIXES) & ~sample.str.contains("://")
    if is_path.mean() >= 0.8:
        return "image"
    return "text" if _is_free_text(sample) else "category"


def _sample(column: pd.Series) -> pd.Series:
    """Cells from all over the column. They are drawn, since a fixed step may follow a pattern."""
    if len(column) <= _SAMPLE_SIZE:
        return column
    return column.take(np.random.default_rng(0).choice(len(column), _SAMPLE_SIZE, replace=False))


def _mostly(text: pd.Series, fits: Mask) -> bool:
    """Whether the cells that do not fit are strays, and not the other values of a category."""
    return bool(fits.mean() >= 0.8 and text[fits].nunique() >= 3 * text[~fits].nunique())


def _is_free_text(text: pd.Series) -> bool:
    distinct = text.drop_duplicates()
    # Chinese, Japanese and Thai put no spaces between words, which have about two letters.
    words = (distinct.str.count(r"\S+") + distinct.str.count(_UNSPACED_LETTER) // 2).mean()
    seldom_repeats = len(distinct) > len(text) / 2
    if words >= 2:
        return bool(words >= 4 or seldom_repeats or len(distinct) > 100)
    return seldom_repeats and len(distinct) > 20 and distinct.str.contains(r"\d").mean() < 0.5


def is_identifier(column: pd.Series, kind: Kind | None) -> bool:
    """Whether a column of this kind only numbers or names the rows."""
    if kind not in ("number", "category", "text") or column.dtype.kind == "m":
        return False
    name = str(column.name)
    if kind != "number":
        text = as_text(column)
        return names_the_rows(name, text[text != ""])
    # The first cells settle most columns: those with fractions or many repeats.
    first = as_text(column.head(50)).tolist()
    if len(set(first)) < len(first) / 2 or any(re.search(r"\.\d*[1-9]", cell) for cell in first):
        return False
    typed = column.dtype.kind in "iuf"
    values = column.to_numpy(float, na_value=np.nan) if typed else read_numbers(as_text(column))
    values = values[np.isfinite(values)]
    return len(values) > len(column) / 2 and numbers_the_rows(name, values)


def conform(
    frame: pd.DataFrame,
    kinds: Mapping[str, Kind],
    learned: Locale | None = None,
    *,
    tell: Callable[[str], None] = warn,
) -> pd.DataFrame:
    """Just the columns in `kinds`, in that order, each in the one form of its kind.

    Where the table does not settle a cell such as `1.234`, the locale that was `learned` from
    an earlier one does. `tell` hears of each column with stray cells that were taken as blank.
    """
    return _read(frame, kinds, Form(), learned, tell)[0]


def conform_and_learn(
    frame: pd.DataFrame,
    kinds: Mapping[str, Kind],
    form: Form | None = None,
    *,
    tell: Callable[[str], None] = warn,
) -> tuple[pd.DataFrame, Locale]:
    """`conform`, and the locale that the table shows."""
    items, reader = _read(frame, kinds, form or Form(), None, tell)
    return items, replace(reader.locale(items), widths=vector_widths(frame.columns))


def _read(
    frame: pd.DataFrame,
    kinds: Mapping[str, Kind],
    form: Form,
    learned: Locale | None,
    tell: Callable[[str], None],
) -> tuple[pd.DataFrame, ValueReader]:
    check_vector_widths(frame.columns, kinds, learned)
    renames = dict(zip(find_columns(kinds, frame.columns), kinds, strict=True))
    cells = frame.rename(columns=lambda column: renames.get(str(column), str(column)))
    evidence = LocaleEvidence(cells.head(HEAD_ROWS), lambda: [cells], kinds, form, learned)
    reader = ValueReader(evidence)
    items = reader.read(cells)
    for note in reader.notes():
        tell(note)
    return items, reader
