"""What each column of a table holds."""

import re
from collections import Counter
from collections.abc import Callable, Collection

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Floats, Ints, Mask
from fewlabel.dataset import relevance
from fewlabel.dataset.schema import Kind
from fewlabel.errors import warn
from fewlabel.io.images import IMAGE_SUFFIXES
from fewlabel.io.parsing.categories import listed
from fewlabel.io.parsing.cells import NO_VALUE, as_text, distinct, spelling_key
from fewlabel.io.parsing.dates import holds_dates_as_numbers, looks_like_date
from fewlabel.io.parsing.identifiers import (
    is_named_as_id,
    names_the_rows,
    numbers_the_rows,
    says_nothing_else,
)
from fewlabel.io.parsing.numbers import plain_floats, read_numbers
from fewlabel.io.parsing.patterns import are_patterns
from fewlabel.io.parsing.units import Measure, currencies
from fewlabel.io.parsing.values import CASE_SENSITIVE

_UNSPACED_LETTER = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_NO_VALUE, _DIGIT, _LIST_MARK = re.compile(NO_VALUE), re.compile(r"\d"), re.compile("[,;|]")
_ALLELES = re.compile(r"(?:([a-z])[/|]?\1[ /]?)+")
_SAMPLE_SIZE, _FIRST_CELLS = 1000, 50
MOST_BANDS = 12
"""So few ranges, such as a survey's `18-29` and `60+`, are categories."""
MOST_LISTED = 200
STRAY_CURRENCY = 0.02
"""Fewer cells in other currencies than this share are slips, from which nothing can be learned."""
REPEATED = 0.95
"""Names of shops nearly all repeat. Answers that people typed freely do not."""
PHRASE = 4
"""In words. Anything shorter may be a name."""


def infer_kinds(
    frame: pd.DataFrame,
    codes: Ints | None = None,
    keep: Collection[str] = (),
    tell: Callable[[str], None] = warn,
) -> dict[str, Kind]:
    """The kind of each feature column. Empty columns, and those that name the rows, have none.

    The rows' class `codes` settle what the cells leave open.
    """
    kinds: dict[str, Kind] = {}
    identifiers: dict[str, Kind] = {}
    for name, column in frame.rename(columns=str).items():
        if (kind := column_kind(column)) is None:
            continue
        if not is_identifier(column, kind):
            kinds[name] = kind if codes is None else _by_the_labels(column, kind, codes)
        elif name in keep or (codes is not None and orders_the_classes(column, codes)):
            # As categories, codes that never repeat would say nothing.
            kinds[name] = "number" if kind == "number" else "text"
            if name not in keep:
                tell(
                    f"Column {name!r} looks like an id, but tells the class, so it is learned "
                    "from. If the rows are merely sorted by class, leave it out with --ignore."
                )
        else:
            identifiers[name] = kind
    # With nothing else to learn from, what looked like a row's name must be the data.
    return kinds or identifiers


def orders_the_classes(column: pd.Series, codes: Ints) -> bool:
    """Whether a column that looks like an id is data after all, as a count of cycles is."""
    if says_nothing_else(str(column.name)):
        return False
    is_number = column_kind(column) == "number"
    values: Array = _numbers(column) if is_number else as_text(column).to_numpy(object)
    return relevance.tells_the_class(values, codes) and relevance.labels_are_spread(values, codes)


def _by_the_labels(column: pd.Series, kind: Kind, codes: Ints) -> Kind:
    if kind == "number":
        is_whole = _starts_with_fractions(column) is False
        return "category" if is_whole and relevance.are_names(_numbers(column), codes) else kind
    if kind not in ("category", "text", "pattern"):
        return kind
    text = as_text(column)
    if kind != "category":
        names, rows = text[text != ""], (text != "").to_numpy()
        if (
            _words(_sample(names).tolist()) >= PHRASE
            or names.duplicated(keep=False).mean() < REPEATED
        ):
            return kind
        return "category" if relevance.labels_cover(names.to_numpy(), codes[rows]) else kind
    places, values = distinct(text)
    keys, spellings = _spellings(values)
    if len(set(spellings)) == len(set(keys)):
        return kind
    by_row = np.array([spellings, keys], object)[:, places]
    return CASE_SENSITIVE if relevance.spelling_tells(by_row[0], by_row[1], codes) else kind


def _spellings(values: Collection[str]) -> tuple[list[str], list[str]]:
    """Each value in one spelling: without its letter case, and with it."""
    return list(map(spelling_key, values)), [spelling_key(value, True) for value in values]


def _numbers(column: pd.Series) -> Floats:
    if column.dtype.kind in "iuf":
        return column.to_numpy(float, na_value=np.nan)
    return read_numbers(as_text(column))


def _starts_with_fractions(column: pd.Series) -> bool | None:
    """None if its first cells are not all numbers as programs write them."""
    cells = column.iloc[:_FIRST_CELLS]
    values = _numbers(cells) if cells.dtype.kind in "iuf" else plain_floats(as_text(cells))
    return None if values is None else bool(np.nansum(np.modf(np.abs(values))[0]))


