"""Pseudo-Label on a linear head over the whole embedding of texts."""

import numpy as np

from fewlabel.arrays import Floats, power_for, sharpen, softmax
from fewlabel.auto import settings
from fewlabel.auto.learner import Guess, SemiSupervisedLearner
from fewlabel.auto.learners.graph import CLUSTERING
from fewlabel.auto.learners.learned_distance import LEARNED_CLUSTERING, LEARNED_SMOOTHING
from fewlabel.auto.propose import Propagation
from fewlabel.auto.sizes import harden, likely_sizes, match_sizes
from fewlabel.auto.task import Task
from fewlabel.graph.propagation import smooth
from fewlabel.labels import TRAINING_ONLY, UNLABELED

MOST_CLASSES = 12
"""With more, least squares hides a class that lies between others."""
FEWEST_UNLABELED, FEWEST_LABELS = 250, 4
"""For each class. Hundreds of weights need many pseudo-labels, and those a sound start."""
ROUNDS = 6
"""By then few guesses still change."""
CONFIDENCE, CONFIDENCE_ITEMS = 0.85, 1000
"""Least squares gives no probabilities, so they get this mean confidence on so many items."""
SMOOTHING = 0.5
"""Light: the graph's own mistakes are what the head is there to mend."""
LEAD, LABELS_FOR_HALF_LEAD = 7, 40
"""Its log prior. It is usually a point or two ahead, which few held-out labels cannot show. With
more labels the others catch up, since the classes' sizes can then be put right."""


class LinearHead(SemiSupervisedLearner):
    """The graphs see only the first principal components, and the rest tell the classes too.

    Thousands of pseudo-labels show how. An item's guess comes from the pseudo-labels of all the
    others, or the head would learn each mistake by heart.
    """

    name, needs_learned_distance = "self-trained linear head", True

    def applies(self, task: Task) -> bool:
        if task.encoder.is_tabular or not task.encoder.columns_of("text"):
            return False
        unlabeled = task.codes == UNLABELED
        given = ~unlabeled & (task.groups != TRAINING_ONLY)
        return bool(
            task.classes <= MOST_CLASSES
            and unlabeled.sum() >= FEWEST_UNLABELED * task.classes
            and given.sum() >= FEWEST_LABELS * task.classes
        )

    def learn(self, run: Propagation) -> Guess:
        teachers = CLUSTERING, LEARNED_SMOOTHING, LEARNED_CLUSTERING
        guesses: Floats = np.mean([run.once(one.learn).probabilities for one in teachers], axis=0)
        # Left free, the head would make the classes alike in size.
        sizes = likely_sizes(guesses, run.codes)
        for _ in range(ROUNDS):
            scores = run.geometry.ridge(harden(guesses, run.codes))
            guesses = match_sizes(_probabilities(scores), sizes).astype(np.float32)
            guesses = smooth(run.geometry.graph, run.codes, guesses, SMOOTHING)
        return Guess(guesses)

    def log_prior(self, run: Propagation) -> float:
        labels = np.count_nonzero(run.codes != UNLABELED)
        return LEAD * LABELS_FOR_HALF_LEAD / (LABELS_FOR_HALF_LEAD + labels)


def _probabilities(scores: Floats) -> Floats:
    guesses = softmax(scores / (scores.std() or 1))
    some = guesses[:: 1 + len(guesses) // CONFIDENCE_ITEMS]
    return sharpen(guesses, power_for(some, CONFIDENCE, settings.LEARNER_POWERS))


LINEAR_HEAD = LinearHead()
