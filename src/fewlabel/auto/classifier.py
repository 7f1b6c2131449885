"""`auto`: several cheap learners, weighted by cross-validation, distilled into one model."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, Self

import numpy as np

from fewlabel.arrays import Array, Floats, Ints, one_hot
from fewlabel.auto.calibrate import Calibration
from fewlabel.auto.distil import RadialNetwork
from fewlabel.auto.extend import extend
from fewlabel.auto.novelty import Remoteness, tempered
from fewlabel.auto.propose import in_learned_space
from fewlabel.auto.samples import graph_rows, require_memory_for, trial_rows
from fewlabel.auto.trial import Trial
from fewlabel.encode.image.images import KeepImages
from fewlabel.encode.reduce import sample_rows
from fewlabel.errors import InputError
from fewlabel.evaluate.estimate import Check, HeldOut, judge
from fewlabel.labels import UNLABELED, as_labels, encode_labels
from fewlabel.methods.base import Method
from fewlabel.methods.parameters import Positive
from fewlabel.runtime.parallel import blocks, stack_blocks
from fewlabel.runtime.progress import stage

DISTILLED_ROWS = 20_000
FEWEST_NETWORK_SECONDS = 10
ALL_ALIKE = "The accuracy cannot be estimated: all items look the same once they are encoded."


class AutoClassifier(Method):
    """Label items from a few labels, with nothing to tune.

    Parameters
    ----------
    time_budget
        Seconds for learning. The learners always run on a sample of some thousands of items. If
        running them on the rest too would pass the budget, the distilled model labels those.
        Many small images go to `graph-distill`, which trains for all of the budget.
    use_unlabeled
        False keeps only the learners that work from the labels alone.

    Attributes
    ----------
    estimate_
        `accuracy`, `low` and `high`: the expected accuracy on the unlabelled items, and its 90%
        interval. None if there are too few labels to check, which `estimate_note_` explains.
    labels_only_
        The same estimate for what the labels alone would give.
    unlabeled_helped_
        Whether the held-out labels were guessed better with the unlabelled items than without.
    weights_
        Each learner's share of the blend.
    held_out_
        The guesses for labelled items from runs that did not see their labels. It is not saved.

    >>> X, y = [[0], [1], [2], [8], [9], [10]], ["low", None, "low", "high", None, "high"]
    >>> AutoClassifier(random_state=0).fit(X, y).predict([[1.5], [7]])
    array(['low', 'high'], dtype=object)
    """

    time_budget: Positive | None = None
    use_unlabeled: bool = True

    def fit(self, X: Any, y: Any, picked: Any = None) -> Self:
        """`picked` says of each item whether `suggest` gave it as "random" or "informative".

        It keeps the informative ones, which are no fair sample, out of the estimate.
        """
        how = None if picked is None else np.asarray(picked, object)
        if how is not None and how.shape != (count := len(as_labels(y)),):
            raise InputError(f"picked must have an entry for each of the {count} items.")
        super().fit(X, y)
        codes = encode_labels(y, self.unlabeled)[1]
        how = np.full(len(codes), "") if how is None else how.astype(str)
        self.estimate_, self.labels_only_, helped, self.estimate_note_ = judge(
            self.held_out_, codes, self.label_distributions_, how, is_calibrated=True
        )
        self.unlabeled_helped_ = helped if self.use_unlabeled and UNLABELED in codes else None
        if self.distiller_ and self.estimate_:
            self.estimate_ = self.distiller_.widened(self.estimate_)
        if self.all_alike_:
            self.estimate_ = self.labels_only_ = self.unlabeled_helped_ = None
            self.estimate_note_ = ALL_ALIKE
        return self

    def fit_and_check(self, X: Any, y: Any, picked: Any) -> Check:
        self.fit(X, y, picked)
        return Check(self.estimate_, self.labels_only_, self.unlabeled_helped_, self.estimate_note_)

    def twin(self) -> Method:
        return self._with(use_unlabeled=False)

    def restore(self, network: None) -> None:
        if self.distiller_:
            self.distiller_.method.restore(None)

    def _needs_sorted_codes(self) -> bool:
        return False

    def _takes_images(self) -> KeepImages:
        has_time = (self.time_budget or np.inf) >= FEWEST_NETWORK_SECONDS
        return "many" if self.use_unlabeled and has_time else False

    def _fit(self, x: Array, codes: Ints) -> Floats:
        seed, start = self._seed(), perf_counter()
        self.all_alike_ = not np.ptp(x, axis=0).any()
        self.distiller_ = self._distil_images(x, codes, seed, start) if x.ndim == 4 else None
        if self.distiller_:
            return self.distiller_.label_distributions()
        vectors = self.encoder_.switch_to_vectors(x) if x.ndim == 4 else x
        return self._fit_vectors(vectors, codes, seed, start)

    def _distil_images(self, x: Array, codes: Ints, seed: int, start: float) -> Any:
        """None if diffusion does not suit the images, or the network had too little time."""
        from fewlabel.auto.small_images import CalibratedDistiller, GraphTrial  # Loads PyTorch.
        from fewlabel.methods.graph.graph_distill import GraphDistill

        with stage("Trying diffusion"):
            trial = GraphTrial(x, codes, trial_rows(codes), seed)
        if not trial.is_promising():
            return None
        left = self.time_budget and max(self.time_budget - (perf_counter() - start), 0.1)
        method = GraphDistill(time_budget=left, scale=False, device=self.device, random_state=seed)
        distiller = CalibratedDistiller(x, codes, trial, method)
        self.weights_ = {"graph-distill": 1.0}
        self._hold_out(*trial.held_out)
        return distiller if distiller.has_learned else None

    def _fit_vectors(self, x: Floats, codes: Ints, seed: int, start: float) -> Floats:
        tried, graphed = trial_rows(codes), graph_rows(codes)
        require_memory_for(x, len(self.classes_), len(tried), len(graphed))
        with stage("Trying the learners"):
            trial = Trial(x[tried], codes[tried], self.encoder_, seed, self.use_unlabeled)
        held_out = trial.ballot.held_out_blend()
        calibrate = Calibration(held_out, trial.folds.truth, trial.importance)
        alone = trial.baseline.held_out_blend()
        self._hold_out(tried[trial.folds.rows], calibrate(held_out), alone)
        self.weights_, self.projection_ = trial.ballot.weights, trial.projection
        self.axes_ = trial.axes

        # One more run costs about a third of the trial's six, which ran side by side, and an item
        # outside the graphs a fifth of one inside.
        runs = (len(graphed) + (len(x) - len(graphed)) / 5) / len(tried)
        needed = (perf_counter() - start) * (1 + runs / 3)
        rows, blend, kept = tried, trial.blend, trial.kept
        if len(tried) < len(x) and needed < (self.time_budget or np.inf):
            with stage("Labelling every item") as done:
                rows = np.arange(len(x))
                blend, kept = extend(trial, x, codes, graphed, self.device, done)

        def targets(some: Ints | slice) -> Floats:
            given = codes[rows[some]]
            result, known = tempered(calibrate(blend[some]), kept[some]), given != UNLABELED
            result[known] = calibrate(one_hot(given[known], len(self.classes_)))
            return result

        with stage("Distilling the model"):
            taught = sample_rows(np.arange(len(rows)), DISTILLED_ROWS)
            parts = blocks(len(taught), x.shape[1])
            learned = stack_blocks(lambda part: self._learned(x[rows[taught[part]]]), parts)
            self.network_ = RadialNetwork(learned, targets(taught), seed)
            self.remoteness_ = Remoteness(x[graphed[codes[graphed] != UNLABELED]], x)
            return self._in_blocks(x, targets) if len(rows) == len(x) else self._predict_proba(x)

    def _hold_out(self, rows: Ints, *by_code: Floats) -> None:
        self.held_out_ = HeldOut(rows, *(guesses[:, self.class_codes_] for guesses in by_code))

    def _predict_proba(self, x: Floats) -> Floats:
        if self.distiller_:
            return self.distiller_(x, self.device)
        return self._in_blocks(x, lambda part: self.network_(self._learned(x[part])))

    def _in_blocks(self, x: Floats, guess: Callable[[slice], Floats]) -> Floats:
        """The `guess` for each block of `x`, less sure of items that are far from all labels."""
        parts = blocks(len(x), x.shape[1] + len(self.classes_), 2**19)
        return stack_blocks(lambda part: self.remoteness_.temper(guess(part), x[part]), parts)

    def _state(self) -> dict[str, Any]:
        return {name: value for name, value in super()._state().items() if name != "held_out_"}

    def _learned(self, x: Floats) -> Floats:
        """Items in the space of the learned distance."""
        z = self.projection_(x.astype(float))
        return in_learned_space(z, self.axes_, self.encoder_.is_tabular)
