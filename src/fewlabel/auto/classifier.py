"""`auto`: several cheap learners, weighted by cross-validation, distilled into one model."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Floats, Ints, one_hot
from fewlabel.auto.calibrate import Calibration
from fewlabel.auto.distil import RadialNetwork
from fewlabel.auto.extend import extend
from fewlabel.auto.novelty import Remoteness
from fewlabel.auto.propose import in_learned_space
from fewlabel.auto.samples import graph_rows, require_memory_for, trial_rows
from fewlabel.auto.trial import Trial
from fewlabel.dataset.groups import find_group_column
from fewlabel.diagnostics.assessment import Assessment, assess
from fewlabel.diagnostics.outliers import tempered
from fewlabel.encode.image.images import KeepImages
from fewlabel.encode.reduce import sample_rows
from fewlabel.labels import UNLABELED, as_groups, as_labels, as_picked, encode_labels, is_labeled
from fewlabel.methods.base import Method
from fewlabel.methods.parameters import Positive
from fewlabel.runtime.parallel import blocks, stack_blocks
from fewlabel.runtime.progress import stage

DISTILLED_ROWS = 20_000
FEWEST_NETWORK_SECONDS = 10
UNSAVED = ("held_out_", "assessment_", "_groups")
"""These are about the items that were fitted, and `predict` has no use for them."""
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
        interval. `basis` says what they rest on. None if there are too few labels to check, which
        `estimate_note_` explains.
    labels_only_
        The same estimate for what the labels alone would give.
    unlabeled_helped_
        Whether the held-out labels were guessed significantly better with the unlabelled items.
    weights_
        Each learner's share of the blend.
    assessment_
        The estimate with the figures for each class and the predictions that can be accepted
        unchecked. It is not saved.
    held_out_
        The guesses for labelled items from runs that did not see their labels. It is not saved.

    >>> X, y = [[0], [1], [2], [8], [9], [10]], ["low", None, "low", "high", None, "high"]
    >>> AutoClassifier(random_state=0).fit(X, y).predict([[1.5], [7]])
    array(['low', 'high'], dtype=object)
    """

    time_budget: Positive | None = None
    use_unlabeled: bool = True

    def fit(self, X: Any, y: Any, picked: Any = None, groups: Any = None) -> Self:
        """`picked` says of each item whether it was "random", "informative" or "corrected".

        The last two are no fair sample, and stay out of the estimate. `groups` names each item's
        customer, patient or source, whose labels are held out together. By default a table's
        columns are searched for such a one.
        """
        labels = as_labels(y)
        picked, known = as_picked(picked, len(labels)), is_labeled(labels, self.unlabeled)
        if groups is None and isinstance(X, pd.DataFrame) and len(X) == len(labels):
            name = find_group_column(X, labels, known) if X.columns.is_unique else None
            groups = None if name is None else X[name]
        self._groups = as_groups(groups, picked)
        super().fit(X, y)
        self.assessment_ = found = self._assess(encode_labels(y, self.unlabeled)[1], picked)
        self.estimate_, self.estimate_note_ = found.estimate, found.note
        self.labels_only_, self.unlabeled_helped_ = found.labels_only, found.unlabeled_helped
        return self

    def fit_and_assess(self, X: Any, y: Any, picked: Any, groups: Any) -> Assessment:
        return self.fit(X, y, picked, groups).assessment_

    def _assess(self, codes: Ints, picked: Array) -> Assessment:
        if self.all_alike_:
            return Assessment(note=ALL_ALIKE, held_out=self.held_out_)
        guesses, revised = (
            self.label_distributions_,
            self.distiller_.changed if self.distiller_ else 0,
        )
        found = assess(self.held_out_, codes, guesses, picked, is_calibrated=True, revised=revised)
        return found if self.use_unlabeled else replace(found, unlabeled_helped=None)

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
            trial = GraphTrial(x, codes, self._groups, trial_rows(codes), seed)
        if not trial.is_promising():
            return None
        left = self.time_budget and max(self.time_budget - (perf_counter() - start), 0.1)
        method = GraphDistill(time_budget=left, scale=False, device=self.device, random_state=seed)
        distiller = CalibratedDistiller(x, codes, trial, method)
        self.weights_ = {"graph-distill": 1.0}
        self.held_out_ = trial.held_out.renumbered(trial.rows, self.class_codes_)
        return distiller if distiller.has_learned else None

    def _fit_vectors(self, x: Floats, codes: Ints, seed: int, start: float) -> Floats:
        tried, graphed = trial_rows(codes), graph_rows(codes)
        require_memory_for(x, len(self.classes_), len(tried), len(graphed))
        with stage("Trying the learners"):
            groups = self._groups[tried]
            trial = Trial(x[tried], codes[tried], groups, self.encoder_, seed, self.use_unlabeled)
        calibrate = Calibration(trial.held_out_blend, trial.folds.truth, trial.importance)
        held_out = trial.folds.outcome(
            calibrate(trial.held_out_blend), trial.baseline.held_out_blend(), calibrate(trial.blend)
        )
        self.held_out_ = held_out.renumbered(tried, self.class_codes_)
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

    def _predict_proba(self, x: Floats) -> Floats:
        if self.distiller_:
            return self.distiller_(x, self.device)
        return self._in_blocks(x, lambda part: self.network_(self._learned(x[part])))

    def _in_blocks(self, x: Floats, guess: Callable[[slice], Floats]) -> Floats:
        """The `guess` for each block of `x`, less sure of items that are far from all labels."""
        parts = blocks(len(x), x.shape[1] + len(self.classes_), 2**19)
        return stack_blocks(lambda part: self.remoteness_.temper(guess(part), x[part]), parts)

    def _state(self) -> dict[str, Any]:
        return {name: value for name, value in super()._state().items() if name not in UNSAVED}

    def _learned(self, x: Floats) -> Floats:
        """Items in the space of the learned distance."""
        z = self.projection_(x.astype(float))
        return in_learned_space(z, self.axes_, self.encoder_.is_tabular)
