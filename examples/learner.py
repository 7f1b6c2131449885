"""A new learner for `auto`: boosted trees, for tables with enough labels."""

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from fewlabel import SupervisedLearner, register_learner

FEWEST_LABELS = 100


@register_learner
class BoostedTrees(SupervisedLearner):
    """`auto` cross-validates it, and believes it as far as it beats the other learners."""

    name = "boosted trees"

    def applies(self, task) -> bool:
        return task.encoder.is_tabular and (task.codes >= 0).sum() >= FEWEST_LABELS

    def learn(self, x: np.ndarray, codes: np.ndarray, task) -> np.ndarray:
        known = codes >= 0
        trees = HistGradientBoostingClassifier(min_samples_leaf=5, random_state=task.seed)
        return trees.fit(x[known], codes[known]).predict_proba(x)
