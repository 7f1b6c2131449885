"""The numbers behind the report. Items are rows, and classes are codes."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.diagnostics.accept import Acceptance
from fewlabel.diagnostics.assessment import Assessment
from fewlabel.encode.items import Items, take
from fewlabel.encode.reduce import Projection, sample_rows
from fewlabel.evaluate.check import as_vectors
from fewlabel.graph.knn import Graph
from fewlabel.labels import UNLABELED, encode_labels
from fewlabel.methods.base import Method
from fewlabel.report.doubtful import Doubt, doubtful_labels, second_opinion
from fewlabel.report.layout import flat_map
from fewlabel.report.strangers import strange_groups
from fewlabel.runtime.parallel import blocks, parallel_map

MAPPED_UNLABELED, MAPPED_LABELED, CHECKED_LABELED = 1200, 300, 3000
COMPONENTS = 50
LEAST_SURE, PAIRS, GROUPS = 12, 6, 4
CLOSE_CALL = 1 / 3
"""The model is torn if the second class is at least this fraction as likely as the first."""


class Confusion(NamedTuple):
    first: int
    second: int
    torn: int
    """Predictions that nearly went to the other of the two."""
    mistaken: int
    """Given labels that, while hidden, were guessed as the other of the two."""


class Group(NamedTuple):
    rows: Ints
    """Those of its items that are on the map, the most typical first."""
    size: int
    """About how many there are in all the data."""


@dataclass
class Findings:
    probabilities: Floats
    mapped: Ints
    places: Floats
    confusions: list[Confusion]
    least_sure: Ints
    groups: list[Group]
    checked: int
    doubtful: list[Doubt]
    acceptances: list[Acceptance]


def examine(model: Method, items: Items, labels: Array, assessment: Assessment) -> Findings:
    """Look over a model that was fitted on these items and labels."""
    probabilities, codes = model.label_distributions_, encode_labels(labels, model.unlabeled)[1]
    confidence = probabilities.max(1)
    unlabeled, labeled = np.flatnonzero(codes == UNLABELED), np.flatnonzero(codes != UNLABELED)
    checked = sample_rows(labeled, CHECKED_LABELED)
    sampled = sample_rows(unlabeled, MAPPED_UNLABELED)
    x = as_vectors(model, take(items, np.r_[checked, sampled]))
    mapped, places, groups = _chart(x, checked, sampled, confidence)

    if held_out := assessment.held_out:
        tested, guesses = held_out.rows, held_out.guesses
    else:
        tested, guesses = second_opinion(x[: len(checked)], checked, codes, probabilities.shape[1])
    return Findings(
        probabilities=probabilities,
        mapped=mapped,
        places=places,
        confusions=_confusions(probabilities, tested, guesses, codes),
        least_sure=unlabeled[np.argsort(confidence[unlabeled], kind="stable")[:LEAST_SURE]],
        groups=[Group(rows, len(rows) * len(unlabeled) // len(sampled)) for rows in groups],
        checked=len(tested),
        doubtful=doubtful_labels(tested, guesses, codes),
        acceptances=assessment.accept,
    )


def _chart(
    x: Floats, labeled: Ints, unlabeled: Ints, confidence: Floats
) -> tuple[Ints, Floats, list[Ints]]:
    """The rows on the map, their places, and the strange groups. `x` holds both sets of rows."""
    points = Projection(x, COMPONENTS)(x)
    kept = sample_rows(np.arange(len(labeled)), MAPPED_LABELED + MAPPED_UNLABELED - len(unlabeled))
    on_map = np.r_[len(labeled) : len(x), kept]  # The labelled are drawn last, and so on top.
    rows, graph = np.r_[labeled, unlabeled][on_map], Graph(points[on_map])
    groups = strange_groups(graph, points[: len(labeled)], confidence[rows])[:GROUPS]
    return rows, flat_map(graph), [rows[group] for group in groups]


def _confusions(
    probabilities: Floats, tested: Ints, guesses: Floats, codes: Ints
) -> list[Confusion]:
    def close_calls(part: slice) -> Ints:
        block = probabilities[part][codes[part] == UNLABELED]
        top_two = np.argpartition(block, -2, axis=1)[:, -2:]
        second, first = np.take_along_axis(block, top_two, 1).T
        return top_two[second >= CLOSE_CALL * first]

    torn = _count_pairs(np.concatenate(parallel_map(close_calls, blocks(*probabilities.shape))))
    guessed = np.column_stack([codes[tested], guesses.argmax(1)])
    mistaken = _count_pairs(guessed[guessed[:, 0] != guessed[:, 1]])
    pairs = [Confusion(*pair, torn[pair], mistaken[pair]) for pair in sorted({*torn, *mistaken})]
    return sorted(pairs, key=lambda pair: (-pair.torn, -pair.mistaken))[:PAIRS]


def _count_pairs(pairs: Ints) -> Counter[tuple[int, int]]:
    return Counter(zip(pairs.min(1).tolist(), pairs.max(1).tolist(), strict=True))
