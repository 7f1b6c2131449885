"""The learners that see only the labelled items."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.tree import ExtraTreeClassifier

from fewlabel.arrays import Floats, Ints
from fewlabel.auto.learner import Learner, SupervisedLearner
from fewlabel.auto.settings import LEAF_VALUES_AT_ONCE, TREES
from fewlabel.auto.task import Task
from fewlabel.labels import UNLABELED
from fewlabel.runtime.parallel import blocks, parallel_map, stack_blocks


class Linear(SupervisedLearner):
    name = "linear"

    def learn(self, x: Floats, codes: Ints, task: Task) -> Floats:
        return _linear(x, codes)


class LinearByView(SupervisedLearner):
    """One for each view, so that a text or photo that is beside the point cannot drown the rest."""

    def __init__(self, view: int = 0) -> None:
        self.view, self.name = view, f"linear {view}"

    def applies(self, task: Task) -> bool:
        return len(task.encoder.widths) > 1

    def variants(self, task: Task) -> list[Learner]:
        return [LinearByView(view) for view in range(len(task.encoder.widths))]

    def learn(self, x: Floats, codes: Ints, task: Task) -> Floats:
        return _linear(_views(x, task)[self.view], codes)


class ExtraTrees(SupervisedLearner):
    """On a table's own columns. Those of an embedding mean nothing one by one."""

    name = "trees"

    def applies(self, task: Task) -> bool:
        return task.encoder.is_tabular

    def learn(self, x: Floats, codes: Ints, task: Task) -> Floats:
        return _extra_trees(_views(x, task)[0], codes, task.seed)


def _views(x: Floats, task: Task) -> list[Floats]:
    return np.split(x, np.cumsum(task.encoder.widths)[:-1], axis=1)


def _linear(x: Floats, codes: Ints) -> Floats:
    known = codes != UNLABELED
    model = LogisticRegression(max_iter=1000, tol=1e-3).fit(x[known], codes[known])
    parts = blocks(len(x), x.shape[1] + len(model.classes_), 2**22)
    return stack_blocks(lambda part: model.predict_proba(x[part]).astype(np.float32), parts)


def _extra_trees(x: Floats, codes: Ints, seed: int) -> Floats:
    """scikit-learn's forest takes twice as long, which makes `auto` on digits a fifth slower."""
    x, known = np.asarray(x, np.float32), codes != UNLABELED
    labeled, labels = x[known], codes[known]
    votes = np.zeros((len(x), labels.max() + 1), np.float32)

    tree = ExtraTreeClassifier(random_state=np.random.RandomState(seed))  # Each fit draws anew.

    def grow() -> tuple[Any, Floats]:
        with config_context(skip_parameter_validation=True):
            grown = tree.fit(labeled, labels, check_input=False).tree_
        return grown, grown.value[:, 0].astype(np.float32)

    def vote(trees: list[tuple[Any, Floats]], part: slice) -> None:
        block = np.ascontiguousarray(x[part])
        for nodes, shares in trees:
            votes[part] += shares.take(nodes.apply(block), 0)

    # A block of rows stays in the cache while it passes through as many trees as may be held.
    parts = blocks(len(x), x.shape[1] + votes.shape[1], 2**19)
    at_once = max(1, LEAF_VALUES_AT_ONCE // (len(labels) * votes.shape[1]))
    for grown in range(0, TREES, at_once):
        parallel_map(partial(vote, [grow() for _ in range(min(at_once, TREES - grown))]), parts)
    votes /= TREES
    return votes
