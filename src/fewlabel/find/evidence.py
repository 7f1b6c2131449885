"""Which labels can tell how large the class is, given how each came to be labelled."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc, betainc

from fewlabel.arrays import Array, Floats, Ints, Mask
from fewlabel.diagnostics.folds import independence_of
from fewlabel.find.census import Tally
from fewlabel.labels import FOLDS, INFORMATIVE, NEVER_TESTED, RANDOM, held_out_folds

UNLIKELY = 0.01
"""Labels were not drawn as assumed if chance would this seldom give any like them."""
HARD, HUNTED_DOWN_TO = 0.75, 0.25
"""An other is hard if it outscores this share of the unlabelled items. A hunt that met such others
is taken to have gone down to this quantile of their scores."""


@dataclass
class Evidence:
    """An entry of each array for each item."""

    members: Mask
    others: Mask
    """The labelled items of the class, and those of any other."""
    picked: Array
    groups: Ints
    tested: Mask
    """The labels that can be held out, and were not chosen for having been predicted wrongly."""

    @property
    def unlabeled(self) -> Mask:
        return ~self.members & ~self.others

    @property
    def fair(self) -> Mask:
        return self.tested & ~np.isin(self.picked, [INFORMATIVE, *NEVER_TESTED])

    @property
    def own(self) -> Mask:
        """With nothing left unlabelled, the user's labels are no sample but all that there is."""
        return self.fair & (self.picked != RANDOM) & self.unlabeled.any()

    def folds(self, rows: Ints, seed: int) -> list[Ints]:
        """Places among `rows`, to hold out in turn.

        What a hunt found stays in view, as it does for the members that are still missing. Hiding
        it too would make the user's own members look hard to find, and so the class too large.
        """
        codes = np.select([self.members[rows], self.others[rows]], [0, 1], -1)
        return held_out_folds(codes, FOLDS, seed, self.groups[rows])

    def unmarked_hunt(self, scores: Floats) -> Mask:
        """The best-scored items if the user's own others lie among them far too often, else none.

        Then the user has checked the top of an earlier ranking, and has not said so.
        """
        theirs = scores[self.others & self.own]
        if not len(theirs):
            return np.zeros(len(scores), bool)
        hard = theirs[theirs > np.quantile(scores[self.unlabeled], HARD)]
        by_chance = bdtrc(len(hard) - 1, len(theirs), 1 - HARD)
        return scores >= (np.quantile(hard, HUNTED_DOWN_TO) if by_chance < UNLIKELY else np.inf)

    def tally(self, hunted: Mask) -> Tally:
        """Any labels of the user's own among the `hunted` items were met, not sampled."""
        worth = self.tested.astype(float)
        worth[self.tested] = independence_of(self.groups[self.tested])
        own = self.own & ~hunted
        kinds = [worth * how * side for how in (own, ~own) for side in (self.members, self.others)]
        unlabeled = self.unlabeled if self.unlabeled.any() else self.tested  # New items like these.
        return Tally._make([*kinds, ~self.tested, unlabeled, ~hunted])

    def bound_for(self, recall: float, certainty: float, scores: Floats) -> float | None:
        """A score that this share of all members reaches, whatever their distribution.

        It is an order statistic of the fair members' held-out scores (Wilks 1941). None if they
        are too few for even the lowest to be that certain.
        """
        fair = self.members & self.fair
        count = len(np.unique(self.groups[fair]))
        places = np.linspace(1, max(count, 1), 1000)
        holds = betainc(places, count + 1 - places, 1 - recall) >= certainty
        if count < 2 or not holds[0]:
            return None
        return float(np.quantile(scores[fair], (places[holds].max() - 1) / (count - 1)))
