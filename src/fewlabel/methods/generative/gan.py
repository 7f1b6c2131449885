"""The feature-matching GAN (Salimans 2016)."""

import math
from dataclasses import replace
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewlabel.arrays import Array
from fewlabel.methods.generative.base import Generative
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import BelowOne, Count, Positive, Share, Weight
from fewlabel.training.batches import Step, TrainingSet, statistics_kept
from fewlabel.training.loop import Plan
from fewlabel.training.networks.features import logits_and_features
from fewlabel.training.networks.generators import Decoder
from fewlabel.training.schedules import linear_ramp


class GAN(Generative):
    """The classifier has one more class, "fake", and learns to tell real items from made ones.

        Z = logsumexp of the K logits, less the fake one;  f = the last hidden layer
        classifier: mean CE(y, p(x)) + weight * (mean softplus(-Z(u)) + mean softplus(Z(G(z))))
        generator: mean over features of |mean f(u) - mean f(G(z))| ^ power

    Parameters
    ----------
    weight
        The weight of telling real items from fakes, beside the labelled loss.
    fake_logit
        "zero" is the paper's. In a short run the classifier then spots fakes by something that all
        classes share, and its boundaries gain little. "runner-up" ties it to the second largest
        logit, so that only an item between two classes can count as fake.
    warm_up
        The share of the run over which `weight` rises from 0.
    power
        2 for the squared difference, 1 for the absolute one.

    References
    ----------
    Salimans et al. (2016). Improved Techniques for Training GANs. NeurIPS.

    >>> X, y = [[0], [1], [9], [10]], [0, -1, -1, 1]  # -1 marks an unlabelled item
    >>> model = GAN(random_state=0).fit(X, y)
    >>> model.transduction_, model.sample(5).shape
    (array([0, 0, 1, 1]), (5, 1))
    """

    weight: Weight = 0.5
    fake_logit: Literal["runner-up", "zero"] = "runner-up"
    warm_up: Share = 0.4
    power: Positive = 2
    latent: Count = 100
    generator_hidden: tuple[Count, ...] = (256, 256)
    momentum: BelowOne = 0.5
    batch_size: Count = 16
    usual_steps: tuple[Count, Count] = (500, 4000)

    def loss(self, step: Step) -> Loss:
        with torch.no_grad():
            _, fakes = self._fakes(step)
        x_logits, real, fake = step.forward(step.augment(step.x), step.weak(step.u), fakes)
        real_odds, fake_odds = self.real_log_odds(real), self.real_log_odds(fake)
        unlabeled = F.softplus(-real_odds).mean() + F.softplus(fake_odds).mean()
        weight = self.weight * linear_ramp(step.progress, 0, self.warm_up)
        return Loss(self.labeled_loss(x_logits, step), weight * unlabeled, real)

    def real_log_odds(self, logits: Tensor) -> Tensor:
        """Z, the log odds that an item is of any real class."""
        if self.fake_logit == "zero":
            return logits.logsumexp(1)
        return logits.logsumexp(1) - logits.topk(2).values[:, 1] - math.log(logits.shape[1]) - 1

    def generator_loss(self, step: Step) -> Tensor:
        z, fakes = self._fakes(step)
        # In one pass: batch norm would give two separate batches the same mean.
        batch = torch.cat([step.weak(step.u), fakes])
        with statistics_kept(step.network):
            _, features = logits_and_features(step.network, batch)
        real, fake = features.split([len(step.u), len(fakes)])
        matching = (real.mean(0) - fake.mean(0)).abs().pow(self.power).mean()
        return matching + self.regularizer(step, z, fakes, fake)

    def regularizer(self, step: Step, z: Tensor, fakes: Tensor, features: Tensor) -> Tensor | float:
        """Further terms of the generator's loss."""
        return 0.0

    def sample(self, count: int, random_state: Any = None) -> Array:
        """New items from the generator. It is trained to help the classifier, not to please."""
        return self._draw(count, random_state, lambda z: self.generator_.decoder(z))

    def _fakes(self, step: Step) -> tuple[Tensor, Tensor]:
        z = torch.randn(max(len(step.u), 2), self.latent, device=step.u.device)  # For batch norm.
        return z, step.state.decoder(z)

    def _new_generator(self, network: nn.Module) -> nn.Module:
        widths = [self.latent, *self.generator_hidden]
        decoder = Decoder(widths, self.input_shape_, self.generator, normalized=True)
        return nn.ModuleDict({"decoder": decoder})

    def _plan(self, data: TrainingSet, network: nn.Module) -> Plan:
        return replace(super()._plan(data, network), adversary=self.generator_loss)
