"""A Gaussian for each class, refined by EM from a graph learner's guesses."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from fewlabel.arrays import Floats, softmax
from fewlabel.auto import settings
from fewlabel.auto.learner import Guess, SemiSupervisedLearner
from fewlabel.auto.learners.graph import SMOOTHING
from fewlabel.auto.learners.learned_distance import LEARNED_CLUSTERING, LearnedDistance
from fewlabel.auto.propose import Propagation
from fewlabel.auto.sizes import harden
from fewlabel.auto.task import Task
from fewlabel.gaussians import expectation_maximization


class Mixture(SemiSupervisedLearner):
    name = "mixture"

    def applies(self, task: Task) -> bool:
        return task.classes <= settings.MIXTURE_CLASSES

    def learn(self, run: Propagation) -> Guess:
        width, start = len(run.shares) + 1, run.once(SMOOTHING.learn)
        return _refine(run, lambda z: z[:, :width], start, settings.MIXTURE_ROUNDS)


class LearnedMixture(SemiSupervisedLearner):
    name, needs_learned_distance = "mixture, learned distance", True

    def applies(self, task: Task) -> bool:
        return task.classes <= settings.LEARNED_MIXTURE_CLASSES

    def learn(self, run: Propagation) -> Guess:
        learned, start = run.once(LearnedDistance), run.once(LEARNED_CLUSTERING.learn)
        width, rounds = settings.LEARNED_MIXTURE_AXES, settings.LEARNED_MIXTURE_ROUNDS
        return _refine(run, lambda z: learned(z)[:, :width], start, rounds)


def _refine(run: Propagation, view: Callable[[Floats], Floats], start: Guess, rounds: int) -> Guess:
    """`view` maps principal components to the space that the Gaussians are in."""
    x = np.asfortranarray(view(run.geometry.components))  # EM works along the columns.
    variance, (rows, width) = float(x.var(0).mean() or 1), x.shape
    steps = expectation_maximization(
        x,
        run.codes,
        harden(start.probabilities, run.codes),
        covariance="full",
        ridge=settings.MIXTURE_RIDGE * variance * rows / len(run.shares) / width,
        ridge_rows=width,
    )
    gaussians, guesses = next(islice(steps, rounds - 1, None))[:2]
    return Guess(guesses, lambda z: softmax(gaussians.log_joint(view(z))))
