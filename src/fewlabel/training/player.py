"""One side of training: a loss, and the optimiser of the weights that are to lower it."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from fewlabel.runtime.processes import team_at_work
from fewlabel.training.batches import Step
from fewlabel.training.exchange import average_over_processes
from fewlabel.training.optimizers import Optimizer

Objective = Callable[[Step], Tensor]

CACHES_CASTS = torch.__version__ >= "2.13"
"""In older releases, a weight first cast in a pass with no gradient gets none in later passes."""


class Player:
    def __init__(
        self, loss: Objective, module: nn.Module, recipe: Optimizer, precision: torch.dtype | None
    ) -> None:
        self.loss, self.recipe, self.precision = loss, recipe, precision
        self.weights = [weight for weight in module.parameters() if weight.requires_grad]
        self.statistics = [b for name, b in module.named_buffers() if "running_" in name]
        self.optimizer = recipe.build(self.weights)
        self.device_type = self.weights[0].device.type
        # Small gradients vanish in float16 unless the loss is scaled up first.
        self.scaler = torch.amp.GradScaler(self.device_type, enabled=precision == torch.float16)

    def move(self, step: Step) -> Tensor:
        """Make one update, and return the loss."""
        mixed = self.precision is not None
        with torch.autocast(self.device_type, self.precision, mixed, cache_enabled=CACHES_CASTS):
            value = self.loss(step)
        for weight in self.weights:
            weight.grad = None
        self.scaler.scale(value).backward(inputs=self.weights)
        value = value.detach()
        if team_at_work().size > 1:
            # DistributedDataParallel wants one pass a step, and most losses here make several.
            average_over_processes([value, *map(_gradient, self.weights), *self.statistics])
        for group in self.optimizer.param_groups:
            group.update(self.recipe.settings_at(step.progress))
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return value

    def state_dict(self) -> dict[str, Any]:
        moments = [self.optimizer.state.get(weight, {}) for weight in self.weights]
        return {"moments": moments, "scaler": self.scaler.state_dict()}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        for weight, moments in zip(self.weights, saved["moments"], strict=True):
            self.optimizer.state[weight] |= {key: _like(weight, m) for key, m in moments.items()}
        if saved["scaler"]:
            self.scaler.load_state_dict(saved["scaler"])


def _gradient(weight: Tensor) -> Tensor:
    """A weight that this process's batch did not use may have been used by another's."""
    if weight.grad is None:
        weight.grad = torch.zeros_like(weight)
    return weight.grad


def _like(weight: Tensor, moment: Tensor) -> Tensor:
    """Fused optimisers pair entries by their place in memory, so the layouts must be the same."""
    if moment.shape == weight.shape:
        return torch.empty_like(weight).copy_(moment)
    return moment.to(weight.device, copy=True)
