"""FreeMatch (Wang 2023)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewlabel.methods.consistency.base import WeakToStrong
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import BelowOne, Share, Weight
from fewlabel.training.averages import RunningMean
from fewlabel.training.batches import Step, TrainingSet
from fewlabel.training.losses import one_hot


class FreeMatch(WeakToStrong):
    """FixMatch with thresholds that follow the network's own confidence, and a fairness term.

        g, P, h = running means of max q, of q, and of the histogram of argmax q
        threshold_k = g * P_k / max P
        L = FixMatch's + fairness * sum_k A_k log B_k
        A = normalise(P / h);  B = the same for the strong views that pass the threshold

    Parameters
    ----------
    decay
        The decay of the running means, capped to suit short runs.
    fairness
        The weight of the term that keeps the predictions spread over the classes.
    max_threshold
        A cap on the global threshold g.

    References
    ----------
    Wang et al. (2023). FreeMatch: Self-adaptive Thresholding for Semi-supervised Learning. ICLR.
    """

    decay: BelowOne = 0.999
    fairness: Weight = 0.001
    max_threshold: Share = 1.0

    def loss(self, step: Step) -> Loss:
        x_logits, weak, strong = self.views(step)
        q, p = self.probabilities(weak), self.probabilities(strong)
        confidence, guess = q.max(1)
        rows = torch.stack([confidence[:, None].expand_as(q), q, _votes(q)], dim=1)
        g, mean_q, h = step.state(rows.mean(0), step.number)
        kept = confidence >= (g.clamp(max=self.max_threshold) * mean_q / mean_q.max())[guess]

        a = _per_vote(mean_q, h)
        b = _per_vote((kept[:, None] * p).sum(0), (kept[:, None] * _votes(p)).sum(0))
        fairness = kept.any() * (a * (b + 1e-12).log()).sum()
        unlabeled = self.w(step) * (kept * self.cross_entropy(strong, guess)).mean()
        return Loss(self.labeled_loss(x_logits, step), unlabeled + self.fairness * fairness, strong)

    def state(self, data: TrainingSet, network: nn.Module) -> nn.Module:
        return RunningMean(torch.full((3, data.classes), 1 / data.classes), self.decay)


def _votes(probabilities: Tensor) -> Tensor:
    return one_hot(probabilities.argmax(1), probabilities.shape[1])


def _per_vote(probabilities: Tensor, votes: Tensor) -> Tensor:
    """normalise(probabilities / votes), with 1/0 taken as 0."""
    return F.normalize(probabilities * torch.where(votes > 1e-12, 1 / votes, 0), p=1, dim=0)
