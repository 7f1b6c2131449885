"""Which item each row of a labels file means, by its id and by every cell that both sides have.

If the data was sorted or renumbered since, labels follow their items' cells, and identical rows
stand for each other. Where `id` fits two columns, or a column and the positions, and no shared cell
tells which, the run stops. A file of bare positions has no cells to check, so only an earlier
result in `--out` can show that the rows have moved.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from zlib import crc32

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Ints, Mask
from fewlabel.dataset.labels.file import LabelsFile
from fewlabel.dataset.labels.fingerprints import (
    BLANK,
    CONTENT,
    MOST_COLUMNS,
    OLD_DIGEST,
    SAMPLE_ROWS,
    Items,
    of_cells,
)
from fewlabel.dataset.labels.ids import find_ids, why_not_found
from fewlabel.errors import InputError, listed
from fewlabel.io.file_names import legible
from fewlabel.io.parsing.cells import as_text, name_key
from fewlabel.io.parsing.identifiers import is_id_name

LOST = -1
NEARLY_ALL = 0.8
"""Leaves room for a few mistyped, repeated or deleted ids."""
ENOUGH_ITEMS = 100
"""Among fewer, some columns may tell the items apart by mere chance."""
NAMED = 10
_POSITIONS = "the rows' positions from 0"


def join(
    files: list[LabelsFile], items: Items, notes: list[str], id_is_named: bool = False
) -> pd.DataFrame:
    """The rows of the `files` whose items are still there, each with its `file` and `item`."""
    joined = []
    for file in files:
        rows = _find_items(file, items, id_is_named, notes)
        _note_lost(file, rows, items, notes)
        joined.append(file.rows.assign(item=rows, file=legible(str(file.path)))[rows != LOST])
    return pd.concat(joined)


def require_same_data(files: list[LabelsFile], joined: pd.DataFrame, items: Items) -> None:
    for file in files:
        if len(file.rows) and not (joined["file"] == legible(str(file.path))).any():
            raise InputError(
                f"{file.path} belongs to other data: none of its items is in {items.source}. "
                "Give the data that it was made from, or start afresh with another --out."
            )


def _find_items(file: LabelsFile, items: Items, id_is_named: bool, notes: list[str]) -> Ints:
    """Each row's item. Only a file of our own may have rows that are `LOST`."""
    if file.rows.empty or file.is_of_other(items):
        return np.full(len(file.rows), LOST)
    wanted = file.fingerprints(items)
    if "id" in file.rows:
        items, found = _read_ids(file, items, wanted, id_is_named, notes)
    elif wanted.empty:
        raise InputError(
            f"{file.path} has no column 'id', nor any column of {items.source}. "
            "Add one that says which item each label belongs to."
        )
    else:
        found = [[] for _ in file.rows.index]
    by_id = _single(found)
    rows = _by_content(wanted, _as_once_logged(wanted, items, by_id), by_id)
    if not file.is_ours and (lost := np.flatnonzero(rows == LOST)).size:
        at = max(lost.tolist(), key=lambda at: len(found[at]) == 0)  # An unknown id says most.
        if by_id[at] != LOST:
            fault = _contradiction(wanted, items, by_id, at)
        elif (wanted.iloc[at] == BLANK).all() and "id" in file.rows:
            fault = why_not_found(file.rows["id"].iloc[at], found[at], items.ids)
        else:
            fault = f"no single item has the same {listed(wanted.columns, NAMED)}. Correct the row."
        raise InputError(f"{file.path}, row {file.rows.index[at]}: {fault}")
    if "id" in file.rows and (moved := np.sum((rows != by_id) & (rows != LOST))):
        notes.append(
            f"Labels in {file.path} whose items now have other ids were joined by the items' "
            f"content ({moved:,})."
        )
    return rows


