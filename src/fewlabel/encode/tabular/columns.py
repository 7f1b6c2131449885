"""Numbers, dates and categories as vectors in which no column outweighs the others."""

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Floats, one_hot
from fewlabel.encode.reduce import EMBEDDING_VARIANCE
from fewlabel.io.parsing.categories import one_spelling_of_truths, respelled
from fewlabel.io.parsing.cells import STR, distinct
from fewlabel.store.model import Stored

LONG_TAIL_SKEW = 2.0
USUAL_CATEGORIES, COVERED = 100, 0.9
"""So many of a column's commonest values are enough, if they fill this share of its cells."""
MOST_CATEGORIES, MOST_CATEGORY_CELLS = 2000, 2**27
"""Otherwise every value that repeats gets one, as far as half a gigabyte holds their columns."""
NUMBER_STEP = 2**-40
"""Between the numbers of the other values. float32 holds 16 million multiples of it exactly."""
PERIODS = (365.2425, 7, 1)
LIMIT = 1e6  # Far beyond any scaled value, and its square still fits in float32.


class Numbers(Stored, tag="Numbers"):
    """Fills blanks with the median and, if `scale`, draws in long tails and standardises."""

    def __init__(self, x: Array, scale: bool | str) -> None:
        x = x.astype(float)
        blank = ~np.isfinite(x)
        self.median = np.median(x, axis=0)
        for column in np.flatnonzero(blank.any(0)):
            present = x[~blank[:, column], column]
            self.median[column] = np.median(present) if len(present) else 0
        # That a cell is blank may itself tell the class.
        self.often_blank = np.flatnonzero((blank.mean(0) > 0.05) & ~blank.all(0))
        x = np.where(blank, self.median, x)
        self.tailed, self.tail_unit = np.empty(0, int), np.empty(0)
        self.centre: Floats = np.zeros(x.shape[1])
        self.spread = np.ones(x.shape[1])
        self.is_embedding = scale == "auto" and _is_embedding(x)
        if self.is_embedding:
            self.centre = x.mean(0)
            self.spread *= np.sqrt(x.var(0).sum() / min(x.shape[1], EMBEDDING_VARIANCE))
        elif scale:
            self._fit_each_column(x)
        elif x.any() and not LIMIT**-2 < np.abs(x).max() <= LIMIT:
            # float32 would lose these. With one unit for all, distances keep their proportions.
            self.centre = x.mean(0)
            self.spread *= _deviations(x).max() or 1

    def _fit_each_column(self, x: Floats) -> None:
        standard = (x - x.mean(0)) / np.maximum(_deviations(x), 1e-300)
        self.tailed = np.flatnonzero(np.abs((standard**2 * standard).mean(0)) > LONG_TAIL_SKEW)
        deviations = np.abs(x[:, self.tailed] - self.median[self.tailed])
        self.tail_unit = np.array([np.median(d[d > 0]) if d.any() else 1 for d in deviations.T])
        x = self._compress_tails(x)
        low, high = np.quantile(x, [0.001, 0.999], axis=0, method="nearest")
        # By its deviation alone, a column that is nearly constant would have huge rare values.
        spread = np.maximum(_deviations(x), (high - low) / 4)
        self.centre = x.mean(0)
        self.spread = np.where(np.ptp(x, axis=0) > 0, spread, np.maximum(np.abs(self.centre), 1))

    def _compress_tails(self, x: Floats) -> Floats:
        tails = (x[:, self.tailed] - self.median[self.tailed]) / self.tail_unit
        x[:, self.tailed] = np.arcsinh(tails)
        return x

    def __call__(self, x: Array) -> Floats:
        blank = ~np.isfinite(x)
        x = self._compress_tails(np.where(blank, self.median, x))
        x -= self.centre
        x /= self.spread
        scaled = np.clip(x, -LIMIT, LIMIT, out=x).astype(np.float32)
        return np.hstack([scaled, blank[:, self.often_blank]]) if self.often_blank.size else scaled

    def invert(self, scaled: Floats) -> Floats:
        """Rows in their own units again."""
        x = scaled[:, : len(self.centre)] * self.spread + self.centre
        x[:, self.tailed] = np.sinh(x[:, self.tailed]) * self.tail_unit + self.median[self.tailed]
        return x


def _deviations(x: Floats) -> Floats:
    """Each column's, even where the squares would leave the range of floats."""
    powers = np.frexp(np.abs(x).max(0))[1]
    return np.ldexp(np.ldexp(x, -powers).std(0), powers)


def _is_embedding(x: Floats) -> bool:
    """Whether rows have length 1, or columns are centred and fade as principal components do.

    The sizes of such columns mean something, and standardising them would amplify their noise.
    """
    spreads = _deviations(x)
    if x.shape[1] < 8 or not spreads.all() or spreads.max() > min(30 * float(spreads.min()), 1e100):
        return False
    lengths = np.linalg.norm(x, axis=1)
    centred = (np.abs(x.mean(0)) < 0.1 * spreads).all()
    fading = (spreads[1:] < 1.15 * spreads[:-1]).all() and spreads[-1] < 0.8 * spreads[0]
    return bool(np.allclose(lengths, 1, atol=0.01) or (centred and fading))


def days(dates: pd.Series) -> Floats:
    """Since 1970. pandas would count in nanoseconds, which end in 2262."""
    return (dates.to_numpy() - np.datetime64(0, "D")) / np.timedelta64(1, "D")


def cycles(dates: pd.Series) -> Floats:
    """Each date's place in the year, the week and the day, as points on circles.

    The circles are small, so that together they count for less than the date itself.
    """
    angles = 2 * np.pi * days(dates)[:, None] / np.array(PERIODS)
    return np.nan_to_num(np.hstack([np.sin(angles), np.cos(angles)]) / 2).astype(np.float32)


class Categories(Stored, tag="Categories"):
    """A column for each of the commonest values. Lone, blank and new values are all zeros.

    All other values share a last column, in which each has a number of its own. It is too small to
    move any distance, and lets `auto` target-encode a category of any number of values.
    """

    numbered = 0
    """How many of the last `values` share that column."""

    def __init__(self, column: pd.Series) -> None:
        codes, values = distinct(column)
        counts = np.bincount(codes[codes >= 0])
        ranked = [value for _, value in sorted(zip((-counts).tolist(), values, strict=True))]
        count, repeated = USUAL_CATEGORIES, int((counts > 1).sum())
        if np.sort(counts)[-count:].sum() < COVERED * counts.sum():
            count = max(count, min(MOST_CATEGORIES, MOST_CATEGORY_CELLS // len(column), repeated))
        self.values = one_spelling_of_truths(ranked[: max(count, repeated)])
        self.numbered = max(0, len(self.values) - count)

    @property
    def width(self) -> int:
        return len(self.values) - max(0, self.numbered - 1)

    def __call__(self, column: pd.Series) -> Floats:
        places, (codes, values) = {v: at for at, v in enumerate(self.values)}, distinct(column)
        if not all(value in places for value in values):
            values = respelled(pd.Series(values, dtype=STR), self.values).tolist()
        codes = np.array([*(places.get(value, -1) for value in values), -1])[codes]
        cells = one_hot(codes, self.width)
        if self.numbered:
            cells[:, -1] = NUMBER_STEP * np.maximum(codes - (self.width - 2), 0)
        return cells
