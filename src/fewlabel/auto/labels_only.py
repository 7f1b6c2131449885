"""The learners that see only the labelled items. The others start from them."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.tree import ExtraTreeClassifier

from fewlabel.arrays import Floats, Ints
from fewlabel.encode.encoder import Encoder
from fewlabel.labels import UNLABELED
from fewlabel.runtime.parallel import blocks, parallel_map, stack_blocks

LABELS_ONLY = "labels only"
TREES = 60
LEAF_VALUES_AT_ONCE = 2**22


def labels_only(x: Floats, codes: Ints, encoder: Encoder, seed: int) -> dict[str, Floats]:
    """Each learner's class probabilities for all of `x`."""
    views = np.split(x, np.cumsum(encoder.widths)[:-1], axis=1)
    guesses = {"linear": _linear(x, codes)}
    if encoder.is_tabular:
        guesses["trees"] = _extra_trees(views[0], codes, seed)
    if len(views) > 1:  # A text or photo that is beside the point must not drown the rest.
        guesses |= {f"linear {n}": _linear(view, codes) for n, view in enumerate(views)}
    return guesses


def _linear(x: Floats, codes: Ints) -> Floats:
    known = codes != UNLABELED
    model = LogisticRegression(max_iter=1000, tol=1e-3).fit(x[known], codes[known])
    parts = blocks(len(x), x.shape[1] + len(model.classes_), 2**22)
    return stack_blocks(lambda part: model.predict_proba(x[part]).astype(np.float32), parts)


def _extra_trees(x: Floats, codes: Ints, seed: int) -> Floats:
    """On a few dozen rows, scikit-learn's forest spends most of its time on set-up and checks."""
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
