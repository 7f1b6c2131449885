"""The columns by which our own results say where each label came from."""

import numpy as np
import pandas as pd

from fewlabel.dataset.columns import named
from fewlabel.dataset.labels.column import GIVEN
from fewlabel.io.parsing.cells import STR, as_text
from fewlabel.io.parsing.numbers import read_numbers
from fewlabel.labels import CORRECTED, INFORMATIVE, RANDOM

PICKED_COLUMNS = ("picked", "label_picked")
"""The second serves where the user has a column of their own by the first name."""


def picked_column(cells: pd.DataFrame) -> str | None:
    """The column that says how the labelled items were picked."""
    for name in named(cells.columns, PICKED_COLUMNS):
        values = set(as_text(cells[name]).str.lower().unique()) - {""}
        if values and values <= {RANDOM, INFORMATIVE, CORRECTED}:
            return name
    return None


def how_picked(cells: pd.DataFrame, source: str, confidence: str) -> pd.Series:
    """For each row, how it came to be labelled, or "". The names are those of our own columns.

    A row that is marked as given, but has a prediction's confidence, is a correction.
    """
    name = picked_column(cells)
    picked = as_text(cells[name]).str.lower() if name else pd.Series("", cells.index, dtype=STR)
    sources, confidences = named(cells.columns, [source]), named(cells.columns, [confidence])
    if not (sources and confidences):
        return picked
    is_given = as_text(cells[sources[0]]).str.lower() == GIVEN
    sure = np.asarray(read_numbers(as_text(cells[confidences[0]])))
    return picked.mask(is_given & (sure > 0) & (sure < 1) & (picked == ""), CORRECTED)
