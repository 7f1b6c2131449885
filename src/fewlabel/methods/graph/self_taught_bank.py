"""The pseudo-labels of `graph-distill` for photos, whose edges say little of their class."""

from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fewlabel.arrays import Ints
from fewlabel.encode.image.edges import edge_features
from fewlabel.encode.reduce import sample_rows
from fewlabel.graph.knn import Graph
from fewlabel.labels import UNLABELED
from fewlabel.methods.graph.pseudo_label_bank import NEIGHBORS, first_labels, most_confident
from fewlabel.training.augment.geometry import flip
from fewlabel.training.batches import Step, TrainingSet

TRIED_UNLABELED, TRIED_LABELED, LEAST_TRUST = 3000, 1000, 0.3
"""A graph of photos earns a trust near 0.1, and one of glyphs far more."""
ITEMS_A_ROUND, ITEMS_A_PASS = 4096, 256
"""Short rounds keep the labels fresh, at no more cost an item."""
FIRST_LEFT_OUT, LAST_LEFT_OUT = 0.3, 0.05
"""The least sure of each class, as a share that falls over the run."""
MEMORY = 0.6
"""The share that an item's earlier guesses keep. Together they are right more often."""
MOST_FAVOUR, BALANCING_ROUNDS = 2.0, 10
"""Hard classes shrink in self-training, so each is drawn to its share of the labels. That share
may be far from its true one, so its odds change by at most this factor."""
SHARPNESS = 4


def edges_show_classes(images: Tensor, codes: Ints) -> bool:
    """Whether diffusion parts the classes cleanly on a sample's graph, as it does for glyphs."""
    known = codes != UNLABELED
    rows = np.union1d(
        sample_rows(np.flatnonzero(known), TRIED_LABELED),
        sample_rows(np.flatnonzero(~known), TRIED_UNLABELED),
    )
    graph = Graph(edge_features(images[torch.from_numpy(rows)].cpu()), NEIGHBORS)
    return graph.trust(first_labels(graph, codes[rows]).argmax(1)) >= LEAST_TRUST


class SelfTaughtBank(nn.Module):
    """Each round, the next few thousand items are labelled, and the surest so far are kept.

    An item's first guess is from `network` as it is now, since a new learning rate unsettles it for
    a while. Later guesses are the averaged network's.

    Attributes
    ----------
    targets, pool
        The soft label of every item of the training set, and the rows to draw from.
    """

    def __init__(self, data: TrainingSet, network: nn.Module, flips: bool) -> None:
        super().__init__()
        self.flips, rows = flips, data.unlabeled_rows
        self.first = deepcopy(network).requires_grad_(False)
        self.queue = nn.Buffer(rows[torch.randperm(len(rows), device=rows.device)])
        self.guesses = nn.Buffer(rows.new_zeros(len(data.items), data.classes).float())
        self.targets = nn.Buffer(torch.zeros_like(self.guesses))
        self.shares = data.codes[data.labeled_rows].bincount() / len(data.labeled_rows)
        self.pool = self.rows

    @property
    def rows(self) -> Tensor:
        return self.queue[:ITEMS_A_ROUND]

    @torch.no_grad()
    def renew(self, step: Step) -> None:
        self.queue.copy_(self.queue.roll(-ITEMS_A_ROUND))
        rows = self.rows
        batches = map(step.data.batch, rows.tensor_split(max(1, len(rows) // ITEMS_A_PASS)))
        views = (flip(batch) if self.flips else batch for batch in batches)
        is_first_turn = not self.guesses[rows].any(1).all()
        fresh = torch.cat([*map(self.first if is_first_turn else step.teach, views)]).float()
        self.guesses[rows] = _as_shares(fresh.softmax(1).lerp(self.guesses[rows], MEMORY))
        seen = torch.where(self.guesses.any(1))[0]
        balanced = _balanced(self.guesses[seen], self.shares)
        left_out = FIRST_LEFT_OUT + (LAST_LEFT_OUT - FIRST_LEFT_OUT) * step.progress
        self.pool = seen[most_confident(balanced.cpu().numpy(), left_out)]
        self.targets[seen] = _as_shares(balanced**SHARPNESS)

    def get_extra_state(self) -> dict[str, Any]:
        return {"taught": self.pool}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.pool = state["taught"].to(self.targets.device)


def _balanced(guesses: Tensor, shares: Tensor) -> Tensor:
    """Sinkhorn's rule, with bounded factors."""
    factors = torch.ones_like(shares)
    for _ in range(BALANCING_ROUNDS):
        factors *= shares / _as_shares(guesses * factors).mean(0)
        factors.clamp_(1 / MOST_FAVOUR, MOST_FAVOUR)
    return _as_shares(guesses * factors)


def _as_shares(scores: Tensor) -> Tensor:
    return scores / scores.sum(1, keepdim=True)
