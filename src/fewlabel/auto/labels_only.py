"""What the labels alone say, for checks outside `auto`."""

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.auto.learner import SupervisedLearner
from fewlabel.auto.learners import learners_for
from fewlabel.auto.task import Task
from fewlabel.encode.encoder import Encoder


def labels_only(x: Floats, codes: Ints, encoder: Encoder, seed: int) -> dict[str, Floats]:
    """Each supervised learner's class probabilities for all of `x`."""
    task = Task(x, codes, np.arange(len(x)), encoder, seed)
    return {one.name: one.learn(x, codes, task) for one in learners_for(task, SupervisedLearner)}
