"""The semi-supervised, or transductive, support vector machine (Joachims 1999)."""

from typing import Literal

import numpy as np

from fewlabel.arrays import Floats, Ints, Mask, softmax
from fewlabel.errors import InputError
from fewlabel.labels import UNLABELED
from fewlabel.methods.base import Method
from fewlabel.methods.margin.kernel import KernelFeatures
from fewlabel.methods.margin.svm import OneVsRestSVM
from fewlabel.methods.parameters import Count, Positive, Weight
from fewlabel.methods.shares import assign_in_shares, label_shares, unlabeled_shares
from fewlabel.runtime.memory import require_memory
from fewlabel.runtime.parallel import blocks, stack_blocks

FIRST_WEIGHT = 0.03
GUESSES_PER_STAGE, STEPS_PER_GUESS, FIRST_STEPS = 3, 5, 100
SHARPNESS = 3


class S3VM(Method):
    """Guess the classes, in fixed shares, that leave the widest margin. For each class's machine f,

        minimise  |w|^2 + C sum_x max(0, 1 - y f(x))^2 + C_u sum_u max(0, 1 - guess_u f(u))^2

    with y = 1 for that class and -1 for the rest. Guessing and training take turns while C_u grows.
    Unlike the paper, it squares the hinge loss, and redoes all guesses at once where the paper
    swaps one pair. So time and memory are linear in the rows. The probabilities are a softmax of
    the margins, and are not calibrated.

    Parameters
    ----------
    kernel
        "rbf" is exp(-gamma |a - b|^2 / the data's total variance).
    gamma
        Higher makes the "rbf" kernel narrower.
    landmarks
        The "rbf" kernel is approximated from this many items, up to half of them labelled.
    C
        The cost of a labelled item inside the margin.
    unlabeled_weight
        What all unlabelled items together count for beside all labelled ones, though none counts
        for more than a labelled one. 0 is a plain SVM.
    shares
        The classes' shares of the unlabelled items: a number for each of `classes_`, or "labels"
        for their shares of the labels. "auto" follows the labels only as far as the machines'
        own count bears them out.
    stages
        C_u grows geometrically to its end value in this many stages.

    References
    ----------
    Joachims (1999). Transductive Inference for Text Classification using Support Vector Machines.
    ICML.
    """

    kernel: Literal["rbf", "linear"] = "rbf"
    gamma: Positive = 0.7
    landmarks: Count = 300
    C: Positive = 3.0
    unlabeled_weight: Weight = 3.0
    shares: Literal["auto", "labels"] | tuple[Positive, ...] = "auto"
    stages: Count = 6

    def twin(self) -> Method:
        return self._with(unlabeled_weight=0)

    def _fit(self, x: Floats, codes: Ints) -> Floats:
        known = codes != UNLABELED
        if not isinstance(self.shares, str) and len(self.shares) != len(self.classes_):
            raise InputError(f"shares needs a number for each class: {self.classes_.tolist()}.")
        self._require_memory(*x.shape)
        landmarks = x[self._landmark_rows(known)] if self.kernel == "rbf" else None
        self.features_ = KernelFeatures(x, landmarks, self.gamma)
        z = self.features_(x)
        svm = OneVsRestSVM(z, known, len(self.classes_), self.C)
        svm.train(codes, FIRST_STEPS)
        guesses = codes.copy()
        for cost in self._unlabeled_costs(known):
            svm.set_unlabeled_cost(cost)
            shares = self._shares(codes, z @ svm.weights)
            for _ in range(GUESSES_PER_STAGE):
                f = (z @ svm.weights)[~known]
                loss_saved = np.maximum(0, 1 + f) ** 2 - np.maximum(0, 1 - f) ** 2
                guesses[~known] = assign_in_shares(loss_saved, shares)
                svm.train(guesses, STEPS_PER_GUESS)
        self.coefficients_ = svm.weights.astype(float)
        return stack_blocks(lambda part: self._probabilities(z[part]), blocks(*z.shape))

    def _require_memory(self, rows: int, columns: int) -> None:
        width = min(self.landmarks, rows) if self.kernel == "rbf" else columns
        # The features in single precision, and some six square matrices in double.
        require_memory(
            4 * rows * width + 48 * width**2,
            f"A kernel of {width:,} dimensions for {rows:,} items",
            'Use kernel="rbf" with fewer `landmarks`.',
        )

    def _landmark_rows(self, known: Mask) -> Ints:
        order = np.random.default_rng(self._seed()).permutation(len(known))
        labeled = order[known[order]][: self.landmarks // 2]
        return np.append(labeled, order[~np.isin(order, labeled)])[: self.landmarks]

    def _unlabeled_costs(self, known: Mask) -> list[float]:
        if known.all() or not self.unlabeled_weight:
            return []
        last = self.C * min(self.unlabeled_weight * known.sum() / (~known).sum(), 1)
        return (last * np.geomspace(1, FIRST_WEIGHT, self.stages)[::-1]).tolist()

    def _shares(self, codes: Ints, f: Floats) -> Floats:
        if self.shares == "auto":
            return unlabeled_shares(codes, f)
        if self.shares == "labels":
            return label_shares(codes)
        return np.divide(self.shares, sum(self.shares))[np.argsort(self.class_codes_)]

    def _predict_proba(self, x: Floats) -> Floats:
        parts = blocks(len(x), len(self.coefficients_))
        return stack_blocks(lambda part: self._probabilities(self.features_(x[part])), parts)

    def _probabilities(self, z: Floats) -> Floats:
        return softmax(SHARPNESS * (z @ self.coefficients_))
