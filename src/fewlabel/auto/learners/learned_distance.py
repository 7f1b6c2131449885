"""Learners on a second graph, whose distance is learned from the guesses on the first."""

import numpy as np

from fewlabel.arrays import Floats, sharpen
from fewlabel.auto import settings
from fewlabel.auto.learner import Guess, SemiSupervisedLearner
from fewlabel.auto.learners.graph import CLUSTERING, DIFFUSION, SMOOTHING
from fewlabel.auto.propose import Propagation
from fewlabel.auto.sizes import harden, likely_sizes, match_sizes
from fewlabel.encode.reduce import unit_rows
from fewlabel.graph.knn import Graph
from fewlabel.graph.metric import discriminant_axes


class LearnedDistance:
    """The axes that part the classes best, if the first graph's learners are right."""

    def __init__(self, run: Propagation) -> None:
        guesses = (run.once(one.learn).probabilities for one in (SMOOTHING, DIFFUSION, CLUSTERING))
        consensus = np.mean([harden(p, run.codes) for p in guesses], axis=0)
        self.sizes, self.is_tabular = likely_sizes(consensus, run.codes), run.geometry.is_tabular
        self.axes = discriminant_axes(
            run.geometry.components,
            match_sizes(sharpen(consensus, settings.SHARPENING), self.sizes),
            settings.TABLE_RIDGE if self.is_tabular else settings.EMBEDDING_RIDGE,
            count=max(settings.FEWEST_AXES, len(self.sizes) + settings.SPARE_AXES),
        )

    def __call__(self, components: Floats) -> Floats:
        return in_learned_space(components, self.axes, self.is_tabular)


def in_learned_space(components: Floats, axes: Floats, is_tabular: bool) -> Floats:
    """Between embeddings, only the angle has a meaning."""
    return components @ axes if is_tabular else unit_rows(components @ axes)


def learned_graph(run: Propagation) -> Graph:
    return run.geometry.graph_of(run.once(LearnedDistance)(run.geometry.components))


class LearnedSmoothing(SemiSupervisedLearner):
    name, needs_learned_distance = "smoothing, learned distance", True

    def learn(self, run: Propagation) -> Guess:
        return Guess(
            run.smooth(run.once(learned_graph), run.first_guess, settings.LEARNED_SMOOTHING)
        )


class LearnedDiffusion(SemiSupervisedLearner):
    name, needs_learned_distance = "diffusion, learned distance", True

    def learn(self, run: Propagation) -> Guess:
        return Guess(run.spread(run.once(learned_graph), settings.LEARNED_DIFFUSION)[0])


class LearnedClustering(SemiSupervisedLearner):
    name, needs_learned_distance = "clustering, learned distance", True

    def learn(self, run: Propagation) -> Guess:
        smoothed, diffused = run.once(LEARNED_SMOOTHING.learn), run.once(LEARNED_DIFFUSION.learn)
        guesses: Floats = (smoothed.probabilities + diffused.probabilities) / 2
        graph, sizes = run.once(learned_graph), run.once(LearnedDistance).sizes
        for _ in range(settings.LEARNED_CLUSTERING_ROUNDS):
            guesses = run.smooth(graph, guesses, settings.LEARNED_CLUSTERING, sizes)
        return Guess(guesses)


LEARNED_SMOOTHING, LEARNED_DIFFUSION = LearnedSmoothing(), LearnedDiffusion()
LEARNED_CLUSTERING = LearnedClustering()
