"""Label propagation: class probabilities from a graph, and the labels or guesses on it."""

import numpy as np

from fewlabel.arrays import Floats, Ints, normalize_rows, softmax
from fewlabel.graph import solve
from fewlabel.graph.knn import Graph

LABEL_WEIGHT = 5
"""In smoothing, a given label counts for this many guesses."""


def poisson_probabilities(graph: Graph, seeds: Floats, decay: float | None = None) -> Floats:
    """For each node. One that no label is connected to gets zeros."""
    # The further the labels must carry, the fainter are the scores that have to be right.
    faint = min(0.1 / graph.reach(seeds) ** 2, 0.003)
    scores = solve.poisson(graph, seeds, faint if decay is None else decay, max(faint, 1e-5))
    # A connected component can only take the classes that are labelled in it.
    possible = solve.mean_label_by_component(graph, seeds) > 0
    # Scores have no unit. The typical best one, where there is a choice, sets the softmax's scale.
    best = scores.max(1)[possible.sum(1) > 1]
    sharpness = 3 / max(float(np.median(best)), 1e-12) if len(best) else 0
    return possible * softmax(np.where(possible, sharpness * scores.astype(float), -1e30))


def poisson_learning(graph: Graph, codes: Ints) -> Floats:
    """For each row, from the labels alone."""
    by_node = poisson_probabilities(graph, graph.seeds(codes, codes.max() + 1))
    return normalize_rows(by_node).astype(np.float32)[graph.node_of_row]


def smooth(graph: Graph, codes: Ints, guesses: Floats, alpha: float) -> Floats:
    """Label spreading from guesses: each is averaged with those of its neighbourhood."""
    seeds = graph.seeds(codes, guesses.shape[1])
    start = np.where(seeds.any(1, keepdims=True), LABEL_WEIGHT * seeds, guesses[graph.row_of_node])
    return normalize_rows(solve.spreading(graph, start, alpha, 1e-2))[graph.node_of_row]
