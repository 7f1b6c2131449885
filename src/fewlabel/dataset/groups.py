"""The column that says which rows are of one customer, patient or source."""

from typing import Any

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Mask
from fewlabel.dataset.kinds import column_kind
from fewlabel.io.parsing.cells import as_text
from fewlabel.io.parsing.identifiers import is_id_name

FEWEST_GROUPS = 5
"""With several labels each. Fewer could be chance, or the first values of a sorted column."""
MOST = 0.5
"""The share of rows that must have a sibling."""
SELDOM = 0.3
"""As a share of how often a labelled row has a labelled sibling. By chance it would be 1."""
SAMPLED_ROWS = 1000
"""So many unlabelled rows tell how often that is."""


def find_group_column(table: pd.DataFrame, labels: Array, known: Mask) -> Any:
    """The column by whose values the rows were labelled, or None.

    Its sign is that labelled rows have labelled siblings, which the other rows lack. A test on
    single rows would then lean on help that no prediction gets.
    """
    labeled, others = np.flatnonzero(known), np.flatnonzero(~known)
    if not (len(labeled) and len(others)):
        return None
    sample = table.iloc[np.r_[labeled, others[:: 1 + len(others) // SAMPLED_ROWS]]]
    counts = {
        name: column[: len(labeled)].nunique()
        for name, column in sample.items()
        if _shows_siblings(column, len(labeled))
        and _come_in_groups(table[name].iloc[others])
        and column_kind(table[name]) != "date"
    }
    found = [name for name, count in counts.items() if count > len(set(labels[known].tolist()))]
    return max(found, key=lambda name: (names_groups(table[name]), -counts[name]), default=None)


def names_groups(column: pd.Series) -> bool:
    """Whether it does no more than that. A customer's income marks their rows, but is data too."""
    return column_kind(column) == "category" or is_id_name(str(column.name))


def _shows_siblings(values: pd.Series, labeled: int) -> bool:
    """The first so many `values` are those of labelled rows, and the rest a sample of others."""
    codes = pd.factorize(values.map(str) if values.dtype == object else values)[0]
    own, others = codes[:labeled], codes[labeled:]
    sizes = np.bincount(own[own >= 0], minlength=1)
    with_siblings = sizes[sizes > 1].sum() / labeled
    shared = np.isin(others, own[own >= 0]).mean()
    is_usual = (sizes > 1).sum() >= FEWEST_GROUPS and with_siblings >= MOST
    return bool(is_usual and shared <= SELDOM * with_siblings)


def _come_in_groups(others: pd.Series) -> bool:
    """Whether the unlabelled rows do too. In a column that leaks the label they do not."""
    text = as_text(others)
    sizes = text[text != ""].value_counts()
    return bool((sizes > 1).sum() >= FEWEST_GROUPS and sizes[sizes > 1].sum() >= MOST * len(text))
