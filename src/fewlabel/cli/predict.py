"""`fewlabel predict`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.cli.handover import predict_readable, protect, require_csv, working
from fewlabel.cli.terminal import say
from fewlabel.data.batches import Batch, Learned, read_batches
from fewlabel.data.write import PREDICTION_COLUMNS, write_predictions
from fewlabel.errors import InputError
from fewlabel.methods.base import Method
from fewlabel.progress import stage
from fewlabel.registry import load
from fewlabel.store.folders import is_empty, replacing_file, require_room, starts_with


def run_predict(
    folder: Path,
    data: Path,
    out: Path,
    id_column: str | None,
    sheet: str | None,
    encoding: str | None,
    device: str,
    with_probabilities: bool,
) -> None:
    protect([data], [out])
    require_csv(out)
    is_ours = starts_with(out, ",".join(PREDICTION_COLUMNS)) or is_empty(out)
    require_room(out.parent, [out.name], [out] if is_ours else [])
    notes: list[str] = []
    with working(notes):
        model = load(folder).set_params(device=device)
        if model.encoder_ is None:
            raise InputError(
                f"The model in {folder} wraps your own classifier, which does its own encoding. "
                "Use it in Python, through fewlabel.load."
            )
        batches = read_batches(
            data, _learned(model), notes, id_column=id_column, sheet=sheet, encoding=encoding
        )
        mismatch = f"{data} does not suit the model in {folder}."
        with replacing_file(out) as scratch, stage("Labelling"):
            count = _label(model, batches, scratch, with_probabilities, mismatch, notes)
    for note in notes:
        say(f"Note: {note}")
    say(f"Labelled {count:,} items. Written to {out}")


def _learned(model: Method) -> Learned:
    encoder = model.encoder_
    return Learned(
        encoder.kinds,
        getattr(model, "id_column_", None),
        encoder.habits,
        {name: column.values for name, column in encoder.categories.items()},
    )


def _label(
    model: Method,
    batches: Iterable[Batch],
    file: Path,
    with_probabilities: bool,
    mismatch: str,
    notes: list[str],
) -> int:
    """Write the predictions for each batch in turn, and return the number of items."""
    count = unnamed = 0
    first_faults: list[str] = []
    for ids, items in batches:
        try:
            probabilities, unreadable, faults = predict_readable(model, items)
        except ValueError as error:
            raise InputError(f"{mismatch} {error}") from error
        write_predictions(
            file,
            ids,
            model.classes_[probabilities.argmax(1)],
            probabilities.max(1),
            np.zeros(len(ids), bool),
            pd.DataFrame(probabilities, columns=model.classes_) if with_probabilities else None,
            append=count > 0,
            unreadable=unreadable,
        )
        count += len(ids)
        unnamed += int(unreadable.sum()) if first_faults else 0
        first_faults = first_faults or faults
    more = f" Later rows have {unnamed:,} more." if unnamed else ""
    notes += [fault + more for fault in first_faults]
    return count
