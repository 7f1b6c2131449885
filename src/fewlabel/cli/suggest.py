"""`fewlabel suggest`."""

from pathlib import Path
from typing import Any

import pandas as pd

from fewlabel.active.adviser import Suggestions
from fewlabel.active.suggest import LARGEST_BATCH, suggest
from fewlabel.cli.handover import items_and_labels, require_csv, working
from fewlabel.cli.source import Source
from fewlabel.cli.terminal import print_notes, say
from fewlabel.cli.unreadable import on_readable
from fewlabel.dataset.dataset import Dataset
from fewlabel.dataset.labels_file import add_labels, read_labels_files
from fewlabel.dataset.write import write_suggestions
from fewlabel.errors import InputError
from fewlabel.io.parsing.cells import as_text
from fewlabel.store.folders import is_empty, protect, replacing_file, require_room, starts_with


def run_suggest(source: Source, out: Path, count: int, **options: Any) -> None:
    """`options` are those of `suggest`."""
    protect(source.files, [out])
    require_csv(out)
    notes: list[str] = []

    def choose(readable: Dataset) -> tuple[Dataset, Suggestions]:
        return readable, suggest(*items_and_labels(readable), count, unlabeled=None, **options)

    with working(notes):
        dataset = source.read_to_label()
        _require_nothing_to_lose(out, dataset)
        (dataset, (rows, picked)), _ = on_readable(dataset, choose, notes)
    if not len(rows):
        raise InputError(
            f"Every unlabelled item of {source.data} repeats a labelled one. Use `fit`."
        )
    with replacing_file(out) as scratch:
        write_suggestions(scratch, dataset, rows, picked)

    if len(rows) < count:
        reason = "No other unlabelled item differs from these and from the labelled ones."
        notes.append(
            f"A batch holds at most {len(rows):,}." if len(rows) == LARGEST_BATCH else reason
        )
    print_notes(dataset.notes + notes)
    say(f"Suggested {len(rows):,} items. Written to {out}", "bold")
    say(f"Fill in its label column, then give --labels {out} to `fewlabel fit` or `suggest`.")


def _require_nothing_to_lose(out: Path, dataset: Dataset) -> None:
    """Only earlier suggestions are replaced, and only if any labels in them are known already."""
    is_ours = starts_with(out, "id,label,picked")
    require_room(out.parent, [out.name], [out] if is_ours or is_empty(out) else [])
    filled = read_labels_files([out] if is_ours else [], None, None, None, [])
    if filled is not None and not _are_known(filled, dataset):
        raise InputError(
            f"{out} holds labels that would be lost. Add --labels {out} and another --out."
        )


def _are_known(filled: pd.DataFrame, dataset: Dataset) -> bool:
    known = as_text(pd.Series(dataset.labels, dtype="str"))
    try:
        return bool(add_labels(known, dataset.ids, filled)[0].equals(known))
    except InputError:  # Other ids, or other labels for these.
        return False
