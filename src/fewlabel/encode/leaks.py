"""A DataFrame from Python, rid of what gives its labels away. The readers do this for files."""

from typing import Any

import numpy as np
import pandas as pd

from fewlabel.dataset.leaks import find_leaks
from fewlabel.encode.items import Items
from fewlabel.errors import warn


def without_leaks(items: Items, y: Any, unlabeled: object) -> Items:
    """A leaking column is emptied, so the encoder skips it and the others keep their places."""
    if not isinstance(items, pd.DataFrame):
        return items
    leaks = find_leaks(items, y, unlabeled)
    for note in leaks.notes:
        warn(f"{note} In Python that is fewlabel.fit(..., keep=...).", stacklevel=3)
    if leaks.notes:
        items = items.copy(deep=False)
        for name, cells in (leaks.untagged | dict.fromkeys(leaks.columns, np.nan)).items():
            items[name] = cells
    return items
