"""A column that was put right on the labelled rows, and holds like values by chance elsewhere.

By itself it looks like an honest one. But if the other columns tell the class, a column that truly
tells it too must go together with them on every row, and not just on the labelled ones.
"""

from typing import Any

import numpy as np
import pandas as pd

from fewlabel.arrays import Floats, Ints
from fewlabel.dataset.leaks.evidence import Evidence
from fewlabel.io.parsing.cells import as_text, distinct
from fewlabel.io.parsing.numbers import plain_floats

MOST_ROWS, MOST_COLUMNS, MOST_DRAWN = 1000, 100, 20_000
MORE_UNLABELED = 5
"""What shows on the labelled rows cannot be missed on this many times as many others."""


def random_elsewhere(table: pd.DataFrame, evidence: Evidence) -> list[Any]:
    """The columns that match the labels, but have nothing to do with the rest elsewhere."""
    given = table.iloc[evidence.labeled]
    suspects = [name for name, cells in given.items() if _matches_the_labels(cells, evidence)]
    if not suspects:
        return []
    others = table.drop(columns=suspects).iloc[:, :MOST_COLUMNS]
    if others.empty:
        return []
    once = np.flatnonzero(~evidence.is_repeat)[: MOST_ROWS // MORE_UNLABELED]
    if not _are_alike(others.iloc[evidence.labeled[once]], evidence.codes[once], 1000):
        return []
    leaks = []
    for name in suspects:
        rows, guesses = _guesses(table[name], evidence)
        counts = np.bincount(guesses, minlength=len(evidence.sizes))
        is_enough = counts >= MORE_UNLABELED * np.bincount(
            evidence.codes[once], minlength=len(counts)
        )
        if is_enough.mean() > 0.8 and not _are_alike(others.iloc[rows], guesses, 30):
            leaks.append(name)
    return leaks


def _ordered(cells: pd.Series) -> Floats:
    """Numbers as they are, and anything else as a number for each value. Blanks are NaN."""
    if cells.dtype.kind in "biuf":
        return cells.to_numpy(float, na_value=np.nan)
    numbers = plain_floats(text := as_text(cells))
    return distinct(text)[0].astype(float) if numbers is None else numbers


def _matches_the_labels(given: pd.Series, evidence: Evidence) -> bool:
    """Whether sorting by these cells of the labelled rows sorts the classes, beyond chance."""
    codes = evidence.codes[np.argsort(_ordered(given), kind="stable")]
    repeated = codes[1:][codes[1:] == codes[:-1]]
    luck = np.log(evidence.sizes[repeated] / len(codes)).sum()
    return bool(len(repeated) >= 0.95 * len(codes) - len(evidence.sizes) and luck < np.log(0.005))


def _guesses(column: pd.Series, evidence: Evidence) -> tuple[Ints, Ints]:
    """Unlabelled rows that have each class's values in this column, and those classes."""
    rows = evidence.unlabeled[:MOST_DRAWN]
    given, values = np.split(
        _ordered(column.iloc[np.r_[evidence.labeled, rows]]), [len(evidence.codes)]
    )
    guesses = np.full(len(rows), -1)
    for code in range(len(evidence.sizes)):
        low, high = np.quantile(given[evidence.codes == code], [0.1, 0.9], method="nearest")
        inside = np.flatnonzero((values >= low) & (values <= high))
        guesses[inside[: MOST_ROWS // len(evidence.sizes)]] = code
    return rows[guesses >= 0], guesses[guesses >= 0]


def _are_alike(table: pd.DataFrame, groups: Ints, shuffles: int) -> bool:
    """Whether rows are more alike within these groups than within any shuffled ones."""
    likeness, random = _likeness(table), np.random.default_rng(0)

    def within(groups: Ints) -> float:
        return float(np.vdot(likeness, groups[:, None] == groups))

    observed = within(groups)
    return all(within(random.permutation(groups)) < observed for _ in range(shuffles))


def _likeness(table: pd.DataFrame) -> Floats:
    """For each pair of rows: how far they agree in numbers' ranks and in other cells' letters."""
    from sklearn.feature_extraction.text import HashingVectorizer

    words = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 3), binary=True)
    total = np.zeros((len(table), len(table)))
    ranks = [np.zeros(len(table))]
    for _, cells in table.items():
        text = as_text(cells)
        if (numbers := plain_floats(text)) is None:
            vectors = words.transform(text.str[:500])
            total += (vectors @ vectors.T).toarray()
        else:
            ranks.append(pd.Series(numbers).rank(pct=True).fillna(0.5).to_numpy() * 2)
    total += np.transpose(ranks) @ np.array(ranks)
    total += total.mean() - total.mean(0) - total.mean(1)[:, None]
    np.fill_diagonal(total, 0)
    return total
