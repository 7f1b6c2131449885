"""Virtual adversarial training (Miyato 2018)."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from fewlabel.methods.consistency.base import Consistency
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import Count, Positive
from fewlabel.runtime.devices import same_draws
from fewlabel.training.batches import Step, TrainingSet, statistics_kept
from fewlabel.training.loop import Plan
from fewlabel.training.losses import divergence, log_probabilities

USUAL_RADIUS, COLOUR_RADIUS = 0.4, 0.02
"""Whitening magnifies a push in fine detail, of which photos have little."""


class VAT(Consistency):
    """The output should not move when an item is pushed in the direction that moves it most.

        q = sg p(u);  d <- unit(grad_r KL(q || p(u + r)) at r = xi d), from a random d
        L = mean CE(y, p(x)) + w(t) * mean KL(q || p(u + epsilon d))

    Parameters
    ----------
    epsilon
        The length of the push. None is 0.4 of the items' typical distance from their mean, or
        0.02 of it for colour images.
    xi
        The length of the probe. None is a tenth of epsilon: the paper's 1e-6 rounds away.
    iterations
        How often d is refined.

    References
    ----------
    Miyato et al. (2018). Virtual Adversarial Training: A Regularization Method for Supervised and
    Semi-Supervised Learning. IEEE TPAMI.
    """

    epsilon: Positive | None = None
    xi: Positive | None = None
    iterations: Count = 1

    def loss(self, step: Step) -> Loss:
        u = step.weak(step.u)
        radius = COLOUR_RADIUS if self._has_colour_defaults() else USUAL_RADIUS
        epsilon = self.epsilon or radius * (u - u.mean(0)).norm() / len(u) ** 0.5
        d = unit(torch.randn_like(u))
        # Another dropout mask would move the output far more than the probe does.
        with same_draws(u.device):
            q = self.probabilities(step.guess(u))

        def moved(r: Tensor) -> Tensor:
            with same_draws(u.device), statistics_kept(step.network):
                return divergence(q, log_probabilities(step.forward(u + r)[0], self.outputs)).mean()

        for _ in range(self.iterations):
            probe = ((self.xi or epsilon / 10) * d).requires_grad_()
            d = unit(torch.autograd.grad(moved(probe), probe)[0])
        unlabeled = moved(epsilon * d)
        return Loss(self.labeled_loss(step.logits(step.x)[0], step), self.w(step) * unlabeled)

    def _plan(self, data: TrainingSet, network: nn.Module) -> Plan:
        """The probe's gradient is too small for float16."""
        plan = super()._plan(data, network)
        return replace(plan, precision=None) if plan.precision == torch.float16 else plan


def unit(rows: Tensor) -> Tensor:
    """Each row at length 1. A sure output's gradient is too small to square, so scale it first."""
    flat = rows.flatten(1)
    flat = flat / flat.abs().amax(1, keepdim=True).clamp(min=1e-30)
    return (flat / flat.norm(dim=1, keepdim=True).clamp(min=1)).view(rows.shape)
