"""Extremely randomised trees and gradient boosting, on scikit-learn's single trees.

Its own ensembles take several times as long on a few hundred rows, and `auto` fits each six times.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context

from fewlabel.arrays import Array, Floats, Ints, one_hot, softmax
from fewlabel.auto import settings
from fewlabel.auto.models.base import Model
from fewlabel.runtime.parallel import blocks, stack_blocks

STEPS_AT_ONCE = 3
"""Walks that have reached a leaf are dropped after so many steps. Dropping costs about one."""
MOST_REGRESSED_CELLS = 1000
"""The variance of one-hot labels is Gini's impurity. With so few, regressing on them is quicker
than the classifier's checks of its labels alone."""


class Nodes(NamedTuple):
    children: Ints
    """Left and right. A leaf has -1."""
    features: Ints
    thresholds: Floats
    values: Array


class Trees(Model):
    """All the trees' nodes in plain arrays, which outlive any change to scikit-learn's own."""

    def _keep(self, trees: list[Nodes]) -> None:
        sizes = [len(tree.values) for tree in trees]
        self.roots = np.cumsum([0, *sizes[:-1]])
        children, features, self.thresholds, self.values = map(
            np.concatenate, zip(*trees, strict=True)
        )
        self.is_leaf, self.features = children[:, 0] < 0, features.clip(0)
        children += self.roots.repeat(sizes)[:, None]
        children[self.is_leaf] = np.flatnonzero(self.is_leaf)[:, None]  # A walk stays there.
        self.children = children.ravel()

    def _over_leaves(self, x: Floats, use: Callable[[Array], Floats]) -> Floats:
        """`use` on blocks of the values that rows end in, which have a row for each tree."""
        parts = blocks(len(x), len(self.roots) * self.values[0].size, 2**16)
        return stack_blocks(lambda part: use(self.values.take(self._leaves(x[part]), 0)), parts)

    def _leaves(self, x: Floats) -> Ints:
        cells, nodes = x.astype(np.float32).ravel(), self.roots.repeat(len(x))
        starts = np.tile(x.shape[1] * np.arange(len(x)), len(self.roots))
        leaves, walking = nodes.copy(), np.arange(len(nodes))
        while len(walking):
            for _ in range(STEPS_AT_ONCE):
                right = cells.take(starts + self.features.take(nodes)) > self.thresholds.take(nodes)
                nodes = self.children.take(2 * nodes + right)
            leaves[walking], left = nodes, np.flatnonzero(~self.is_leaf.take(nodes))
            nodes, starts, walking = nodes.take(left), starts.take(left), walking.take(left)
        return leaves.reshape(len(self.roots), -1)


class Forest(Trees, tag="Forest"):
    """Geurts, Ernst and Wehenkel (2006). A leaf holds one vote, however many classes there are."""

    def __init__(self, x: Floats, labels: Ints, seed: int) -> None:
        from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

        x, self.classes = np.ascontiguousarray(x, np.float32), int(labels.max()) + 1
        is_small = len(x) * self.classes <= MOST_REGRESSED_CELLS
        kind = ExtraTreeRegressor if is_small else ExtraTreeClassifier
        grower = kind(max_features="sqrt", random_state=np.random.RandomState(seed))  # Draws anew.
        merging, trees = np.random.default_rng(seed), []
        regressed = one_hot(labels, self.classes) if is_small else None
        # Like rows with unlike labels share a leaf. Over all trees, it votes in their proportions.
        for quantile in (np.arange(settings.TREES) + 0.5) / settings.TREES:
            merged = merging.permutation(self.classes) % settings.TREE_CLASSES
            grown = _grow(grower, x, merged[labels] if regressed is None else regressed)
            leaves = grown.apply(x)
            sizes = np.bincount(leaves, minlength=grown.node_count)
            voters = np.cumsum(sizes) - sizes + (quantile * sizes).astype(int)
            votes = labels[np.lexsort([labels, leaves])].take(voters, mode="clip")
            trees.append(_nodes_of(grown, votes.astype(np.int32)))
        self._keep(trees)

    def _predict(self, x: Floats) -> Floats:
        return self._over_leaves(x, self._shares)

    def _shares(self, votes: Ints) -> Floats:
        trees, rows = votes.shape
        cells = (votes + self.classes * np.arange(rows)).ravel()
        return np.bincount(cells, minlength=rows * self.classes).reshape(rows, -1) / trees


class Boosting(Trees, tag="Boosting"):
    """Friedman (2001), with one tree a round for all classes, and a Newton step in each leaf."""

    def __init__(self, x: Floats, labels: Ints, seed: int) -> None:
        from sklearn.tree import DecisionTreeRegressor

        x, self.classes = np.ascontiguousarray(x, np.float32), int(labels.max()) + 1
        truth, rng = one_hot(labels, self.classes), np.random.RandomState(seed)
        self.start = np.log(truth.mean(0))
        grower = DecisionTreeRegressor(
            max_depth=settings.BOOSTING_DEPTH,
            min_samples_leaf=max(2, int(np.sqrt(len(x)) / settings.LEAVES_A_ROOT)),
            max_features=settings.BOOSTING_COLUMNS,
            random_state=rng,
        )
        logits, trees = np.tile(self.start, (len(x), 1)), []
        for _ in range(int(np.interp(np.log(len(x)), *_ROUNDS))):
            guesses = softmax(logits)
            slopes, curvatures = truth - guesses, guesses * (1 - guesses)
            # Scaled so that a rare class has its say in the splits. Of two, one mirrors the other.
            targets = (slopes / np.sqrt(curvatures.mean(0) + 1e-9))[:, int(self.classes == 2) :]
            tree = _grow(grower, x, targets)
            leaves, sums = tree.apply(x), np.zeros((2, tree.node_count, self.classes), np.float32)
            np.add.at(sums[0], leaves, slopes)
            np.add.at(sums[1], leaves, curvatures)
            rate = settings.BOOSTING_RATE * (1 - 1 / self.classes)
            steps = rate * sums[0] / (sums[1] + settings.LEAF_RIDGE)
            logits += steps[leaves]
            trees.append(_nodes_of(tree, steps))
        self._keep(trees)

    def _predict(self, x: Floats) -> Floats:
        return self._over_leaves(x, lambda steps: softmax(self.start + steps.sum(0)))


_ROUNDS = np.log(list(settings.ROUNDS_BY_LABELS)), list(settings.ROUNDS_BY_LABELS.values())


def _grow(grower: Any, x: Floats, targets: Array) -> Any:
    with config_context(skip_parameter_validation=True):
        return grower.fit(x, targets, check_input=False).tree_


def _nodes_of(tree: Any, values: Array) -> Nodes:
    """Copies, so that the tree and its share of every class in every node can be freed."""
    children = np.column_stack([tree.children_left, tree.children_right])
    return Nodes(children, tree.feature.copy(), tree.threshold.copy(), values)
