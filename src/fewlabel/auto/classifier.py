"""`auto`: several cheap learners, weighted by cross-validation, distilled into one model."""

from collections.abc import Mapping
from dataclasses import replace
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.auto.learner import StandaloneLearner
from fewlabel.auto.learners import learners_for
from fewlabel.auto.names import NamedEnsemble
from fewlabel.auto.saved import DistilledEnsemble
from fewlabel.auto.settings import FEWEST_NETWORK_SECONDS
from fewlabel.auto.task import Solution, Task
from fewlabel.auto.tuned.learner import column_to_tune
from fewlabel.auto.tuned.sign import spare_seconds
from fewlabel.dataset.groups import find_group_column
from fewlabel.diagnostics.assessment import Assessment, assess
from fewlabel.encode.image.images import KeepImages
from fewlabel.encode.items import Items
from fewlabel.encode.tunable import TunableColumn
from fewlabel.labels import (
    as_groups,
    as_labels,
    as_picked,
    encode_labels,
    is_labeled,
    require_same_order,
)
from fewlabel.methods.base import Method
from fewlabel.methods.parameters import Positive

UNSAVED = ("held_out_", "assessment_", "_groups", "_picked", "_revised", "classes")
"""These are about the items that were fitted, and `predict` has no use for them."""
ALL_ALIKE = "The accuracy cannot be estimated: all items look the same once they are encoded."


class AutoClassifier(Method):
    """Label items from a few labels, with nothing to tune.

    Parameters
    ----------
    time_budget
        Seconds for learning. The learners always run on a sample of some thousands of items. If
        running them on the rest too would pass the budget, the distilled model labels those.
        Many small images go to `graph-distill`, which trains for all of the budget. Time past 75
        seconds buys English texts a second encoder.
    use_unlabeled
        False keeps only the learners that work from the labels alone.
    classes
        The classes' names, or a dict from each to its description. Texts then need no labels.
    favor_rare
        Whether a class that would go unfound is predicted even where another is somewhat likelier.
        That is expected to cost at most about one point of accuracy. False predicts the likeliest.
    fine_tune
        Whether a text encoder that is trained on pseudo-labels joins the learners. By default it
        does if the classes show more in the wording than in the embeddings, and time allows.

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

    References
    ----------
    Van der Laan, Polley and Hubbard (2007). Super Learner. For blending by cross-validation.
    Zhou et al. (2004). Learning with Local and Global Consistency. For the graphs.

    >>> X, y = [[0], [1], [2], [8], [9], [10]], ["low", None, "low", "high", None, "high"]
    >>> AutoClassifier(random_state=0).fit(X, y).predict([[1.5], [7]])
    array(['low', 'high'], dtype=object)
    """

    time_budget: Positive | None = None
    use_unlabeled: bool = True
    classes: tuple[Any, ...] | Mapping[Any, str] | None = None
    favor_rare: bool = True
    fine_tune: bool | None = None

    def fit(self, X: Any, y: Any, picked: Any = None, groups: Any = None) -> Self:
        """`picked` says of each item whether it was "random", "informative" or "corrected".

        The last two are no fair sample, and stay out of the estimate. `groups` names each item's
        customer, patient or source, whose labels are held out together. By default a table's
        columns are searched for such a one.
        """
        require_same_order(X, y, picked, groups)
        labels = as_labels(y)
        picked, known = as_picked(picked, len(labels)), is_labeled(labels, self.unlabeled)
        if groups is None and isinstance(X, pd.DataFrame) and len(X) == len(labels):
            name = find_group_column(X, labels, known) if X.columns.is_unique else None
            groups = None if name is None else X[name]
        self._groups, self._picked = as_groups(groups, picked), picked
        super().fit(X, y)
        codes = encode_labels(y, self.unlabeled, self._declared())[1]
        self.assessment_ = found = self._assess(codes, picked)
        self.estimate_, self.estimate_note_ = found.estimate, found.note
        self.labels_only_, self.unlabeled_helped_ = found.labels_only, found.unlabeled_helped
        return self

    def fit_and_assess(self, X: Any, y: Any, picked: Any, groups: Any) -> Assessment:
        return self.fit(X, y, picked, groups).assessment_

    def _assess(self, codes: Ints, picked: Array) -> Assessment:
        if self.all_alike_:
            return Assessment(note=ALL_ALIKE)
        found = assess(
            self.held_out_,
            codes,
            self.label_distributions_,
            picked,
            is_calibrated=True,
            revised=self._revised,
            decision_weights=self.decision_weights_,
        )
        return found if self.use_unlabeled else replace(found, unlabeled_helped=None)

    def twin(self) -> Method:
        return self._with(use_unlabeled=False)

    def restore(self, network: None) -> None:
        self.predictor_.restore()

    def _declared(self) -> dict[Any, str]:
        classes = self.classes or ()
        return dict(classes) if isinstance(classes, Mapping) else dict.fromkeys(classes, "")

    def _takes_images(self) -> KeepImages:
        has_time = (self.time_budget or np.inf) >= FEWEST_NETWORK_SECONDS
        return "many" if self.use_unlabeled and has_time else False

    def _spare_seconds(self) -> float:
        return spare_seconds(self.time_budget)

    def _learn(self, items: Items, x: Array, codes: Ints) -> tuple[Array, Floats]:
        column = column_to_tune(self.encoder_, items, self.use_unlabeled and self.fine_tune)
        solution = self._solve(x, codes, column)
        return x if solution.tuned is None else solution.tuned[: len(x)], solution.probabilities

    def _fit(self, x: Array, codes: Ints) -> Floats:
        return self._solve(x, codes, None).probabilities

    def _solve(self, x: Array, codes: Ints, column: TunableColumn | None) -> Solution:
        self.all_alike_ = not np.ptp(x, axis=0).any()
        limits = self.device, self.use_unlabeled, self.time_budget, perf_counter()
        task = Task(x, codes, self._groups, self.encoder_, self._seed(), *limits)
        task = replace(task, picked=self._picked, favor_rare=self.favor_rare)
        task = replace(task, column=column, fine_tune=bool(self.fine_tune))
        named = NamedEnsemble(self.classes_[self.class_codes_.argsort()], self._declared())
        candidates = [*learners_for(task, StandaloneLearner), named]
        solution = next(filter(None, (learner.solve(task) for learner in candidates)))
        self.predictor_, self.weights_ = solution.predictor, solution.weights
        self.held_out_ = solution.held_out.renumbered(solution.tried, self.class_codes_)
        self._revised = solution.revised
        if solution.decision_weights is not None:
            self.decision_weights_ = solution.decision_weights[self.class_codes_]
        return solution

    def _predict_proba(self, x: Array) -> Floats:
        return self.predictor_(x, self.device)

    def _state(self) -> dict[str, Any]:
        return {name: value for name, value in super()._state().items() if name not in UNSAVED}

    def _upgrade(self, version: int) -> None:
        """Before format 4, the ensemble's parts were attributes of the classifier itself."""
        super()._upgrade(version)
        state = self.__dict__
        if "distiller_" in state:
            self.predictor_ = state.pop("distiller_") or _ensemble_from(state)


def _ensemble_from(state: dict[str, Any]) -> DistilledEnsemble:
    is_tabular = state["encoder_"].is_tabular
    ensemble = DistilledEnsemble(state.pop("projection_"), state.pop("axes_"), is_tabular)
    ensemble.network, ensemble.distance = state.pop("network_"), state.pop("remoteness_")
    return ensemble
