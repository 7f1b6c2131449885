"""Columns that tell the label, or that there is one, on the labelled rows alone.

A model that learns from one looks perfect in every test, and guesses on the other rows. How well
a column predicts says nothing of this. What does is that unlabelled rows lack what it goes by.

So a column is a leak if one of these holds, beyond chance:

- Nearly all of its telling cells are on labelled rows.
- Every class has them, but at most 2% of the unlabelled rows do (5% where the rest are blank).
- It matches the labels, and so do the other columns, but on the unlabelled rows it has nothing to
  do with those columns. With very few labels this is often missed.

A test that few rows had is no leak if at least half as many unlabelled rows as labelled ones have
its result. A column of image paths stays, since only the pixels are used.
"""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fewlabel.dataset.columns import how_to_keep
from fewlabel.dataset.kinds import column_kind
from fewlabel.dataset.leaks.chance import random_elsewhere
from fewlabel.dataset.leaks.evidence import GLANCE, Evidence
from fewlabel.dataset.leaks.tags import find_tags, without_tags
from fewlabel.dataset.leaks.values import copied_label, has_scarce_values, placeholder
from fewlabel.errors import InputError
from fewlabel.io.parsing.cells import as_text
from fewlabel.labels import as_labels, is_labeled

LONGEST_TAG = 4
"""In words, which are found one at a time."""


@dataclass
class Leaks:
    faults: dict[Any, str] = field(default_factory=dict)
    """Why each column is to be left out."""
    untagged: dict[Any, pd.Series] = field(default_factory=dict)
    """The text columns that are sound once a tag is taken out, without it."""
    notes: list[str] = field(default_factory=list)

    @property
    def columns(self) -> list[Any]:
        return list(self.faults)

    def leave_out(self, name: Any, fault: str) -> None:
        self.faults[name] = fault
        self.untagged.pop(name, None)
        self.notes.append(f"Column {name!r} was left out as a leak: {fault}. {how_to_keep(name)}")

    def removed_from(self, table: pd.DataFrame) -> pd.DataFrame:
        """The table that is safe to learn from. `table` itself is not changed."""
        if not self.notes:
            return table
        table = table.drop(columns=self.columns)
        for name, texts in self.untagged.items():
            table[name] = texts
        return table


def find_leaks(
    table: pd.DataFrame, y: Any, unlabeled: object = None, keep: Collection[str] = ()
) -> Leaks:
    """What in `table` gives away the labels `y`, of which there is one, or none, for each row."""
    leaks, known = Leaks(), is_labeled(y, unlabeled)
    if known.sum() < 2 or known.all() or table.empty:
        return leaks
    evidence = Evidence(table, as_labels(y), known)
    for name, cells in table.iloc[np.r_[evidence.labeled, evidence.unlabeled[:GLANCE]]].items():
        if name in keep or not has_scarce_values(cells, len(evidence.labeled)):
            continue
        fault = placeholder(column := table[name], evidence) or copied_label(column, evidence)
        if not fault and (tags := find_tags(column, evidence)):
            fault = _untag(column, tags, evidence, leaks)
        if fault:
            leaks.leave_out(name, fault)
    for name in random_elsewhere(leaks.removed_from(table), evidence):
        if name not in keep:
            leaks.leave_out(name, "it matches the labels, but looks random on the unlabelled rows")
    if len(leaks.columns) == table.shape[1]:
        raise InputError(
            f"{' '.join(leaks.notes)} No other column is left to learn from. "
            "Add columns that describe the unlabelled items too."
        )
    return leaks


def _untag(column: pd.Series, tags: list[str], evidence: Evidence, leaks: Leaks) -> str | None:
    """Take the tags out of a text. Return the fault if the column must go instead."""
    kind = column_kind(column)
    if kind not in ("text", "category", "pattern"):  # Of an image, only the pixels are used.
        return None
    examples = ", ".join(repr(tag.strip()) for tag in tags[:3])
    fault = f"it gives the class away ({examples}) on the labelled rows only"
    texts, rows = as_text(column), np.flatnonzero(evidence.known)
    is_path = texts.iloc[rows].str.fullmatch("[!-~]*").mean() > 0.5
    if kind != "text" or is_path:
        return fault
    for _ in range(LONGEST_TAG):
        texts.iloc[rows] = without_tags(texts.iloc[rows].tolist(), tags)
        if not (tags := find_tags(texts, evidence)):
            break
    if tags or (texts.iloc[rows] == "").mean() > 0.5:
        return fault
    leaks.untagged[column.name] = texts
    leaks.notes.append(
        f"Column {column.name!r} has a leak: {fault}. Such tags were left out of its texts. "
        f"{how_to_keep(column.name)}"
    )
    return None
