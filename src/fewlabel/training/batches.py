"""The training set, held whole on the device, and the batches drawn from it."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from fewlabel.arrays import Array, Ints, distinct_rows
from fewlabel.labels import UNLABELED
from fewlabel.runtime.processes import team_at_work
from fewlabel.training.augment.names import Augmentation, unchanged


def as_tensor(x: Array) -> Tensor:
    """Shares memory with `x`, unless that is read-only or reversed, which PyTorch cannot take."""
    return torch.as_tensor(x if x.flags.writeable and min(x.strides) >= 0 else x.copy())


def as_float(items: Tensor) -> Tensor:
    """What a network is fed. Images stay as bytes until here, a quarter of the memory."""
    return (items / 255 if items.dtype == torch.uint8 else items).contiguous()


class TrainingSet:
    """`expand` turns some of the `items`, which may be held compactly, into a network's batch."""

    def __init__(
        self,
        items: Tensor,
        codes: Tensor,
        batch_size: int,
        unlabeled_size: int,
        expand: Callable[[Tensor], Tensor] = as_float,
    ) -> None:
        self.items, self.codes, self.expand = items, codes, expand
        self.batch_size, self.unlabeled_size = batch_size, unlabeled_size
        self.labeled_rows = torch.where(codes != UNLABELED)[0]
        self.classes = int(codes.max()) + 1
        unlabeled_rows = torch.where(codes == UNLABELED)[0]
        if items.ndim == 2:  # A row repeated many times would crowd out the rest.
            kinds = distinct_rows(items.cpu().numpy())[1]
            firsts = np.unique(kinds[unlabeled_rows.cpu().numpy()], return_index=True)[1]
            unlabeled_rows = unlabeled_rows[torch.from_numpy(np.sort(firsts))]
            pairs = kinds * self.classes + codes.cpu().numpy()
            self.labeled_rows = self.labeled_rows[_thinned(pairs[self.labeled_rows.cpu().numpy()])]
        # With every label given, the unlabelled term regularises the labelled rows.
        self.unlabeled_rows = unlabeled_rows if len(unlabeled_rows) else self.labeled_rows

    def sample(self, count: int) -> Tensor:
        """Up to `count` items from all over the set, the same ones every time."""
        return self.expand(self.items[:: max(1, len(self.items) // count)][:count])

    def batch(self, rows: Tensor) -> Tensor:
        return self.expand(self.items[rows])


@dataclass
class Step:
    """All that a loss may use in one update. Batches are drawn when first asked for."""

    network: nn.Module
    teacher: nn.Module
    """The running average of `network`'s weights in evaluation mode; with no averaging, itself."""
    state: Any
    """The module that the method carries from step to step."""
    augment: Augmentation
    progress: float
    """The share of the run that is done, from 0 to 1. Schedules are functions of it."""
    data: TrainingSet
    number: int = 0
    """How many updates came before this one."""
    strong: Augmentation = unchanged
    milder: Augmentation | None = None

    @property
    def weak(self) -> Augmentation:
        """For the view that a target is guessed from: `augment`, unless that is too harsh."""
        return self.milder or self.augment

    @property
    def epoch(self) -> float:
        """How many times the batches so far could have covered the unlabelled items."""
        return self.number * self.data.unlabeled_size / len(self.data.unlabeled_rows)

    @cached_property
    def x_rows(self) -> Tensor:
        return _draw(self.data.labeled_rows, self.data.batch_size)

    @cached_property
    def u_rows(self) -> Tensor:
        return _draw(self.data.unlabeled_rows, self.data.unlabeled_size)

    @cached_property
    def x(self) -> Tensor:
        """The labelled batch, not augmented."""
        return self.data.batch(self.x_rows)

    @cached_property
    def y(self) -> Tensor:
        """The class codes of `x`."""
        return self.data.codes[self.x_rows]

    @cached_property
    def u(self) -> Tensor:
        """The unlabelled batch, not augmented."""
        return self.data.batch(self.u_rows)

    def draw_unlabeled_from(self, rows: Tensor) -> None:
        """Take `u` from these rows alone. Call this before `u` is first used."""
        self.u_rows = _draw(rows, self.data.unlabeled_size)

    def logits(self, *batches: Tensor) -> tuple[Tensor, ...]:
        """Each batch's logits under augmentation, in one pass so that batch norm sees all."""
        return self.forward(*self.augment(torch.cat(batches)).split(list(map(len, batches))))

    def forward(self, *batches: Tensor) -> tuple[Tensor, ...]:
        """Like `logits`, for batches that are to be seen as they are."""
        return self.network(torch.cat(batches)).float().split(list(map(len, batches)))

    @torch.no_grad()
    def guess(self, batch: Tensor) -> Tensor:
        """The logits of a training pass, for a target: no gradient flows through them."""
        return self.network(batch).float()

    @torch.no_grad()
    def teach(self, batch: Tensor) -> Tensor:
        """The teacher's logits in a training pass, with its own dropout and batch statistics."""
        was_training = self.teacher.training
        with statistics_kept(self.teacher.train()):
            logits = self.teacher(batch).float()
        self.teacher.train(was_training)
        return logits

    @torch.no_grad()
    def predict(self, batch: Tensor) -> Tensor:
        """The logits with no dropout or gradient.

        Batch norm uses this batch's statistics. Its running ones are of augmented items and lag
        behind the weights, which can tip every guess towards one class.
        """
        self.network.eval()
        with statistics_kept(self.network) as norms:
            for norm in norms:
                norm.train()
            logits = self.network(batch).float()
        self.network.train()
        return logits


class Queue(nn.Module):
    """For a method that remembers each item's last visits.

    In a short run on many items those would be few and stale, so items come into play only as
    fast as the run so far could have visited each of them `VISITS` times.
    """

    VISITS = 15

    def __init__(self, rows: Tensor) -> None:
        super().__init__()
        self.rows = nn.Buffer(rows[torch.randperm(len(rows), device=rows.device)])

    def forward(self, step: Step) -> Tensor:
        """The rows in play. The step's unlabelled batch is drawn from them."""
        size = step.data.unlabeled_size
        in_play = self.rows[: size * max(step.number // self.VISITS, self.VISITS)]
        step.draw_unlabeled_from(in_play)
        return in_play


@contextmanager
def statistics_kept(network: nn.Module) -> Iterator[list[nn.Module]]:
    """Passes in here leave the running statistics as they are. Gives the layers that have some."""
    tracking: list[Any] = [m for m in network.modules() if getattr(m, "track_running_stats", False)]
    for layer in tracking:
        layer.track_running_stats = False
    try:
        yield tracking
    finally:
        for layer in tracking:
            layer.track_running_stats = True


def _thinned(keys: Ints) -> Ints:
    """Of n equal keys, the places of 1 + log2(n): an item's usual label stays its usual one."""
    turn = pd.Series(keys).groupby(keys).cumcount().to_numpy() + 1
    return np.flatnonzero(turn & (turn - 1) == 0)


def own_share(batch_size: int) -> int:
    """How much of a batch this process draws."""
    return math.ceil(batch_size / team_at_work().size)


def _draw(rows: Tensor, size: int) -> Tensor:
    return rows[torch.randint(len(rows), (own_share(size),), device=rows.device)]
