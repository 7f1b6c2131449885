"""What passes between a command's files and a method."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.arrays import Array
from fewlabel.dataset.dataset import Dataset
from fewlabel.dataset.schema import TypedTable
from fewlabel.errors import InputError
from fewlabel.runtime.progress import showing_progress


def items_and_labels(dataset: Dataset) -> tuple[TypedTable | Array, Array]:
    if isinstance(dataset.items, pd.DataFrame):
        return dataset.typed_items, dataset.labels
    # An array's classes were numbers, and its model should give numbers back.
    names = set(dataset.labels) - {None}
    if all(name.removeprefix("-").isdecimal() and name == str(int(name)) for name in names):
        return dataset.items, np.array([name and int(name) for name in dataset.labels], object)
    return dataset.items, dataset.labels


@contextmanager
def working(notes: list[str]) -> Iterator[None]:
    """Show progress, and keep what the work warns of as notes for the summary."""
    with showing_progress(), warnings.catch_warnings(record=True) as caught:
        yield
    ours = (str(warning.message) for warning in caught if warning.category is UserWarning)
    notes += dict.fromkeys(ours)


def require_csv(out: Path) -> None:
    if out.is_dir() or out.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"The results cannot be written to {out}. Give --out a .csv file's name.")
