"""A second opinion on a fine-tuned run's guesses, from its vectors beside the frozen ones."""

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.auto.learners.learned_distance import LEARNED_SMOOTHING
from fewlabel.auto.learners.wide_margin import WideMargin
from fewlabel.auto.models.linear import Logistic
from fewlabel.auto.propose import Geometry, Propagation
from fewlabel.auto.task import Task
from fewlabel.encode.reduce import Sphere
from fewlabel.labels import UNLABELED

TUNED_SHARE = 0.7
"""Of the variance. The frozen vectors keep a say, as no wrong pseudo-label has shaped them."""


def refined(task: Task, vectors: Floats, guesses: Floats) -> Floats:
    """The mean of the `guesses` and of learners that start again from the `task`'s labels."""
    x = np.hstack([Sphere(vectors, TUNED_SHARE)(vectors), (1 - TUNED_SHARE) ** 0.5 * task.x])
    known = task.codes != UNLABELED
    run = Propagation(Geometry(x, False), task.codes, Logistic(x[known], task.codes[known])(x))
    learners = (one for one in (LEARNED_SMOOTHING, WideMargin()) if one.applies(task))
    return np.mean([guesses, *(one.learn(run).probabilities for one in learners)], axis=0)
