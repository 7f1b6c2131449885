"""Labels given apart from the data, as a table of `id` and `label`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.arrays import Array
from fewlabel.dataset.columns import named
from fewlabel.dataset.labels.classes import without_marks
from fewlabel.dataset.labels.column import CONFIDENCE_COLUMN, SOURCE_COLUMN, predicted_rows
from fewlabel.dataset.labels.ids import find_items
from fewlabel.dataset.labels.provenance import how_picked
from fewlabel.errors import InputError
from fewlabel.io.limits import check_cell_lengths
from fewlabel.io.parsing.cells import STR, as_text, spelling_key
from fewlabel.io.readers import read_table
from fewlabel.io.table import Table
from fewlabel.store.label_log import is_label_log, read_answers


def read_labels_files(
    paths: Sequence[Path | Table],
    id_column: str | None,
    label: str | None,
    unlabeled: str | None,
    notes: list[str],
    code_page: str = "",
) -> pd.DataFrame | None:
    """The `id`, `label` and `picked` of each row with a label, indexed by file and row.

    `code_page` is the data's. A few class names are too little to tell one by.
    """
    files = {}
    for number, given in enumerate(paths, 1):
        if isinstance(given, Path) and is_label_log(given):
            files[given] = _from_log(given)
            continue
        table = given if isinstance(given, Table) else read_table(given, code_page=code_page)
        path = given if isinstance(given, Path) else Path(f"table {number} of labels")
        check_cell_lengths(path, table.cells)
        files[path] = _from_table(path, table.cells, id_column, label, unlabeled)
        for note in table.notes:  # The options that they name are for the data alone.
            note = note.replace("use --encoding", "save it as UTF-8")
            notes.append(f"{path}: {note.replace('; --sheet picks another', '')}")
    return pd.concat(files) if files else None


def _from_log(path: Path) -> pd.DataFrame:
    rows = {line: (a.id, a.label, a.picked) for line, a in read_answers(path).items() if a.label}
    return pd.DataFrame(list(rows.values()), list(rows), ["id", "label", "picked"], dtype=STR)


def _from_table(
    path: Path, cells: pd.DataFrame, id_column: str | None, label: str | None, unlabeled: str | None
) -> pd.DataFrame:
    """The data's own names for the columns serve too."""
    columns = {}
    for role, own_name in (("id", id_column), ("label", label)):
        found = named(cells.columns, [role]) or named(cells.columns, [own_name or role])
        if not found:
            raise InputError(
                f"{path} has no column {role!r}, only {', '.join(map(repr, cells.columns[:40]))}. "
                "A labels file needs the columns id and label."
            )
        columns[role] = as_text(cells[found[0]])
    # Every row may well be labelled here, so no commonest value is taken for a mark.
    columns["label"], _ = without_marks(columns["label"], unlabeled or "")
    # The output of an earlier run: `predictions.csv` has `source`, and `labeled.*` has more.
    picked = how_picked(cells, SOURCE_COLUMN, CONFIDENCE_COLUMN)
    columns["picked"] = picked.where(picked != "", how_picked(cells, "source", "confidence"))
    predicted = predicted_rows(cells) | predicted_rows(cells, "source")
    return pd.DataFrame(columns)[(columns["label"] != "") & ~predicted]


def add_labels(known: pd.Series, ids: list[str], given: pd.DataFrame) -> tuple[pd.Series, Array]:
    """The items' `known` labels with those `given` in files, and how each item was picked."""
    labels, picked = known.tolist(), np.full(len(ids), "", object)
    positions = find_items(ids, given["id"])
    for position, ((path, row), item, label, how) in zip(
        positions, given.itertuples(), strict=True
    ):
        if labels[position] and spelling_key(labels[position]) != spelling_key(label):
            raise InputError(
                f"{path}, row {row}: {item!r} is labelled {label!r}, but already has the label "
                f"{labels[position]!r}. Remove one of the two."
            )
        labels[position] = labels[position] or label
        picked[position] = picked[position] or how
    return pd.Series(labels, index=known.index, dtype=STR), picked
