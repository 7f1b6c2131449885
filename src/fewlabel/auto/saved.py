"""What `auto` saves of its ensemble, to label new items."""

from collections.abc import Callable

import numpy as np

from fewlabel.arrays import Floats, Ints, normalize_rows, sharpen
from fewlabel.auto.baseline import Models
from fewlabel.auto.distil import RadialNetwork
from fewlabel.auto.finish import Finish
from fewlabel.auto.learners.learned_distance import in_learned_space
from fewlabel.auto.settings import COUNTING_POWER, LEAST_STORED_SHARE
from fewlabel.auto.sizes import size_factors
from fewlabel.auto.task import Predictor
from fewlabel.diagnostics.outliers import DistanceToLabels
from fewlabel.encode.reduce import Projection
from fewlabel.runtime.parallel import blocks, stack_blocks
from fewlabel.store.model import Stored


class SupervisedPart(Stored, tag="SupervisedPart"):
    """The scores that the supervised models alone would give."""

    def __init__(self, models: Models, finish: Finish) -> None:
        self.models, self.finish = models, finish

    def __call__(self, x: Floats) -> Floats:
        return self.finish.scores(np.sum([weight * model(x) for weight, model in self.models], 0))


class DistilledEnsemble(Predictor, tag="DistilledEnsemble"):
    """A network on the distance that `axes` give, less sure of items far from all labels.

    A smooth network cannot follow the rules that trees find, so those keep their `share`.
    """

    network: RadialNetwork
    distance: DistanceToLabels
    supervised: SupervisedPart | None = None
    share = 0.0
    factors: Floats | None = None

    def __init__(self, projection: Projection, axes: Floats, is_tabular: bool) -> None:
        self.projection, self.axes, self.is_tabular = projection, axes, is_tabular

    def learn(self, x: Floats, rows: Ints, targets: Floats, seed: int) -> None:
        """The `targets` are for these `rows` of `x`."""
        parts = blocks(len(rows), x.shape[1])
        learned = stack_blocks(lambda part: self.embed(x[rows[part]]), parts)
        self.network = RadialNetwork(learned, targets, seed)

    def misfit(self, x: Floats, targets: Floats) -> float:
        return float(((self._scores(x) - targets) ** 2).sum())

    def mix_in(self, supervised: SupervisedPart, x: Floats, targets: Floats) -> None:
        """With the share that comes nearest to the `targets`, by least squares."""
        smooth = self._scores(x)
        step, missed = supervised(x) - smooth, targets - smooth
        share = min(1.0, float((step * missed).sum() / ((step**2).sum() + 1e-12)))
        if share >= LEAST_STORED_SHARE:
            self.supervised, self.share = supervised, share

    def keep_counts(self, x: Floats, targets: Floats) -> None:
        """Predict each class as often as the `targets` do. A blur would lose the rare ones."""
        votes, wanted = (sharpen(scores, COUNTING_POWER) for scores in (self._scores(x), targets))
        self.factors = size_factors(votes, wanted.mean(0) + 1 / len(x)) ** (1 / COUNTING_POWER)

    def __call__(self, x: Floats, device: str) -> Floats:
        return self.tempered(x, lambda part: self._scores(x[part]))

    def _scores(self, x: Floats) -> Floats:
        scores = self.network(self.embed(x))
        if self.supervised:
            scores += self.share * (self.supervised(x) - scores)
        return scores if self.factors is None else normalize_rows(scores * self.factors)

    def embed(self, x: Floats) -> Floats:
        return in_learned_space(self.projection(x.astype(float)), self.axes, self.is_tabular)

    def tempered(self, x: Floats, guess: Callable[[slice], Floats]) -> Floats:
        """The `guess` for each block of `x`, with less confidence in remote items."""
        parts = blocks(len(x), x.shape[1] + self.network.weights.shape[1], 2**19)
        return stack_blocks(lambda part: self.distance.temper(guess(part), x[part]), parts)
