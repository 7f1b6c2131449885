"""Tri-training (Zhou & Li 2005)."""

import math
from typing import Any, ClassVar

import numpy as np

from fewlabel.arrays import Floats, Ints, one_hot
from fewlabel.labels import UNLABELED
from fewlabel.methods.disagreement.committee import Committee
from fewlabel.methods.parameters import Count

GUESSES_PER_LABEL, SHORTEST_LIMIT = 10, 500


class TriTraining(Committee):
    """Each of three learners is taught the unlabelled items on which the other two agree.

    It accepts a new lesson only if that is longer than its last one, and yet is expected to hold
    fewer errors. They predict by majority, and their mean probabilities settle a three-way split.
    The default learners are logistic regression, extra trees and the nearest neighbour.

    Parameters
    ----------
    longest_lesson
        The most guesses in a lesson, which the paper does not limit. None is ten for each label,
        and at least 500: more take longer, and drown out the labels.

    Attributes
    ----------
    taught_
        How many guesses each learner was last fitted on.

    References
    ----------
    Zhou and Li (2005). Tri-Training: Exploiting Unlabeled Data Using Three Classifiers. IEEE TKDE.
    """

    longest_lesson: Count | None = None

    needs_confidence: ClassVar[bool] = False

    def _fit(self, x: Any, codes: Ints) -> Floats:
        rng, known = np.random.default_rng(seed := self._seed()), codes != UNLABELED
        learners = self._learners(3)
        longest = self.longest_lesson or max(GUESSES_PER_LABEL * known.sum(), SHORTEST_LIMIT)
        models = [self._member(learner, x, codes, rng) for learner in learners]
        probabilities = [self._probabilities(model, x) for model in models]
        errors, self.taught_, self.n_iter_ = [0.5] * 3, [0] * 3, 1
        while self._may_go_on():
            votes, before = [proba.argmax(1) for proba in probabilities], errors.copy()
            for i in range(3):
                guesses, agreed = votes[i - 1], votes[i - 1] == votes[i - 2]
                wrong = (guesses != codes)[agreed & known]
                error = float(wrong.mean()) if len(wrong) else 1
                offered = rng.permutation(np.flatnonzero(agreed & ~known))[:longest]
                if size := pseudo_label_count(len(offered), error, self.taught_[i], errors[i]):
                    labels = codes.copy()
                    labels[offered[:size]] = guesses[offered[:size]]
                    models[i] = self._fitted(learners[i], x, labels, seed + i, last=models[i])
                    probabilities[i] = self._probabilities(models[i], x)
                    errors[i], self.taught_[i] = error, size
            if errors == before:
                break
            self.n_iter_ += 1
        self.estimators_ = models
        return _majority(probabilities)

    def _predict_proba(self, x: Any) -> Floats:
        return _majority([self._probabilities(model, x) for model in self.estimators_])


def pseudo_label_count(offered: int, error: float, last_size: int, last_error: float) -> int:
    """The largest n above `last_size` with n * error < last_size * last_error, or else 0."""
    if error >= last_error:
        return 0
    last_size = last_size or math.floor(error / (last_error - error) + 1)
    size = min(offered, math.ceil(last_error * last_size / error - 1)) if error else offered
    return size if size > last_size else 0


def _majority(probabilities: list[Floats]) -> Floats:
    """The mean probability counts as a fourth vote, which cannot overturn two against one."""
    votes = one_hot(np.argmax(probabilities, axis=2), probabilities[0].shape[1]).sum(0)
    return (votes + np.mean(probabilities, axis=0, dtype=float)) / 4
