"""SoftMatch (Chen 2023)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewlabel.methods.consistency.base import WeakToStrong
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import BelowOne
from fewlabel.training.averages import RunningMean
from fewlabel.training.batches import Step, TrainingSet


class SoftMatch(WeakToStrong):
    """FixMatch with a weight that falls smoothly below the usual confidence, not a threshold.

        c = max normalise(q / running mean of q);  mu, v = running mean and variance of c
        L = mean CE(y, p(x)) + w * mean exp(-min(c - mu, 0)^2 / (2 v / 4)) CE(argmax q, p(strong u))

    Parameters
    ----------
    decay
        The decay of the running means, capped to suit short runs.

    References
    ----------
    Chen et al. (2023). SoftMatch: Addressing the Quantity-Quality Trade-off in Semi-supervised
    Learning. ICLR.
    """

    decay: BelowOne = 0.999

    def loss(self, step: Step) -> Loss:
        x_logits, weak, strong = self.views(step)
        q = self.probabilities(weak)
        unlabeled = step.state(q, step.number) * self.cross_entropy(strong, q.argmax(1))
        return Loss(self.labeled_loss(x_logits, step), self.w(step) * unlabeled.mean(), strong)

    def state(self, data: TrainingSet, network: nn.Module) -> nn.Module:
        return TruncatedGaussian(data.classes, self.decay)


class TruncatedGaussian(nn.Module):
    def __init__(self, classes: int, decay: float) -> None:
        super().__init__()
        self.mean_q = RunningMean(torch.full((classes,), 1 / classes), decay)
        self.moments = RunningMean(torch.tensor([1 / classes, 1.0]), decay)

    def forward(self, q: Tensor, number: int) -> Tensor:
        """Each item's weight."""
        c = F.normalize(q / (self.mean_q(q.mean(0), number) + 1e-6), p=1).amax(1)
        mu, v = self.moments(torch.stack([c.mean(), c.var(correction=min(len(c) - 1, 1))]), number)
        return torch.exp(-(c - mu).clamp(max=0).square() / (2 * v / 4 + 1e-12))