def _as_once_logged(wanted: pd.DataFrame, items: Items, by_id: Ints) -> Items:
    """A log of format 1 has one digest of each whole row, which any column added since spoils."""
    if OLD_DIGEST not in wanted or len(names := items.columns) > MOST_COLUMNS:
        return items
    one_or_the_last = ([name] for name in names), (names[at:] for at in range(1, len(names)))
    readings = (replace(items, added=added) for added in chain([()], *one_or_the_last))
    first = wanted[[OLD_DIGEST]].head(NAMED)
    return next((one for one in readings if _agreement(first, one, by_id[:NAMED]).any()), items)


def _note_lost(file: LabelsFile, rows: Ints, items: Items, notes: list[str]) -> None:
    lost = file.rows[(rows == LOST) & (file.rows["label"] != "").to_numpy()]
    if len(lost):
        examples = [f"{label!r} in row {row}" for row, label in lost["label"].head(NAMED).items()]
        if "id" in lost:
            examples = [
                f"{one} (id {name!r})" for one, name in zip(examples, lost["id"], strict=False)
            ]
        notes.append(
            f"Labels in {file.path} were left out, because their items are not in "
            f"{items.source}, or have changed ({len(lost):,}): {', '.join(examples)}."
        )


def _read_ids(
    file: LabelsFile, items: Items, wanted: pd.DataFrame, id_is_named: bool, notes: list[str]
) -> tuple[Items, list[list[int]]]:
    """The items under the ids that the file uses, and the positions that each of those may mean.

    A column called `id` does not say which ids it holds. All readings that fit must agree.
    """
    names = file.rows["id"].tolist()
    usual = f"column {items.id_column!r}" if items.id_column else _POSITIONS
    readings = {usual: (items, find_ids(items.ids, names))}
    is_plain = id_is_named or file.is_ours or name_key(file.id_name) == name_key(items.id_column)
    if is_plain or not items.table:
        return readings[usual]
    for name, ids in _other_ids(items, file.rows["id"]):
        readings[f"column {name!r}"] = replace(items, ids=ids, id_column=name), find_ids(ids, names)
    fitting = [name for name, (_, found) in readings.items() if _fits(wanted, items, found)]
    if any(readings[name][1] != readings[fitting[0]][1] for name in fitting):
        raise InputError(
            f"The ids in {file.path} could be {' or '.join(fitting)} of {items.source}, which "
            "would label other items. Name the right column with --id, or give the labels' ids "
            'its name. Use --id "" for positions.'
        )
    if fitting and (wanted.empty or fitting[0] != usual):
        notes.append(f"The ids in {file.path} were taken as {fitting[0]}.")
    return readings[fitting[0] if fitting else usual]


def _other_ids(items: Items, names: pd.Series) -> Iterator[tuple[str, list[str]]]:
    """The columns that name the items too, and hold nearly all of these `names`."""
    assert isinstance(items.content, pd.DataFrame)
    for name, column in items.content.items():
        sample = as_text(column.head(SAMPLE_ROWS))
        # A customer may have a few rows. Other columns of ids hardly repeat.
        is_varied = sample.nunique() >= len(sample) * (0.25 if is_id_name(name) else NEARLY_ALL)
        is_candidate = is_varied and name != items.id_column
        if is_candidate and np.isin(of_cells(names), of_cells(column)).mean() >= NEARLY_ALL:
            yield name, as_text(column).tolist()


def _fits(wanted: pd.DataFrame, items: Items, found: list[list[int]]) -> bool:
    rows = _single(found)
    agrees = _agreement(wanted, items, rows).all(axis=1) | (rows == LOST)
    return bool(np.mean(list(map(bool, found))) >= NEARLY_ALL and agrees.all())


def _single(found: list[list[int]]) -> Ints:
    return np.array([rows[0] if len(rows) == 1 else LOST for rows in found])


def _agreement(wanted: pd.DataFrame, items: Items, rows: Ints) -> Mask:
    """Which cells are those of the items in `rows`. A row that is all blank contradicts nothing."""
    cells = wanted.to_numpy()
    same = cells == items.fingerprints(wanted.columns, rows).to_numpy()
    return (same | (cells == BLANK).all(axis=1, keepdims=True)) & (rows != LOST)[:, None]


