"""The bad GAN (Dai 2017)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewlabel.methods.generative.gan import GAN
from fewlabel.methods.parameters import Weight
from fewlabel.training.batches import Step, TrainingSet
from fewlabel.training.networks.generators import Gaussian, perceptron

KERNELS = 512


class BadGAN(GAN):
    """A GAN whose fakes are steered into the gaps between classes, where they teach the most.

        classifier: GAN's + entropy_weight * mean H(p(u))
        generator: GAN's + pull_away * mean cos^2 between the features of two fakes
                   + inference_weight * mean -log q(z | G(z))
                   + density_weight * mean excess of log density(G(z)) over the real 10th percentile

    The first two terms spread the fakes out. The last, a mean over the fakes that have an excess,
    keeps them from where real items are dense.

    Parameters
    ----------
    pull_away
        The weight of the term that makes the fakes' features differ from each other.
    inference_weight
        The weight of the term that asks for each fake's code z to be recoverable.
    density_weight
        The weight of the term that keeps fakes from where real items are dense.

    References
    ----------
    Dai et al. (2017). Good Semi-supervised Learning That Requires a Bad GAN. NeurIPS.
    """

    entropy_weight: Weight = 0.1
    pull_away: Weight = 0.1
    inference_weight: Weight = 0.0
    density_weight: Weight = 1e-4

    def regularizer(self, step: Step, z: Tensor, fakes: Tensor, features: Tensor) -> Tensor | float:
        unit = F.normalize(features)
        pairs = max(len(unit) * (len(unit) - 1), 1)
        loss = self.pull_away * (unit @ unit.T).float().triu(1).square().sum() * 2 / pairs
        if self.inference_weight:
            q = Gaussian.from_outputs(step.state.encoder(fakes.flatten(1)))
            negative_log_q = ((z - q.mean) / q.deviation).square() / 2 + q.deviation.log()
            loss = loss + self.inference_weight * negative_log_q.mean()
        if self.density_weight:
            excess = step.state.density(fakes).relu()
            loss = loss + self.density_weight * excess.sum() / (excess > 0).sum().clamp(min=1)
        return loss

    def state(self, data: TrainingSet, network: nn.Module) -> nn.Module:
        size = math.prod(data.items.shape[1:])
        parts = {
            "decoder": super().state(data, network).get_submodule("decoder"),
            "encoder": perceptron([size, *self.generator_hidden, 2 * self.latent]),
            "density": Density(data.sample(2 * KERNELS)),
        }
        return nn.ModuleDict(parts)


class Density(nn.Module):
    """A Gaussian kernel on each of half the items. The other half set its width and its zero."""

    def __init__(self, items: Tensor) -> None:
        super().__init__()
        self.centres, others = nn.Buffer(items[::2].flatten(1)), items[1::2].flatten(1)
        nearest = torch.cdist(others, self.centres).amin(1)
        self.variance, self.zero = float(nearest.square().mean()) / others.shape[1] + 1e-6, 0.0
        self.zero = float(self(others).quantile(0.1))

    def forward(self, items: Tensor) -> Tensor:
        """The log density, less its 10th percentile among real items."""
        with torch.autocast(items.device.type, enabled=False):
            squared = torch.cdist(items.flatten(1), self.centres).square()
        return (-squared / (2 * self.variance)).logsumexp(1) - self.zero
