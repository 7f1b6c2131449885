"""What passes between a command's files and a method."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from fewlabel.arrays import Array
from fewlabel.dataset.dataset import Dataset
from fewlabel.dataset.schema import TypedTable
from fewlabel.errors import InputError
from fewlabel.runtime.progress import showing_progress
from fewlabel.store.checkpoint import checkpoints

CHECKPOINTS = ".checkpoints"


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


def resumable(out: Path) -> AbstractContextManager[None]:
    """Networks keep checkpoints in `out` until the block ends, so write the results inside it."""
    return checkpoints(out / CHECKPOINTS)


def protect(inputs: Iterable[Path], replaced: Iterable[Path]) -> None:
    """Refuse to write over an input."""
    for source, target in product(inputs, replaced):
        if source.exists() and target.exists() and source.samefile(target):
            raise InputError(f"The results would replace the input {source}. Name another --out.")


def require_csv(out: Path) -> None:
    if out.is_dir() or out.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"The results cannot be written to {out}. Give --out a .csv file's name.")