def _by_content(wanted: pd.DataFrame, items: Items, by_id: Ints) -> Ints:
    """The items `by_id` if their cells bear that out, else those that have the `wanted` cells."""
    same = _agreement(wanted, items, by_id)
    is_same, has_id = same.all(axis=1), by_id != LOST
    if is_same.all():
        return by_id
    known = items.fingerprints(wanted.columns)
    if CONTENT in wanted and not wanted[CONTENT].isin(known[CONTENT]).any():
        return np.full(len(wanted), LOST)  # Other photos, whatever the cells beside them say.
    # A column that shares no value with the data's was re-spelled, or means something else.
    usable = np.array([wanted[name].isin(known[name]).any() for name in wanted])
    is_varied = 2 * _count(wanted.loc[:, usable]) > max(2, len(wanted))
    if 2 * usable.sum() >= len(usable) and is_varied and same[:, usable].all():
        return by_id
    rows = np.where((wanted == BLANK).all(axis=1), by_id, LOST)
    ids_hold = 2 * is_same.sum() > has_id.sum()
    if ids_hold and not _count_the_rows(items.ids):
        rows = np.where(same.mean(axis=1) >= 0.5, by_id, LOST)  # The others have been edited.
    distinct = _count(known)
    if has_id.any() and distinct < NEARLY_ALL * _count(items.fingerprints(items.telling_columns)):
        return rows  # These columns say too little to overrule an id.
    keys, item_keys = _keys(wanted), _keys(known)
    _search(keys, item_keys, items, by_id, rows)
    for name in wanted if len(wanted.columns) > 1 and LOST in rows else ():
        # One cell may have been edited, if the others tell the items apart just as well.
        rest = item_keys - _keys(known[[name]])
        if 1 < distinct == len(pd.unique(rest)):
            near = rows.copy()
            _search(keys - _keys(wanted[[name]]), rest, items, by_id, near)
            # Among few items, only ids that the other labels bear out can vouch for that.
            is_sure = ((near == by_id) & ids_hold) | (distinct >= ENOUGH_ITEMS)
            rows = np.where(is_sure & ~np.isin(near, rows), near, rows)
    return rows


def _keys(fingerprints: pd.DataFrame) -> Array:
    """A hash of each row. It is the sum of one for each cell, so a column can be taken out."""
    keys = np.zeros(len(fingerprints), np.uint64)
    for name, column in fingerprints.items():
        keys += pd.util.hash_array(column.to_numpy(np.int64) + (crc32(name.encode()) << 31))
    return keys


def _search(keys: Array, item_keys: Array, items: Items, by_id: Ints, rows: Ints) -> None:
    """Fill in the `rows` that are lost. Items that are alike in every way stand for each other."""
    matches = pd.Series(item_keys).loc[np.isin(item_keys, keys[rows == LOST])]
    groups, taken = matches.groupby(matches).groups, set(rows.tolist())
    # Those that are still in their places go first.
    in_place = (item_keys[by_id] == keys) & (by_id != LOST)
    for at in sorted(np.flatnonzero(rows == LOST), key=lambda at: not in_place[at]):
        group = np.asarray(groups.get(keys[at], []), int)
        if len(group) == 1 or (len(group) and items.are_alike(group)):
            free = next((row for row in group.tolist() if row not in taken), group[0])
            rows[at] = by_id[at] if in_place[at] else free
            taken.add(rows[at])


def _count(fingerprints: pd.DataFrame) -> int:
    """How many different rows there are."""
    return len(fingerprints.drop_duplicates()) if fingerprints.size else 1


def _count_the_rows(ids: list[str]) -> bool:
    """Such ids are given out anew whenever the table is sorted or loses a row."""
    return set(ids) <= set(map(str, range(len(ids) + 1)))


def _contradiction(wanted: pd.DataFrame, items: Items, by_id: Ints, at: int) -> str:
    differs = ~_agreement(wanted, items, by_id)
    columns = wanted.columns[differs[at] if differs[at].any() else differs.any(axis=0)]
    return (
        f"the item with this id differs in {listed(columns, NAMED)}, and no other plainly fits. "
        "Check that the labels are for this data. If so, remove that column from the labels."
    )
