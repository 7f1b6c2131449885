"""From the trial's sample to all items, in time that grows only in step with their number.

The learners that won some weight run once more, on a larger sample. Its graphs then stay as they
are: any other item takes the graph learners' guesses from its neighbours in the sample.
"""

from collections.abc import Callable, Mapping

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.auto.labels_only import LABELS_ONLY, labels_only
from fewlabel.auto.novelty import kept_by_flow
from fewlabel.auto.propose import COMPONENTS, NEIGHBORS, Proposals, Proposer, uses_learned_distance
from fewlabel.auto.sizes import size_corrections
from fewlabel.auto.trial import Trial
from fewlabel.auto.weigh import weighted_sum
from fewlabel.encode.reduce import sample_rows
from fewlabel.graph.knn import mean_over
from fewlabel.graph.neighbors import nearest
from fewlabel.runtime.parallel import blocks, stack_blocks

LEAST_WEIGHT = 0.01
"""A learner with less would seldom change a label, and is not run again."""
CELLS_SEARCHED = 4
"""Fewer than for a graph: a mean is as good over near neighbours as over the nearest."""
NOVELTY_POINTS = 1000
NUMBERS_AT_ONCE = 2**25


def extend(
    trial: Trial, x: Floats, codes: Ints, rows: Ints, device: str, done: Callable[[float], None]
) -> tuple[Floats, Floats]:
    """`Trial.blend` and `Trial.kept` for all of `x`. The graphs hold `rows`."""
    weights = {name: w for name, w in trial.ballot.weights.items() if w >= LEAST_WEIGHT}
    weights = {name: w / sum(weights.values()) for name, w in weights.items()}

    def first_guess(some: Ints | slice) -> Floats:
        return trial.baseline.blend(labels_only(x[some], codes[some], trial.encoder, trial.seed))

    if own_weight := weights.pop(LABELS_ONLY, 0):
        blend = first_guess(slice(None))
        start = blend[rows]
        blend *= own_weight
    else:
        start = first_guess(rows)
        blend = np.zeros((len(x), start.shape[1]), np.float32)
    proposer = Proposer(x[rows], trial.encoder.is_tabular, device)
    proposed = proposer(codes[rows], start, wanted=weights)
    blend[rows] += weighted_sum(proposed.by_learner, weights)
    kept = np.empty(len(x), np.float32)
    kept[rows] = kept_by_flow(blend[rows].argmax(1), proposed.flow)

    others = np.setdiff1d(np.arange(len(x)), rows, assume_unique=True)
    follow = Follower(proposer, proposed, weights, kept[rows])
    for part in blocks(len(others), max(COMPONENTS, blend.shape[1]), NUMBERS_AT_ONCE):
        done((len(rows) + part.start) / len(x))
        guesses, kept[others[part]] = follow(x, others[part])
        blend[others[part]] += guesses
    if trial.corrects_sizes:
        blend *= size_corrections(blend[rows], codes[rows])
        blend /= blend.sum(1, keepdims=True)
    return blend, kept


class Follower:
    """The learners' weighted guesses for items that the graphs do not hold."""

    def __init__(
        self, proposer: Proposer, proposed: Proposals, weights: Mapping[str, float], kept: Floats
    ) -> None:
        self.proposer, self.proposed = proposer, proposed
        self.model_weights = {name: w for name, w in weights.items() if name in proposed.models}
        on_graphs = {name: w for name, w in weights.items() if name not in proposed.models}
        # The search is most of the work, so the graph with the more weight serves for both.
        learned = sum(w for name, w in on_graphs.items() if uses_learned_distance(name))
        self.is_learned = 2 * learned > sum(on_graphs.values())
        graph = (proposed.learned_graph if self.is_learned else None) or proposer.graph
        guesses = np.zeros_like(proposed.by_learner["smoothing"])
        guesses += weighted_sum(proposed.by_learner, on_graphs)
        self.points, self.values = graph.points, np.column_stack([guesses, kept])[graph.row_of_node]
        self.neighbors = NEIGHBORS if on_graphs else 1
        if not on_graphs:  # Only `kept` is wanted, which marks large groups.
            self.points = sample_rows(self.points, NOVELTY_POINTS)
            self.values = sample_rows(self.values, NOVELTY_POINTS)

    def __call__(self, x: Floats, rows: Ints) -> tuple[Floats, Floats]:
        """The guesses for these rows of `x`, and how much of its confidence each may keep."""
        proposer, models = self.proposer, self.proposed.models
        parts = blocks(len(rows), x.shape[1])
        z = stack_blocks(lambda part: proposer.projection(x[rows[part]]), parts)
        queries = proposer.learned(z, self.proposed.axes) if self.is_learned else z
        neighbors = nearest(queries, self.points, self.neighbors, proposer.device, CELLS_SEARCHED)
        found = mean_over(neighbors, self.values)

        def modelled(part: slice) -> Floats:
            guesses = {name: models[name](z[part]) for name in self.model_weights}
            return weighted_sum(guesses, self.model_weights)

        if self.model_weights:
            found[:, :-1] += stack_blocks(modelled, blocks(len(z), z.shape[1], 2**19))
        return found[:, :-1], found[:, -1]
