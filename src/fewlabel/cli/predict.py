"""`fewlabel predict`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.cli.handover import require_csv, working
from fewlabel.cli.settings import require_device
from fewlabel.cli.terminal import print_notes, say
from fewlabel.cli.unreadable import Fault, notes_on, predict_readable
from fewlabel.dataset.batches import Batch, Learned, read_batches
from fewlabel.dataset.write import PREDICTION_COLUMNS, write_predictions
from fewlabel.errors import InputError
from fewlabel.methods.base import Method
from fewlabel.registry import load
from fewlabel.runtime.progress import stage
from fewlabel.store.folders import is_empty, protect, replacing_file, require_room, starts_with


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
    require_device(device)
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
    print_notes(notes)
    say(f"Labelled {count:,} items. Written to {out}")


def _learned(model: Method) -> Learned:
    encoder = model.encoder_
    return Learned(
        encoder.kinds,
        getattr(model, "id_column_", None),
        encoder.locale,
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
    """Write the predictions for each batch in turn, and return how many items got a label."""
    count = 0
    faults: list[Fault] = []
    for number, (ids, items) in enumerate(batches):
        try:
            probabilities, aside = predict_readable(model, items)
        except ValueError as error:
            raise InputError(f"{mismatch} {error}") from error
        write_predictions(
            file,
            ids,
            model.classes_[probabilities.argmax(1)],
            probabilities.max(1),
            np.zeros(len(ids), bool),
            pd.DataFrame(probabilities, columns=model.classes_) if with_probabilities else None,
            append=number > 0,
            unreadable=aside.rows,
        )
        count += len(ids) - len(aside.faults)
        faults += aside.faults.values()
    notes += notes_on(faults)
    return count
