"""The Pi-model (Laine & Aila 2017)."""

from typing import Literal

import torch
from torch import Tensor, nn

from fewlabel.methods.consistency.base import Consistency
from fewlabel.methods.network import Loss
from fewlabel.training.batches import Step, TrainingSet
from fewlabel.training.exchange import follow_first
from fewlabel.training.inference import BATCH_SIZE
from fewlabel.training.losses import squared_error


class PiModel(Consistency):
    """Two noisy passes over every item, labelled too, should give the same probabilities.

        L = mean CE(y, p(x)) + w(t) * mean MSE(p(a), p'(a)),  a = x and u

    Parameters
    ----------
    target
        The second pass p'. "live" sends gradient through both, as in the paper; "detached" stops
        it there; "frozen" makes that pass for all items at the start of each epoch.

    References
    ----------
    Laine and Aila (2017). Temporal Ensembling for Semi-Supervised Learning. ICLR.
    """

    target: Literal["live", "detached", "frozen"] = "live"

    weight_per_class = (0.4, 2)

    def loss(self, step: Step) -> Loss:
        x_logits, u_logits = step.logits(step.x, step.u)
        first, second = torch.cat([x_logits, u_logits]), self._second_pass(step)
        disagreement = squared_error(self.probabilities(first), self.probabilities(second)).mean()
        return Loss(self.labeled_loss(x_logits, step), self.w(step) * disagreement, u_logits)

    def _second_pass(self, step: Step) -> Tensor:
        if self.target == "frozen":
            return step.state(step)[torch.cat([step.x_rows, step.u_rows])]
        with torch.set_grad_enabled(self.target == "live"):
            return torch.cat(step.logits(step.x, step.u))

    def state(self, data: TrainingSet, network: nn.Module) -> nn.Module:
        return EpochTargets(data) if self.target == "frozen" else nn.Module()


class EpochTargets(nn.Module):
    def __init__(self, data: TrainingSet) -> None:
        super().__init__()
        self.logits = nn.Buffer(torch.zeros(len(data.items), data.classes))
        self.epoch = nn.Buffer(torch.tensor(-1))

    def forward(self, step: Step) -> Tensor:
        if self.epoch != int(step.epoch):
            self.epoch.fill_(int(step.epoch))
            order = torch.randperm(len(self.logits), device=self.logits.device)
            for rows in order.tensor_split(max(1, len(order) // BATCH_SIZE)):
                self.logits[rows] = step.guess(step.weak(step.data.batch(rows)))
            follow_first(self)
        return self.logits
