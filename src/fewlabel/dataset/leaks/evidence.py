"""Whether something that some rows have is found only where there is a label."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtrc, gammaln

from fewlabel.arrays import Array, Mask
from fewlabel.io.parsing.cells import as_text, as_texts

MOST_LABELED = 2000
GLANCE = 500
"""So many unlabelled rows clear nearly every honest column."""
CHANCE = 1e-3
"""How seldom luck alone may make any column of a table look like a leak."""


class Evidence:
    """The rows to judge by. `has` is always a mask over `labeled`, and `strays` counts the
    `unlabeled` rows that have the same thing."""

    def __init__(self, table: pd.DataFrame, labels: Array, known: Mask) -> None:
        random = np.random.default_rng(0)
        labeled, unlabeled = (random.permutation(np.flatnonzero(rows)) for rows in (known, ~known))
        kept = min(1, MOST_LABELED / len(labeled))
        self.unlabeled = unlabeled[: max(MOST_LABELED, round(kept * len(unlabeled)))]
        labeled, self._table = labeled[:MOST_LABELED], table
        self.known, self.labeled, self.chance = known, labeled, CHANCE / table.shape[1]
        self.codes, names = pd.factorize(as_text(pd.Series(labels[labeled])))
        self.names: list[str] = names.str.lower().tolist()
        self.sizes = np.bincount(self.codes)

    @cached_property
    def is_repeat(self) -> Mask:
        """A repeated row shares all its values with its twin, which proves nothing."""
        return as_texts(self._table.iloc[self.labeled, :30]).duplicated().to_numpy()

    def by_class(self, has: Mask) -> Array:
        return np.bincount(self.codes[has], minlength=len(self.sizes))

    def is_widespread(self, has: Mask) -> bool:
        """Whether it marks much of the labelled rows or just one class, and not a few odd rows."""
        counts = self.by_class(has)
        whole_class = (counts >= np.maximum(0.8 * self.sizes, 3)) & (counts >= 0.9 * has.sum())
        return bool(has.mean() >= 0.25 or whole_class.any())

    def is_exclusive(self, has: Mask, strays: int) -> bool:
        """Whether the labelled rows hold nearly all of it, beyond chance."""
        count, labeled, unlabeled = int(has.sum()), len(has), len(self.unlabeled)
        # The honest sign of a rare class, most of which is labelled, has few strays too.
        is_general = has.mean() >= 0.4 and np.count_nonzero(self.by_class(has)) > 1
        allowed = count // (4 if is_general else 10)
        if count < 2 or strays > min(allowed, has.mean() * unlabeled / 20):
            return False
        ways = _log_choose(labeled, count) + _log_choose(unlabeled, strays)
        return bool(ways - _log_choose(labeled + unlabeled, count + strays) < np.log(self.chance))

    def is_in_every_class(self, has: Mask, strays: int, most_share: float) -> bool:
        """Whether each class has it, but at most `most_share` of the unlabelled rows.

        Those rows are some mix of the classes, so no sizes of the classes could explain that.
        """
        share, counts = (strays + 1) / (len(self.unlabeled) + 1), self.by_class(has)
        if len(counts) < 2 or share > most_share or has.mean() < 0.6:
            return False
        luck = bdtrc(counts - 1, self.sizes, share)
        return bool(np.quantile(luck, 0.9) < 0.1 and np.sort(luck)[:5].prod() < self.chance)


def _log_choose(total: int, chosen: int) -> float:
    return float(gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1))
