"""Optimisers, each with its schedule, and the step that they take."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn

from fewlabel.runtime.processes import team_at_work
from fewlabel.training.batches import Step
from fewlabel.training.exchange import average_over_processes
from fewlabel.training.muon import Muon
from fewlabel.training.schedules import SCHEDULES, Schedule, linear_ramp

Objective = Callable[[Step], Tensor]

OptimizerName = Literal["adamw", "muon", "sgd", "lee"]
RATE_AND_DECAY = {
    "adamw": (3e-3, 0.05),
    "muon": (0.005, 0.1),
    "sgd": (0.03, 5e-4),
    "lee": (1.5, 0.0),
}
LEE_EPOCHS = 1000
"""Lee gives his schedules in epochs, but not their number. A whole run counts as this many."""


@dataclass(frozen=True)
class Optimizer:
    """How to update weights. None takes the default of the optimiser called `name`."""

    name: OptimizerName = "adamw"
    learning_rate: float | None = None
    weight_decay: float | None = None
    momentum: float = 0.9
    schedule: Schedule = "cosine"

    @property
    def peak_rate(self) -> float:
        return self.learning_rate or RATE_AND_DECAY[self.name][0]

    def build(self, weights: list[nn.Parameter]) -> torch.optim.Optimizer:
        decay = RATE_AND_DECAY[self.name][1] if self.weight_decay is None else self.weight_decay
        if self.name == "lee":
            return LeeMomentum(weights, {"weight_decay": decay})
        groups = [
            {"params": [w for w in weights if w.ndim > 1], "weight_decay": decay},
            {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0},
        ]
        if self.name == "muon":
            return Muon(groups, betas=(self.momentum, 0.999))
        fused = not weights[0].is_mps  # There, not every fused kernel takes a scaled loss.
        if self.name == "adamw":
            return torch.optim.AdamW(groups, betas=(self.momentum, 0.999), fused=fused)
        sgd = torch.optim.SGD(
            groups, momentum=self.momentum, nesterov=self.momentum > 0, fused=fused
        )
        # Fused SGD leaves a weight's momentum unset if the weight misses the first step, as all
        # do when that overflows in float16.
        for weight in weights if self.momentum else ():
            sgd.state[weight]["momentum_buffer"] = torch.zeros_like(weight)
        return sgd

    def settings_at(self, progress: float) -> dict[str, float]:
        """Lee's rate is e(t) = rate * 0.998^t, and his p(t) rises from 0.5 to 0.99 at epoch 500."""
        rate = self.peak_rate
        if self.name != "lee":
            return {"lr": rate * SCHEDULES[self.schedule](progress)}
        epoch = progress * LEE_EPOCHS
        momentum = 0.5 + (0.99 - 0.5) * linear_ramp(epoch, 0, 500)
        return {"lr": rate * 0.998**epoch, "momentum": momentum}


class LeeMomentum(torch.optim.Optimizer):
    """Lee's update. PyTorch's SGD lacks its factor (1 - p), so steps 100 times as far.

    dW <- p(t) dW - (1 - p(t)) e(t) grad,  W <- W + dW
    """

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        rate, momentum, decay = group["lr"], group["momentum"], group["weight_decay"]
        for weight in (weight for weight in group["params"] if weight.grad is not None):
            state = self.state[weight]
            if not state:
                state["change"] = torch.zeros_like(weight)
            gradient = weight.grad.add(weight, alpha=decay) if decay else weight.grad
            weight.add_(state["change"].mul_(momentum).sub_(gradient, alpha=(1 - momentum) * rate))


class Minimizer:
    """A loss, and the optimiser of the weights that are to lower it. A GAN has two."""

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

    def step(self, step: Step) -> Tensor:
        """Make one optimiser step, and return the loss."""
        mixed = self.precision is not None
        with torch.autocast(self.device_type, self.precision, mixed):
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
