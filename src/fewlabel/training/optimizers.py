"""Optimisers, each with its schedule."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import nn

from fewlabel.training.schedules import SCHEDULES, Schedule, linear_ramp

RATE_AND_DECAY = {"adamw": (3e-3, 0.05), "sgd": (0.03, 5e-4), "lee": (1.5, 0.0)}
LEE_EPOCHS = 1000
"""Lee gives his schedules in epochs, but not their number. A whole run counts as this many."""


@dataclass(frozen=True)
class Optimizer:
    """How to update weights. None takes the default of the optimiser called `name`."""

    name: Literal["adamw", "sgd", "lee"] = "adamw"
    learning_rate: float | None = None
    weight_decay: float | None = None
    momentum: float = 0.9
    schedule: Schedule = "cosine"

    def build(self, weights: list[nn.Parameter]) -> torch.optim.Optimizer:
        decay = RATE_AND_DECAY[self.name][1] if self.weight_decay is None else self.weight_decay
        if self.name == "lee":
            return LeeMomentum(weights, {"weight_decay": decay})
        groups = [
            {"params": [w for w in weights if w.ndim > 1], "weight_decay": decay},
            {"params": [w for w in weights if w.ndim <= 1], "weight_decay": 0},
        ]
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
        rate = self.learning_rate or RATE_AND_DECAY[self.name][0]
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