def column_kind(column: pd.Series) -> Kind | None:
    """What a column holds, or None if it is empty."""
    if column.array[:1].isna().all() and column.isna().all():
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
    # In a wide table, plain Python on the distinct values is far quicker than calls of pandas.
    if any(map(_NO_VALUE.fullmatch, counts := Counter(sample.tolist()))) or not counts:
        text = as_text(column)
        sample = _sample(text[~text.str.fullmatch(NO_VALUE)])
        if not (counts := Counter(sample.tolist())):
            return "category" if text.nunique() > 1 else None
    if any(map(_DIGIT.search, counts)) and (kind := _number_or_date(sample, declared)):
        return kind
    if are_image_paths(counts):
        return "image"
    may_be_amounts = not (declared or is_named_as_id(str(column.name), len(column)))
    if may_be_amounts and len(counts) > MOST_BANDS and are_patterns(sample, MOST_BANDS):
        return "pattern"
    if _are_lists(counts):
        return "list"
    if _is_free_text(counts):
        return "text"
    return CASE_SENSITIVE if _are_genotypes(counts) else "category"


def _number_or_date(sample: pd.Series, is_declared_category: bool) -> Kind | None:
    measure = Measure(takes_ranges=sample.nunique() > MOST_BANDS, takes_any_currency=True)
    if not is_declared_category and _mostly(sample, ~np.isnan(read_numbers(sample, measure))):
        shares = currencies(sample).replace("", None).value_counts(normalize=True)
        return "money" if shares.iloc[1:].sum() >= STRAY_CURRENCY else "number"
    return "date" if _mostly(sample, looks_like_date(sample)) else None


def are_image_paths(counts: Counter[str]) -> bool:
    """`counts` says how many cells have each text."""
    paths = (text for text in counts if text.lower().endswith(IMAGE_SUFFIXES) and "://" not in text)
    return sum(counts[path] for path in paths) >= max(1, 0.8 * (counts.total() - counts[""]))


def _sample(column: pd.Series) -> pd.Series:
    """Cells from all over the column. They are drawn, since a fixed step may follow a pattern."""
    if len(column) <= _SAMPLE_SIZE:
        return column
    return column.take(np.random.default_rng(0).choice(len(column), _SAMPLE_SIZE, replace=False))


def _mostly(text: pd.Series, fits: Mask) -> bool:
    """Whether the cells that do not fit are strays, and not the other values of a category."""
    return bool(fits.mean() >= 0.8 and text[fits].nunique() >= 3 * text[~fits].nunique())


def _are_lists(values: Collection[str]) -> bool:
    """Whether the values combine a few short ones in many ways, as `red; blue` does."""
    if _share_with(_LIST_MARK, values) < 0.5:
        return False
    parts = {part for value in values for part in listed(value)}
    return 0 < len(parts) <= min(MOST_LISTED, len(values) / 2) and _words(parts) < PHRASE


def _are_genotypes(values: Collection[str]) -> bool:
    """`AA`, `Aa` and `aa` are no word in three spellings."""
    keys, spellings = _spellings(values)
    return len(set(spellings)) > len(set(keys)) and all(map(_ALLELES.fullmatch, keys))


def _words(texts: Collection[str]) -> float:
    """In an average text. Chinese, Japanese and Thai words have no spaces, and some 2 letters."""
    counts = [len(text.split()) + len(_UNSPACED_LETTER.findall(text)) // 2 for text in texts]
    return sum(counts) / max(len(counts), 1)


def _share_with(pattern: re.Pattern[str], values: Collection[str]) -> float:
    return sum(1 for value in values if pattern.search(value)) / len(values)


def _is_free_text(counts: Counter[str]) -> bool:
    words, seldom_repeats = _words(counts), len(counts) > counts.total() / 2
    if words >= 2:
        return words >= PHRASE or seldom_repeats or len(counts) > 100
    return seldom_repeats and len(counts) > 20 and _share_with(_DIGIT, counts) < 0.5


def is_identifier(column: pd.Series, kind: Kind | None) -> bool:
    """Whether a column of this kind only numbers or names the rows."""
    if kind not in ("number", "category", "text") or column.dtype.kind == "m":
        return False
    name = str(column.name)
    # The first cells settle most columns: those with fractions, or with many repeats.
    if kind == "number" and _starts_with_fractions(column):
        return False
    cells = as_text(column.iloc[:_FIRST_CELLS]).tolist()
    first = [cell for cell in cells if cell or kind == "number"]
    if len(set(first)) < len(first) / 2:
        return False
    if kind != "number":
        text = as_text(column)
        return names_the_rows(name, text[text != ""])
    values = _numbers(column)
    values = values[np.isfinite(values)]
    return len(values) > len(column) / 2 and numbers_the_rows(name, values)
