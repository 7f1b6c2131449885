"""Unsupervised data augmentation (Xie 2020)."""

import math
from typing import Literal

from torch import Tensor

from fewlabel.methods.consistency.base import WeakToStrong
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import Positive, Share
from fewlabel.training.batches import Step
from fewlabel.training.losses import divergence, log_probabilities
from fewlabel.training.schedules import RAMPS


class UDA(WeakToStrong):
    """A strong view should give the sharpened answer of a weak view, where that is confident.

        q = sg softmax(weak logits / temperature)
        L = mean CE(y, p(x)) + w * mean [max p(weak) > threshold] KL(q || p(strong))

    Parameters
    ----------
    threshold
        An item whose weak view is no more confident than this adds no loss.
    temperature
        Below 1, it sharpens the target q.
    annealing
        Training signal annealing: skip labelled items whose true class is already more probable
        than 1/K + a (1 - 1/K), where a rises to 1 along this curve.
    anneal_by_epoch
        Raise a once an epoch, not at every step.
    distance
        "squared" is |p(strong) - p(another strong view)|^2, with no mask or sharpening.

    References
    ----------
    Xie et al. (2020). Unsupervised Data Augmentation for Consistency Training. NeurIPS.
    """

    threshold: Share = 0.8
    temperature: Positive = 0.4
    annealing: Literal["exp", "linear", "log"] | None = None
    anneal_by_epoch: bool = False
    distance: Literal["kl", "squared"] = "kl"

    def loss(self, step: Step) -> Loss:
        if self.distance == "squared":
            views = step.augment(step.x), step.strong(step.u), step.strong(step.u)
            x_logits, strong, other = step.forward(*views)
            unlabeled = (self.probabilities(strong) - self.probabilities(other)).square().sum(1)
        else:
            x_logits, weak, strong = self.views(step)
            log_p = log_probabilities(weak, self.outputs)
            q = (log_p / self.temperature).softmax(1)
            confident = log_p.amax(1).exp() > self.threshold
            unlabeled = confident * divergence(q, log_probabilities(strong, self.outputs))
        return Loss(self.labeled_loss(x_logits, step), self.w(step) * unlabeled.mean(), strong)

    def labeled_loss(self, logits: Tensor, step: Step) -> Tensor:
        if not self.annealing:
            return super().labeled_loss(logits, step)
        progress = step.progress
        if self.anneal_by_epoch:
            progress *= math.floor(step.epoch) / max(step.epoch, 1)
        chance = 1 / step.data.classes
        ceiling = chance + RAMPS[self.annealing](progress) * (1 - chance)
        kept = self.probabilities(logits).gather(1, step.y[:, None])[:, 0] <= ceiling
        return (kept * self.cross_entropy(logits, step.y)).sum() / kept.sum().clamp(min=1)
