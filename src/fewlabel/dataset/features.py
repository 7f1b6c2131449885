"""A table's ids and its feature columns."""

from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from fewlabel.dataset.columns import conform_and_learn
from fewlabel.dataset.kinds import column_kind, is_identifier
from fewlabel.dataset.schema import Kind
from fewlabel.errors import InputError
from fewlabel.io.frames import FrameTable
from fewlabel.io.parsing.cells import as_text, map_distinct, name_key
from fewlabel.io.parsing.identifiers import is_id_name
from fewlabel.io.parsing.locale import Locale
from fewlabel.io.table import Table


def positions(count: int, start: int = 0) -> list[str]:
    return list(map(str, range(start, start + count)))


def find_id_column(cells: pd.DataFrame, features: Collection[str] = ()) -> str | None:
    """The column called `id`, else one that names every row and is called so or comes first."""
    alone, cells = cells.shape[1] == 1, cells.drop(columns=list(features), errors="ignore")
    names = [name for name in cells.columns if name_key(name) == "id"]
    names += [name for name in cells.columns if is_id_name(name)] + list(cells.columns[:1])
    for name in names:
        column = cells[name]
        if name_key(name) == "id" or (not alone and is_identifier(column, column_kind(column))):
            ids = as_text(column)
            if ids.is_unique and (ids != "").all():
                return name
    return None


def read_ids(table: Table, id_column: str | None) -> list[str]:
    if id_column is None:
        return (isinstance(table, FrameTable) and table.row_names) or positions(len(table.cells))
    ids = as_text(table.cells[id_column])
    faulty = ids[ids.duplicated() | (ids == "")]
    if len(faulty):
        fault = f"repeats the id {faulty.iloc[0]!r}" if faulty.iloc[0] else "has no id"
        raise InputError(
            f"{table.source}, row {faulty.index[0]}, {fault} in column {id_column!r}. "
            "Give each row its own id, or name another column with --id."
        )
    return ids.tolist()


def read_features(
    table: Table, kinds: Mapping[str, Kind], notes: list[str]
) -> tuple[pd.DataFrame, Locale]:
    items, locale = conform_and_learn(table.cells, kinds, table.form, tell=notes.append)
    return with_absolute_paths(items, kinds, table.source), locale


def with_absolute_paths(
    items: pd.DataFrame, kinds: Mapping[str, Kind], source: Path
) -> pd.DataFrame:
    """The items, counted from 0, with image paths that start from the folder of `source`."""
    paths = {name: absolute_paths(items[name], source) for name in kinds if kinds[name] == "image"}
    return items.assign(**paths).reset_index(drop=True)


def absolute_paths(paths: pd.Series, source: Path) -> pd.Series:
    folder = source.absolute().parent
    return map_distinct(paths, lambda path: path and str(folder / path.replace("\\", "/")))
