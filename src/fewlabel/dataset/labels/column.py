"""Which column of a table holds the labels.

The first of these rules that fits any column decides. If it fits two, the run stops.

1. It is called `label` or `labels`.
2. It is called `class`, `target` or `y`, and is at least a fifth blank.
3. It is at least half blank. Names like `category`, `topic` or `kind` go first.
4. It is called `class` or `target`.
5. At least half of it is a mark for no label, such as -1.
6. It is called `y`.
7. It is at least a fifth blank.

Measurements, dates and remarks never count as partly filled, and a column called `checked by`,
`reviewer` or the like gives way to any other. `suggest` and `label` use rules 1 to 4 only. `label`
writes into a column that only rule 3 found, such as `priority`, only if its name speaks of labels
or the answers use its classes.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from fewlabel.dataset.columns import named
from fewlabel.dataset.kinds import column_kind
from fewlabel.dataset.labels.classes import HOW_TO_START, are_measurements, without_marks
from fewlabel.dataset.labels.declared import class_key
from fewlabel.dataset.labels.provenance import PREDICTED, UNREADABLE, own_columns, sources
from fewlabel.errors import InputError, listed
from fewlabel.io.parsing.cells import as_text, map_distinct, name_key, spelling_key
from fewlabel.io.table import Table

_LABEL_NAMES = ("label", "labels")
_USUAL_NAMES = ("class", "target", "y")
_LIKELY_NAMES = (
    *("category", "topic", "tag", "intent", "sentiment", "outcome", "kind", "species"),
    *("categories", "topics", "tags", "intents"),
)
# Such columns are filled along with the labels, and so are just as blank.
_ABOUT_LABELS = re.compile(
    r"(?:checked|labell?ed|reviewed|verified|annotated)(?:by)?|(?:review|labell?|check)er"
    r"|annotator|(?:comment|note|remark)s?"
)


@dataclass
class _Candidate:
    name: str
    classes: set[str]
    blank_share: float
    by_mark: bool


def is_about_labels(name: str) -> bool:
    return bool(_ABOUT_LABELS.fullmatch(name_key(name)))


def is_named_for_labels(name: str) -> bool:
    is_usual = bool(named([name], _USUAL_NAMES + _LIKELY_NAMES))
    return is_usual or bool(re.search("label|class|categor", name_key(name)))


def find_label_column(
    table: Table, columns: list[str], unlabeled: str | None, required: bool
) -> str | None:
    """The one of `columns` that plainly holds the labels."""
    if plain := called_label(table.cells, columns):
        return plain
    candidates = _candidates(table, columns, unlabeled)
    sparse = [c for c in candidates if c.blank_share >= 0.5]
    partly_filled = [c.name for c in candidates if c.blank_share >= 0.2]
    tiers: tuple[list[str], ...] = (
        named(partly_filled, _USUAL_NAMES),
        named([c.name for c in sparse], _LIKELY_NAMES),
        # A feature can be mostly `none` too, so blank cells are the better sign.
        [c.name for c in sparse if not c.by_mark],
        named(columns, ("class", "target")),
    )
    if required:  # Where there may be no labels at all, these weak signs would point at features.
        tiers += ([c.name for c in sparse], named(columns, ("y",)), partly_filled)
    if (sources(table.cells) == PREDICTED).any():  # The blanks are gone, so they tell nothing.
        names = [c.name for c in candidates]
        tiers = (named(names, _USUAL_NAMES), names)
    best = next((tier for tier in tiers if tier), [])
    best = [name for name in best if not (is_about_labels(name) or name in table.asides)] or best
    if len(best) == 1:
        return best[0]
    if not (best or required):
        return None
    doubt = "could be in any of" if best else "are not plainly in any one of"
    raise InputError(
        f"The labels of {table.source} {doubt} the columns {listed(best or columns)}. "
        "Name their column with --label, or give them in a file with --labels."
        + ("" if required else ' If there are none yet, use --label "".')
        + ("" if best else f" {HOW_TO_START}")
    )


def find_column_of_classes(
    table: Table, columns: list[str], unlabeled: str | None, classes: Iterable[str]
) -> str | None:
    """The column, if any, that already holds some labels of these classes."""
    if plain := called_label(table.cells, columns):
        return plain
    keys = set(map(class_key, classes))
    matches = [
        c.name
        for c in _candidates(table, columns, unlabeled)
        if c.classes & keys and (c.blank_share >= 0.5 or is_named_for_labels(c.name))
    ]
    usual = named(matches, _USUAL_NAMES + _LIKELY_NAMES)
    # 0 and 1, or yes and no, are in many columns by chance.
    worded = matches if any(key[:1].isalpha() and len(key) > 2 for key in keys - {"yes"}) else []
    return next((tier[0] for tier in (usual, worded) if len(tier) == 1), None)


def called_label(cells: pd.DataFrame, columns: list[str]) -> str | None:
    """The column whose name leaves no doubt. Beside the user's own `label`, ours is `new_label`."""
    ours = named(columns, ["new_label"]) if own_columns(cells) else []
    # In JSON, a list with one number is read as a vector.
    found = ours or named(columns, ["label.0"]) or named(columns, _LABEL_NAMES)
    return found[0] if len(found) == 1 and f"{found[0]} (2)" not in columns else None


def _candidates(table: Table, columns: list[str], unlabeled: str | None) -> list[_Candidate]:
    """The columns whose filled cells look like classes."""
    source = sources(table.cells)
    predicted, unreadable = source == PREDICTED, source == UNREADABLE
    candidates = []
    for name in columns:
        sample = as_text(table.cells[name].iloc[:: 1 + len(predicted) // 1000])
        if sample.nunique() > 2 + 0.8 * len(sample):
            continue
        text = as_text(table.cells[name])
        if predicted.any():
            # A run fills every row that it can read, and only with classes that were given.
            keys = map_distinct(text, spelling_key)
            filled = (keys != "") | unreadable
            if not (filled.all() and keys[predicted].isin(keys[~predicted].unique()).all()):
                continue
            text = text.mask(predicted, "")
        text, mark = without_marks(text, unlabeled)
        given = text[text != ""]
        if len(given) < len(text) and _look_like_classes(given):
            classes = set(map(class_key, given.unique()))
            by_mark = mark is not None and unlabeled is None
            candidates.append(_Candidate(name, classes, 1 - len(given) / len(text), by_mark))
    return candidates


def _look_like_classes(given: pd.Series) -> bool:
    if given.empty or are_measurements(given):
        return False
    remarks = given.nunique() > 0.8 * len(given) and given.str.count(" ").mean() >= 3
    return not remarks and column_kind(given) not in ("date", "image")
