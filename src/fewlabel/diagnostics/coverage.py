"""Whether the labels lie where the data does, and how many items none of them speaks for.

A Bayesian scan (Neill 2005). Each of a few thousand regions is a candidate gap, where labels are
much scarcer than its items of each class would make them. A class that nobody has met leaves such
a gap, and so do labels from one end of a sorted file.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, logsumexp, softmax

from fewlabel.arrays import Floats, Ints, Mask, sharpen, squared_distances
from fewlabel.diagnostics.folds import HeldOut
from fewlabel.encode.reduce import principal_axes, sample_rows

SIZES = np.array([0.06, 0.09, 0.13, 0.18, 0.25, 0.33, 0.45, 0.6, 0.75, 0.85])
"""The regions' shares of the items. A smaller gap would hardly move the estimate."""
ANY_SIZE = 0.005
"""The least prior weight of a size."""
THINNING = np.array([0.02, 0.1, 0.3])
"""The share of its due labels that a gap still holds, since no region fits one exactly."""
POWERS = (1.0, 3.0)
"""The model may be too shy or too bold. A gap must show with its probabilities to either power."""
CENTRES, AXES = 120, 4
"""Regions grow around so many items, and from both ends of so many principal axes."""
NEIGHBORS, SMOOTHING_STEPS = 10, 8
"""Averaged so with their neighbours, items gather in their clusters, whatever shape those have."""
MOST_INSIDE = 0.98
"""No region is taken to hold all of a class, or one stray label would prove a gap there."""
MOST_LABELS = 500
"""More would only find flaws in the model's probabilities."""
FEWEST_ITEMS = 50
"""Fewer unlabelled items show no regions."""


class Gaps(NamedTuple):
    """Possible gaps: the share of the items in each that no label speaks for, and its chance."""

    shares: Floats
    chances: Floats
    """If there is a gap at all."""
    log_bayes_factor: float
    """The evidence that there is. Without one, the factor is 1 on average."""

    @property
    def likely_share(self) -> float:
        return float(self.shares @ self.chances)

    def draw(self, prior: float, count: int, rng: np.random.Generator) -> Floats:
        """Unchecked shares from the posterior, given the `prior` chance of a gap."""
        is_gap = rng.random(count) < expit(logit(prior) + self.log_bayes_factor)
        return is_gap * rng.choice(self.shares, count, p=self.chances)


NO_GAPS = Gaps(np.zeros(1), np.ones(1), 0.0)
"""For when there was nothing to scan."""


def find_gaps(held_out: HeldOut, codes: Ints, used: Mask) -> Gaps:
    """For the `used` held-out labels, which may be drawn at random or class by class."""
    items = len(held_out.pool)
    firsts = np.unique(held_out.groups[used], return_index=True)[1]
    one_a_group = sample_rows(np.flatnonzero(used)[firsts], MOST_LABELS)
    if items < FEWEST_ITEMS or not len(one_a_group):
        return NO_GAPS
    points = np.r_[held_out.pool, held_out.points[one_a_group]]
    confidence = np.r_[held_out.pool_guesses.max(1), held_out.guesses[one_a_group].max(1)]
    classes = held_out.pool_guesses.shape[1]
    labels = np.bincount(codes[held_out.rows[one_a_group]], minlength=classes)
    memberships = [sharpen(held_out.pool_guesses, power) + 1e-6 for power in POWERS]
    memberships = [MOST_INSIDE * membership / membership.sum(0) for membership in memberships]

    evidence = []
    for orders in _orders(points, confidence, items):
        edges = np.sort(orders[:, :items])[:, (SIZES * items).astype(int)]
        inside = (orders[:, None] < edges[..., None]).astype(np.float32)
        found = inside[..., items:].sum(-1)
        ratios = [_log_ratios(found, inside[..., :items] @ m, labels) for m in memberships]
        evidence.append(logsumexp(np.min(ratios, axis=0), axis=0, b=1 / len(orders)))
    # A gap is likeliest to be the size of a class, but may have any.
    prior = softmax(np.log(SIZES) + classes * np.log1p(-SIZES)) + ANY_SIZE
    prior = prior[:, None] / (prior.sum() * len(THINNING) * len(evidence))
    posterior = logsumexp(evidence, axis=0, b=prior).ravel()
    shares = np.outer(SIZES, 1 - THINNING).ravel()
    return Gaps(shares, softmax(posterior), float(logsumexp(posterior)))


def _log_ratios(found: Floats, due: Floats, labels: Ints) -> Floats:
    """How much likelier the labels `found` in each region are with each thinning than with none.

    `due` is the share of each class that lies in the region, and `labels` each class's count.
    """
    due, counts = due.astype(np.float32), labels.astype(np.float32)  # Logarithms are far quicker.
    ratios = [
        found * np.log(kept) - np.log(1 + (kept - 1) * due) @ counts for kept in THINNING.tolist()
    ]
    return np.stack(ratios, axis=-1)


def _orders(points: Floats, confidence: Floats, items: int) -> list[Floats]:
    """Kinds of region. Each row scores all points, and its regions are those that score lowest."""
    points = points - points[:items].mean(0)
    smooth = _smoothed(points)
    centres = sample_rows(smooth[:items], CENTRES)
    along_axes = (points @ principal_axes(points[:items], AXES)).T
    return [
        squared_distances(centres, smooth),
        -centres @ points.T,
        np.r_[along_axes, -along_axes],
        confidence[None],  # A class that nobody has met may lie between the known ones.
    ]


def _smoothed(points: Floats) -> Floats:
    size, count = len(points), 1 + NEIGHBORS
    nearest = np.argpartition(squared_distances(points, points), count)[:, :count]
    links = sparse.csr_array(
        (np.ones(nearest.size, np.float32), nearest.ravel(), count * np.arange(size + 1)),
        (size, size),
    )
    links = links + links.T
    degrees = links.sum(1)[:, None]
    for _ in range(SMOOTHING_STEPS):
        points = links @ points / degrees
    return points
