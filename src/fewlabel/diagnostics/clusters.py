"""Clusters of items that keep to themselves, and among which nothing is labelled."""

import numpy as np
from scipy.cluster.hierarchy import ward
from scipy.spatial.distance import squareform
from sklearn.metrics.pairwise import euclidean_distances

from fewlabel.arrays import Floats, Ints
from fewlabel.graph.knn import Graph
from fewlabel.graph.neighbors import nearest

SMALLEST_CLUSTER, SMALLEST_SHARE = 8, 0.015
MOST_LEAKAGE = 0.2
"""The share of a cluster's edges that may lead out of it."""
LABELS_MISSED, LOW_CONFIDENCE = 4, 0.7
"""Most small clusters lack a label. One is shown if it was due this many, or puzzles the model."""


def unlabeled_clusters(graph: Graph, labeled: Floats, confidence: Floats) -> list[Ints]:
    """Each cluster's rows in the graph's data, the most central first. `labeled` are points too.

    The candidates are the branches of Ward's tree of clusters that no labelled item is nearest to.
    """
    size = len(graph.points)
    smallest = max(SMALLEST_CLUSTER, SMALLEST_SHARE * size)
    if size <= smallest:
        return []
    touched = set(nearest(labeled, graph.points, 1).rows[:, 0].tolist())
    branches = {node: [node] for node in range(size) if node not in touched}
    tree = ward(squareform(euclidean_distances(graph.points), checks=False))
    for branch, (left, right) in enumerate(tree[:, :2].astype(int).tolist(), size):
        if left in branches and right in branches:
            branches[branch] = branches[left] + branches[right]

    clusters: list[Ints] = []
    found: set[int] = set()
    for nodes in sorted(branches.values(), key=len, reverse=True):
        if len(nodes) < smallest or nodes[0] in found or _leakage(graph, nodes) > MOST_LEAKAGE:
            continue
        rows = np.flatnonzero(np.isin(graph.node_of_row, nodes))
        labels_due = len(labeled) * len(nodes) / size
        if labels_due >= LABELS_MISSED or confidence[rows].mean() < LOW_CONFIDENCE:
            found.update(nodes)
            points = graph.points[graph.node_of_row[rows]]
            clusters.append(rows[np.linalg.norm(points - points.mean(0), axis=1).argsort()])
    return clusters


def _leakage(graph: Graph, nodes: list[int]) -> float:
    return 1 - graph.weights[nodes][:, nodes].sum() / graph.degrees[nodes].sum()
