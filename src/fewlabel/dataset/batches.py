"""New items for a saved model, a batch at a time, so that memory does not grow with the file."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fewlabel.arrays import Array
from fewlabel.dataset.columns import check_vector_widths, find_columns, named
from fewlabel.dataset.dataset import Dataset, unlabeled_array, unlabeled_folder
from fewlabel.dataset.features import find_id_column, positions, with_absolute_paths
from fewlabel.dataset.schema import Kind
from fewlabel.errors import InputError, listed
from fewlabel.io.formats.npz import read_arrays, stream_vectors
from fewlabel.io.limits import check_cell_lengths
from fewlabel.io.named import load_named
from fewlabel.io.parsing.categories import respelled
from fewlabel.io.parsing.cells import as_text, name_key
from fewlabel.io.parsing.locale import Locale, LocaleEvidence
from fewlabel.io.parsing.values import ValueReader
from fewlabel.io.readers import stream_table
from fewlabel.io.sources import is_table, naming
from fewlabel.io.table import HEAD_ROWS, Stream, Table, regrouped
from fewlabel.io.zipped_photos import unzipped


class Batch(NamedTuple):
    ids: list[str]
    items: pd.DataFrame | Array
    cells: pd.DataFrame | None = None
    """A table's items as they were typed."""


@dataclass
class Learned:
    """What a model knows of the table that it learned from. An array gives it no kinds."""

    kinds: Mapping[str, Kind]
    id_column: str | None = None
    locale: Locale | None = None
    categories: Mapping[str, Collection[str]] = field(default_factory=dict)


def read_batches(
    data: Path | Table,
    learned: Learned,
    notes: list[str],
    *,
    id_column: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    date_order: str | None = None,
) -> Iterator[Batch]:
    """The items in order. `notes` is complete after the last batch."""
    with naming(data.source if isinstance(data, Table) else data):
        source = data.source if isinstance(data, Table) else unzipped(data)
        if isinstance(data, Table) and not learned.kinds:  # For a model of an array, order decides.
            yield Batch(positions(len(data.cells)), data.cells)
        elif learned.kinds and (isinstance(data, Table) or is_table(source)):
            code_page = learned.locale.encoding if learned.locale else ""
            stream = (
                Stream.of(data)
                if isinstance(data, Table)
                else stream_table(source, sheet, encoding, learned.kinds, code_page)
            )
            stream.form = stream.form.with_date_order(date_order)
            yield from _table_batches(source, stream, learned, id_column, notes)
        elif id_column:
            raise _no_id_column(source, id_column)
        elif not learned.kinds and (blocks := stream_vectors(source)):
            yield from (Batch(positions(len(x), start), x) for start, x in blocks)
        else:  # A folder's items are only paths, and images in an array are read whole.
            dataset = read_items(source, learned.kinds)
            notes += dataset.notes
            yield Batch(dataset.ids, dataset.items)


def read_items(path: str | Path, kinds: Mapping[str, Kind]) -> Dataset:
    """Read a folder or an array for a model that learned from these `kinds` of columns, or none."""
    source = Path(path)
    with naming(source):
        if source.is_dir() and list(kinds.values()) == ["image"]:
            return unlabeled_folder(source, *kinds)
        if not (source.is_dir() or is_table(source) or kinds):
            if not source.exists():
                return unlabeled_array(source, load_named(str(source)).x_test)
            (name, x), *_ = read_arrays(source, ("x",), ("x_test",), ("x_train",)).items()
            return unlabeled_array(source, x, [] if name == "x" else [f"The items are {name}."])
    needed = f"a table with the columns {listed(kinds)}" if kinds else "an .npz file"
    raise InputError(f"The model cannot label {source}. Give it {needed}, as it learned from.")


def _no_id_column(source: Path, name: str) -> InputError:
    return InputError(f"{source} has no column {name!r}. Check --id, or leave it out.")


def _table_batches(
    source: Path, stream: Stream, learned: Learned, id_column: str | None, notes: list[str]
) -> Iterator[Batch]:
    kinds, blocks = learned.kinds, regrouped(stream.blocks(notes), HEAD_ROWS)
    first, is_last = next(blocks)
    columns = _column_names(stream, first, [*kinds, *filter(None, [id_column])])
    check_vector_widths(columns, kinds, learned.locale)
    present = set(map(name_key, columns))
    absent = [name for name in kinds if name_key(name) not in present]
    if absent and not stream.has_header and len(absent) < len(kinds):
        notes.append(f"No record has these keys, so they count as blank: {listed(absent)}.")
        columns += absent
    elif absent:
        raise InputError(
            f"There is no column {absent[0]!r} among {listed(columns)}. The model learned from "
            "it, so add it under that name, or fit again and leave it out with --ignore."
        )
    renames = dict(zip(find_columns(kinds, columns), kinds, strict=True))
    given = named(columns, list(filter(None, [id_column or learned.id_column])))
    if id_column and not given:
        raise _no_id_column(source, id_column)
    id_column = given[0] if given else find_id_column(first.head(HEAD_ROWS), renames)

    def renamed(block: pd.DataFrame) -> pd.DataFrame:
        absent = [name for name in [*renames, *given] if name not in block.columns]
        block = block.reindex(columns=[*block.columns, *absent]) if absent else block
        return block.rename(columns=renames)

    def reread() -> Iterator[pd.DataFrame]:
        return map(renamed, [first] if is_last else stream.blocks([]))

    head = renamed(first.head(HEAD_ROWS))
    reader = ValueReader(LocaleEvidence(head, reread, kinds, stream.form, learned.locale))
    categories, start = _Categories(learned.categories), 0
    for block, ends in chain([(first, is_last)], blocks):
        cells = renamed(block)[list(kinds)]
        check_cell_lengths(source, cells)
        items = categories.respell(reader.read(cells))
        if ends:  # Before the batch is labelled, since it may end in a refusal.
            notes += [*reader.notes(), *categories.notes()]
        if id_column is None:
            ids = positions(len(block), start)
        else:
            ids = as_text(block.reindex(columns=[id_column])[id_column]).tolist()
        start += len(block)
        yield Batch(ids, with_absolute_paths(items, kinds, source), cells)


def _column_names(stream: Stream, first: pd.DataFrame, wanted: list[str]) -> list[str]:
    """The first block's columns and, where records name their own, those that come later."""
    names = dict.fromkeys(first.columns)
    keys = set(map(name_key, wanted))
    if not (stream.has_header or keys <= set(map(name_key, names))):
        for block in stream.blocks([]):
            names |= dict.fromkeys(named(block.columns, wanted))
            if keys <= set(map(name_key, names)):
                break
    return list(names)


class _Categories:
    """Gives back the spelling that a spreadsheet took from a known value, and counts new values."""

    def __init__(self, known: Mapping[str, Collection[str]]) -> None:
        self.known = known
        self.counts: Counter[str] = Counter()
        self.examples: dict[str, str] = {}

    def respell(self, items: pd.DataFrame) -> pd.DataFrame:
        for name, known in self.known.items():
            items[name] = column = respelled(items[name], known)
            if len(new := column[column.notna() & ~column.isin(known)]):
                self.counts[name] += len(new)
                self.examples.setdefault(name, f"{new.iloc[0][:40]!r} in row {new.index[0]}")
        return items

    def notes(self) -> list[str]:
        return [
            f"Values in column {name!r} that the model does not know count as blank "
            f"({self.counts[name]:,}), such as {self.examples[name]}."
            for name in self.known
            if self.counts[name]
        ]
