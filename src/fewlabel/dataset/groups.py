"""The column that says which rows are of one customer, patient or source."""

from typing import Any

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Mask
from fewlabel.dataset.columns import column_kind
from fewlabel.io.parsing.cells import as_text
from fewlabel.io.parsing.identifiers import is_id_name

FEWEST_GROUPS = 5
"""With several labels each. Fewer could be chance, or the first values of a sorted column."""
MOST = 0.5
SELDOM = 0.3
"""As a share of how often a labelled row has a labelled sibling. By chance it would be 1."""


def find_group_column(table: pd.DataFrame, labels: Array, known: Mask) -> Any:
    """The column by whose values the rows were labelled, or None.

    Its sign is that labelled rows have labelled siblings, which the other rows lack. A test on
    single rows would then lean on help that no prediction gets.
    """
    classes = len(set(labels[known].tolist()))
    counts = {name: _labeled_groups(column, known) for name, column in table.items()}
    found = [name for name, count in counts.items() if count > classes]
    found = [name for name in found if column_kind(table[name]) != "date"]
    return max(found, key=lambda name: (names_groups(table[name]), -counts[name]), default=None)


def names_groups(column: pd.Series) -> bool:
    """Whether it does no more than that. A customer's income marks their rows, but is data too."""
    return column_kind(column) == "category" or is_id_name(str(column.name))


def _labeled_groups(column: pd.Series, known: Mask) -> int:
    """How many of the column's values have labels, if it shows the sign. Else 0."""
    labeled = as_text(column[known])
    sizes = labeled[labeled != ""].value_counts()
    with_siblings = sizes[sizes > 1].sum() / max(len(labeled), 1)
    if (sizes > 1).sum() < FEWEST_GROUPS or with_siblings < MOST:
        return 0
    others = as_text(column[~known])
    if len(others) == 0 or others.isin(sizes.index).mean() > SELDOM * with_siblings:
        return 0
    # The other rows come in such groups too. A column that leaks the label has none there.
    other_sizes = others[others != ""].value_counts()
    repeated = other_sizes[other_sizes > 1]
    is_alike = len(repeated) >= FEWEST_GROUPS and np.sum(repeated) >= MOST * len(others)
    return len(sizes) if is_alike else 0
