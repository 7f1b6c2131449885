"""From label cells as typed to class names."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.errors import InputError
from fewlabel.io.limits import MAX_CLASSES
from fewlabel.io.parsing.cells import map_distinct, spelling_key
from fewlabel.io.parsing.numbers import read_numbers
from fewlabel.labels import BLANK_CELLS, UNLABELED_WORDS, USUAL_MARKS, implied_mark

HOW_TO_START = "With no labels yet, run `fewlabel label`, or for texts give --classes."


def without_marks(text: pd.Series, unlabeled: str | None) -> tuple[pd.Series, str | None]:
    """The labels with "" for every kind of blank, and the mark that was one, as it was typed."""
    keys = map_distinct(text, spelling_key)
    if unlabeled is None:
        mark = implied_mark(keys.value_counts().to_dict())
    else:
        mark = spelling_key(unlabeled)
    marked = text[keys == mark] if mark else text[:0]
    return text.mask(keys.isin([*BLANK_CELLS, mark]), ""), next(iter(marked), None)


def merge_spellings(text: pd.Series, notes: list[str]) -> pd.Series:
    """Each class in its commonest spelling."""
    spellings: dict[str, list[str]] = {}
    for typed, _ in Counter(text[text != ""].tolist()).most_common():
        spellings.setdefault(spelling_key(typed), []).append(typed)
    for key, (usual, *others) in spellings.items():
        if others:
            notes.append(f"{', '.join(map(repr, others))} counted as the class {usual!r}.")
        if key in USUAL_MARKS + UNLABELED_WORDS:
            notes.append(f"{usual!r} is a class; if it means no label, use --unlabeled {usual}.")
    return map_distinct(text, lambda typed: spellings[spelling_key(typed)][0] if typed else "")


def are_measurements(given: pd.Series) -> bool:
    """Whether labels are amounts, which seldom repeat and leave gaps, rather than class numbers."""
    distinct = given.drop_duplicates()
    if len(distinct) < 4 or distinct.str.contains(r"^0\d").any():
        return False
    values = read_numbers(distinct)
    if np.isnan(values).mean() > 0.1:
        return False
    values = values[~np.isnan(values)]
    seldom_repeat = len(distinct) > len(given) / 2
    if (values != np.round(values)).any():
        return seldom_repeat or len(distinct) > 100
    # Some classes have no label yet, so their numbers are missing.
    span = values.max() - values.min() + 1
    numbered_classes = np.abs(values).max() <= 3 * len(values) or span <= 1.5 * len(values)
    return not numbered_classes and len(distinct) > (10 if seldom_repeat else 200)


def require_two_classes(source: Path, place: str, labels: pd.Series, mark: str | None) -> None:
    """`place` says where the labels were looked for."""
    classes = labels[labels != ""].unique()
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}," if len(classes) else "no labels"
        hint = f' {mark!r} was taken as no label; if it is a class, use --unlabeled "".'
        way = "To look for that class alone, name it with --find." if len(classes) else HOW_TO_START
        raise InputError(
            f"{source} has {found} in {place}. "
            f"Label a few items of each class. {way}{hint if mark else ''}"
        )


def check_classes(source: Path, place: str, labels: pd.Series) -> None:
    """Refuse labels that are no classes."""
    given = labels[labels != ""]
    classes = given.unique()
    if are_measurements(given):
        raise InputError(
            f"{source} has measurements in {place} ({', '.join(classes[:3])}, ...), not classes. "
            "Group them into named classes, or choose another column with --label."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{source} has more than {MAX_CLASSES:,} classes in {place}. "
            "Merge some of them, or choose another column with --label."
        )
