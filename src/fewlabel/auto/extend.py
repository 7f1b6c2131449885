"""From the trial's sample to all items, in time that grows only in step with their number.

The learners that won some weight run once more, on a larger sample. Its graphs then stay as they
are: any other item takes the graph learners' guesses from its neighbours in the sample.
"""

from collections.abc import Callable, Mapping

import numpy as np

from fewlabel.arrays import Floats, Ints, normalize_rows
from fewlabel.auto import settings
from fewlabel.auto.baseline import Models
from fewlabel.auto.calibrate import kept_by_flow
from fewlabel.auto.learner import Guess, SemiSupervisedLearner
from fewlabel.auto.learners.graph import DIFFUSION, FIRST_GUESS
from fewlabel.auto.learners.learned_distance import LearnedDistance, learned_graph
from fewlabel.auto.propose import Geometry, Propagation
from fewlabel.auto.task import Task
from fewlabel.auto.trial import Trial
from fewlabel.auto.weigh import weighted_sum
from fewlabel.encode.reduce import sample_rows
from fewlabel.graph.knn import mean_over
from fewlabel.graph.neighbors import nearest
from fewlabel.graph.solve import harmonic
from fewlabel.labels import UNLABELED
from fewlabel.runtime.parallel import blocks, stack_blocks

Weights = Mapping[SemiSupervisedLearner, float]


class TrialBlend(SemiSupervisedLearner):
    """The trial's `blend` on a larger graph, interpolated between the rows that it `tried`.

    More items mostly help. But on a new graph a whole cluster can tip into another class, and only
    the trial's outcome was tested.
    """

    name = "trial"

    def __init__(self, blend: Floats, tried: Ints, graphed: Ints) -> None:
        _, in_trial, self.places = np.intersect1d(tried, graphed, return_indices=True)
        self.blend = blend[in_trial]

    def learn(self, run: Propagation) -> Guess:
        graph = run.geometry.graph
        seeds = np.zeros((len(graph.points), self.blend.shape[1]), np.float32)
        seeds[graph.node_of_row[self.places]] = self.blend
        scores = np.maximum(harmonic(graph, seeds, 1e-2), 0) + settings.LEAST_PROBABILITY
        return Guess(normalize_rows(scores)[graph.node_of_row])


def extend(
    trial: Trial, task: Task, tried: Ints, rows: Ints, done: Callable[[float], None]
) -> tuple[Floats, Floats, Models]:
    """`Trial.blend`, `Trial.kept` and `Trial.models` for all items.

    The graphs hold `rows`, and the `trial` had those that are `tried`.
    """
    x, codes = task.x, task.codes
    weights = {one: w for one, w in trial.weights.by_learner.items() if w >= settings.LEAST_WEIGHT}
    learned = {one: w for one, w in weights.items() if one.needs_learned_distance}
    if sum(learned.values()) < settings.LEAST_LEARNED_WEIGHT:
        weights = {one: w for one, w in weights.items() if one not in learned}
    weights = {one: w / sum(weights.values()) for one, w in weights.items()}
    if own_weight := weights.pop(FIRST_GUESS, 0):
        blend, models = trial.baseline.fit(x, codes, task)
        start = blend[rows]
        blend *= own_weight
    else:
        start, models = trial.baseline.fit(x[rows], codes[rows], task)
        blend = np.zeros((len(x), start.shape[1]), np.float32)
    run = Propagation(Geometry(x[rows], task.encoder.is_tabular, task.device), codes[rows], start)
    if on_graphs := {one: w for one, w in weights.items() if not run.once(one.learn).model}:
        # A trial that had only some of the labels counts for that much less.
        known = codes != UNLABELED
        share = settings.TRIAL_SHARE * known[tried].sum() / known.sum()
        weights |= {one: (1 - share) * w for one, w in on_graphs.items()}
        weights[TrialBlend(trial.blend, tried, rows)] = share * sum(on_graphs.values())
    blend[rows] += _blend(run, weights)
    kept = np.empty(len(x), np.float32)
    kept[rows] = kept_by_flow(blend[rows].argmax(1), DIFFUSION.flow(run))

    others = np.setdiff1d(np.arange(len(x)), rows, assume_unique=True)
    follow = Follower(run, weights, kept[rows])
    for part in blocks(
        len(others), max(settings.COMPONENTS, blend.shape[1]), settings.NUMBERS_AT_ONCE
    ):
        done((len(rows) + part.start) / len(x))
        guesses, kept[others[part]] = follow(x, others[part])
        blend[others[part]] += guesses
    return blend, kept, models


def _blend(run: Propagation, weights: Weights) -> Floats:
    return weighted_sum({one: run.once(one.learn).probabilities for one in weights}, weights)


class Follower:
    """The learners' weighted guesses for items that the graphs do not hold."""

    def __init__(self, run: Propagation, weights: Weights, kept: Floats) -> None:
        self.geometry = run.geometry
        self.models = {one: model for one in weights if (model := run.once(one.learn).model)}
        self.model_weights = {one: weights[one] for one in self.models}
        on_graphs = {one: w for one, w in weights.items() if one not in self.models}
        # The search is most of the work, so the graph with the more weight serves for both.
        learned = sum(w for one, w in on_graphs.items() if one.needs_learned_distance)
        self.learned = run.once(LearnedDistance) if 2 * learned > sum(on_graphs.values()) else None
        graph = run.once(learned_graph) if self.learned else run.geometry.graph
        guesses = np.zeros_like(run.first_guess, np.float32)
        guesses += _blend(run, on_graphs)
        self.points, self.values = graph.points, np.column_stack([guesses, kept])[graph.row_of_node]
        self.neighbors = settings.NEIGHBORS if on_graphs else 1
        if not on_graphs:  # Only `kept` is wanted, which marks large groups.
            self.points = sample_rows(self.points, settings.NOVELTY_POINTS)
            self.values = sample_rows(self.values, settings.NOVELTY_POINTS)

    def __call__(self, x: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The guesses for these rows of `x`, and how much of its confidence each may keep."""
        parts = blocks(len(rows), x.shape[1])
        z = stack_blocks(lambda part: self.geometry.projection(x[rows[part]]), parts)
        queries = self.learned(z) if self.learned else z
        neighbors = nearest(
            queries, self.points, self.neighbors, self.geometry.device, settings.CELLS_SEARCHED
        )
        found = mean_over(neighbors, self.values)

        def modelled(part: slice) -> Floats:
            guesses = {learner: model(z[part]) for learner, model in self.models.items()}
            return weighted_sum(guesses, self.model_weights)

        if self.model_weights:
            found[:, :-1] += stack_blocks(modelled, blocks(len(z), z.shape[1], 2**19))
        return found[:, :-1], found[:, -1]
