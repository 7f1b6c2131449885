"""`auto` for many small images: `graph-distill`, checked and calibrated on held-out labels.

For all but colour photos, cross-validation checks the diffusion that the network starts from,
beside logistic regression on the same features. The images go to the usual learners as principal
components if diffusion is no better than chance or clearly the worse of the two, or if no label can
be held out and the classes lie much further apart as pixels.

The network itself is not cross-validated, which would take five more runs. So the interval's upper
end is raised by the share of labels that the network changed, and `accept` offers all predictions
or none, less that share. With one label a class there is no estimate, and the mean confidence
follows how cleanly the classes part on the graph.
"""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression

from fewlabel.arrays import Array, Floats, Ints, power_for, sharpen
from fewlabel.auto.calibrate import Calibration
from fewlabel.auto.settings import EDGE_REGRESSION_C, LEAST_AGREEMENT, NETWORK_POWERS
from fewlabel.auto.task import Predictor
from fewlabel.diagnostics.folds import Folds
from fewlabel.encode.image.edges import edge_features
from fewlabel.encode.image.images import COMPONENTS
from fewlabel.encode.reduce import Projection
from fewlabel.graph.knn import Graph
from fewlabel.labels import UNLABELED
from fewlabel.methods.graph.graph_distill import GraphDistill
from fewlabel.methods.graph.pseudo_label_bank import NEIGHBORS, first_labels
from fewlabel.runtime.parallel import parallel_map
from fewlabel.training.batches import as_tensor


class GraphTrial:
    """Cross-validation of the diffusion that `graph-distill` starts from.

    The network itself cannot be checked so: every label has shaped it, and five more would take
    five times as long.
    """

    def __init__(self, images: Array, codes: Ints, groups: Ints, rows: Ints, seed: int) -> None:
        features, codes = edge_features(as_tensor(images[rows])), codes[rows]
        graph, folds = Graph(features, NEIGHBORS), Folds(features, codes, groups[rows], seed)

        alone = folds.held_out(
            parallel_map(lambda run: linear_guesses(features, run.codes), folds.runs)
        )
        guesses = parallel_map(lambda run: first_labels(graph, run.codes), folds.runs)
        diffused, self.truth = folds.held_out(guesses), folds.truth
        calibrate = Calibration(diffused, self.truth, np.ones(len(self.truth)))
        self.held_out = folds.outcome(calibrate(diffused), alone, calibrate(guesses[0]))
        self.rows, self.labels = rows, guesses[0].argmax(1)
        self.accuracy = float(calibrate(guesses[0]).max(1).mean())
        self.pixels_are_clearer = False
        if not len(self.truth):  # The only evidence is how cleanly the classes part on the graph.
            self.pixels_are_clearer = _pixel_cut(images[rows], codes) < graph.cut(self.labels) / 2
            self.accuracy = max(graph.trust(self.labels), self.accuracy / 2)

    def is_promising(self) -> bool:
        """False if diffusion is no better than chance, or clearly worse than the labels alone.

        With no label to spare, false if the classes lie much further apart as plain pixels.
        """
        if self.pixels_are_clearer:
            return False
        return is_useful(self.held_out.guesses, self.held_out.labels_only, self.truth)


class CalibratedDistiller(Predictor, tag="CalibratedDistiller"):
    """A fitted `graph-distill` whose mean confidence is the accuracy that the trial expects."""

    def __init__(self, images: Array, codes: Ints, method: GraphDistill) -> None:
        with warnings.catch_warnings():  # `auto` has already said so.
            warnings.filterwarnings("ignore", ".* images are blank")
            self.method = method.fit(_channels_last(images), codes)
        self.power = self.fitted_power = 1.0

    def calibrate(self, images: Array, trial: GraphTrial) -> None:
        method = self.method
        fitted, sample = method.label_distributions_, trial.rows[::4]
        predicted = method.predict_proba(_channels_last(images[sample]))
        self.has_learned = bool(
            np.mean(predicted.argmax(1) == fitted[sample].argmax(1)) >= LEAST_AGREEMENT
        )
        self.power = power_for(predicted, trial.accuracy, NETWORK_POWERS)
        self.fitted_power = power_for(fitted[trial.rows], trial.accuracy, NETWORK_POWERS)
        self.changed = float(np.mean(fitted[trial.rows].argmax(1) != trial.labels))

    def label_distributions(self) -> Floats:
        return sharpen(self.method.label_distributions_, self.fitted_power)

    def restore(self) -> None:
        self.method.restore(None)

    def __call__(self, x: Array, device: str) -> Floats:
        self.method.device = device
        return sharpen(self.method.predict_proba(_channels_last(x)).astype(float), self.power)


def linear_guesses(features: Floats, codes: Ints) -> Floats:
    known = codes != UNLABELED
    model = LogisticRegression(alpha=1 / EDGE_REGRESSION_C, max_iter=1000)
    return model.fit(features[known], codes[known]).predict_proba(features)


def is_useful(guesses: Floats, linear: Floats, truth: Ints) -> bool:
    """Whether held-out `guesses` beat chance, and are not clearly worse than the `linear` ones."""
    right, plain = (p.argmax(1) == truth for p in (guesses, linear))
    lost, won = np.sum(plain & ~right), np.sum(right & ~plain)
    chance = len(truth) / guesses.shape[1]
    return bool(right.sum() >= chance + chance**0.5 and lost - won <= 2 * (lost + won) ** 0.5)


def _pixel_cut(images: Array, codes: Ints) -> float:
    pixels = images.reshape(len(images), -1).astype(np.float32)
    graph = Graph(Projection(pixels, COMPONENTS)(pixels), NEIGHBORS)
    return graph.cut(first_labels(graph, codes).argmax(1))


def _channels_last(images: Array) -> Array:
    return images[:, 0] if images.shape[1] == 1 else images.transpose(0, 2, 3, 1)
