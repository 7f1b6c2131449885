"""Leaks in whole cells: a column that is filled in with the label, or that repeats it."""

from collections import Counter

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Mask
from fewlabel.dataset.leaks.evidence import GLANCE, Evidence
from fewlabel.dataset.relevance import tells_the_class
from fewlabel.io.parsing.cells import as_text, spelling_key
from fewlabel.io.parsing.dates import looks_like_date
from fewlabel.io.parsing.numbers import read_numbers
from fewlabel.labels import BLANK_CELLS, UNLABELED_WORDS, USUAL_MARKS

_NOT_YET = {*BLANK_CELLS, *USUAL_MARKS, *UNLABELED_WORDS, "pending", "tbd", "todo", "unchecked"}
_FEW_VALUES = 5
_SELDOM = 0.1
"""Twice the largest share of the unlabelled rows that a leak may have, since it is of a sample."""


def has_scarce_values(cells: pd.Series, labeled: int) -> bool:
    """Whether the first so many `cells`, those of labelled rows, hold what the others seldom do.

    If not, `Evidence` can find nothing in any value or part of one to be the labelled rows' own.
    """
    codes = _factorize(cells)[0]
    strays = np.bincount(codes[labeled:], minlength=len(codes))[codes[:labeled]]
    seldom = strays <= _SELDOM * (len(codes) - labeled)
    return bool((strays <= labeled / 4).sum() > 1 or seldom.mean() > 0.5)


def placeholder(column: pd.Series, evidence: Evidence) -> str | None:
    """The fault, if the unlabelled rows hold one stand-in where the labelled ones hold more."""
    cells = column.iloc[evidence.unlabeled[:GLANCE]]
    if np.sort(np.bincount(_factorize(cells)[0]))[-_FEW_VALUES:].sum() < 0.9 * len(cells):
        return None
    glance, given = _keys(cells), _keys(column.iloc[evidence.labeled])
    usual = Counter(glance).most_common(1)[0][0]
    # A blank is a stand-in too, unless labelling leaves one where `to do` stood.
    stand_ins = {usual} if (given == "").mean() > 0.5 else {usual, ""}
    has = _not_in(given, stand_ins)
    if _not_in(glance, stand_ins).mean() > 0.1 or (usual and not evidence.is_widespread(has)):
        return None
    strays = int(_not_in(_keys(column.iloc[evidence.unlabeled]), stand_ins).sum())
    most_share = 0.02 if usual else 0.05  # A zero is more often an honest value than a blank is.
    if not (
        evidence.is_exclusive(has, strays) or evidence.is_in_every_class(has, strays, most_share)
    ):
        return None
    if strays >= has.sum() / 2 and _is_a_finding(column.iloc[evidence.labeled][has], has, evidence):
        return None
    typed = as_text(cells[glance == usual]).iloc[0]
    return (
        f"it is {repr(typed[:40]) if typed else 'blank'} on {'nearly ' if strays else ''}all "
        f"unlabelled rows, but not on {has.mean():.0%} of the labelled ones"
    )


def _is_a_finding(cells: pd.Series, has: Mask, evidence: Evidence) -> bool:
    """Whether these are the results of a test that few rows had, and no trace of labelling."""
    text = as_text(cells)
    if looks_like_date(text).any() or text.str.lower().isin(evidence.names).any():
        return False
    numbers = read_numbers(text)
    values = text.to_numpy(object) if np.isnan(numbers).mean() > 0.5 else numbers
    return bool(np.nansum(np.modf(np.abs(numbers))[0])) or tells_the_class(
        values, evidence.codes[has]
    )


def copied_label(column: pd.Series, evidence: Evidence) -> str | None:
    """The fault, if the labelled rows share a few values that the others, of any kind, lack."""
    given = column.iloc[evidence.labeled]
    codes, values = _factorize(given)
    if len(values) > max(len(evidence.names), len(codes) / 2):
        return None
    glance = column.iloc[evidence.unlabeled[:GLANCE]]
    glance_codes, glance_values = _factorize(glance)
    if np.isin(codes, np.flatnonzero(values.isin(glance_values))).mean() > 0.25:
        return None
    keys = _keys(given)
    has = keys != ""
    strays = int((~_not_in(_keys(column.iloc[evidence.unlabeled]), set(keys[has]))).sum())
    if has.mean() < 0.75 or not evidence.is_exclusive(has, strays):
        return None
    names = np.array([spelling_key(name) for name in evidence.names], object)[evidence.codes]
    if np.mean([key.lower() == name for key, name in zip(keys, names, strict=True)]) >= 0.75:
        return "it repeats the label on the labelled rows only"
    if _are_codes(as_text(given[has]), len(evidence.names)):
        if _stand_for_classes(keys[~evidence.is_repeat], evidence.codes[~evidence.is_repeat]):
            return "its values stand for the classes, on the labelled rows only"
        if len(glance_values) <= _FEW_VALUES and len(glance_codes) > 10 * _FEW_VALUES:
            return "the labelled rows have values in it that the others lack"
    return None


def _factorize(cells: pd.Series) -> tuple[Array, pd.Index]:
    try:
        return pd.factorize(cells, use_na_sentinel=False)
    except TypeError:  # Cells that are lists.
        return pd.factorize(as_text(cells))


def _keys(cells: pd.Series) -> Array:
    """Each cell in one spelling, and "" for every way to say that it has no value yet."""
    codes, values = _factorize(cells)
    keys = map(spelling_key, as_text(pd.Series(values)).tolist())
    return np.array(["" if key in _NOT_YET else key for key in keys], object)[codes]


def _not_in(keys: Array, values: set[str]) -> Mask:
    return ~pd.Series(keys, dtype=object).isin(values).to_numpy()


def _are_codes(cells: pd.Series, classes: int) -> bool:
    """Rows of one person or document share amounts, dates and texts, which still mean something."""
    distinct = cells.drop_duplicates()
    if looks_like_date(distinct).all():
        return False
    numbers = read_numbers(distinct)
    if np.isnan(numbers).any():
        return bool(distinct.str.count(" ").mean() < 3 and distinct.str.len().mean() < 40)
    return bool(np.isin(numbers, np.arange(classes + 1)).all())


def _stand_for_classes(keys: Array, codes: Array) -> bool:
    """Whether rows with one value have one class, more often than luck would have it."""
    usual = pd.Series(codes).groupby(keys).transform(lambda group: group.mode()[0]).to_numpy()
    agreeing = (usual == codes) & pd.Series(keys).duplicated().to_numpy()
    shares = np.bincount(codes)[codes] / len(codes)
    return bool((usual == codes).mean() >= 0.9 and np.log(shares[agreeing]).sum() < np.log(0.01))
