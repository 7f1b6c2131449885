"""OSPOT-VAE, published as SHOT-VAE (Feng 2021)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewlabel.methods.generative.base import ClassConditional
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import Count, Positive, Weight
from fewlabel.training.batches import Step, statistics_kept
from fewlabel.training.losses import entropy, one_hot
from fewlabel.training.mixing import draw_shares, mix, shuffled
from fewlabel.training.networks.features import feature_width, logits_and_features
from fewlabel.training.networks.generators import Decoder, Gaussian
from fewlabel.training.schedules import gaussian_ramp

GUMBEL_TEMPERATURE = 0.67


class OspotVAE(ClassConditional):
    """One network gives q(y | x) and q(z | x), and blends of items must give blends of both.

        E = R + b KLz + b |KL(q(y | x) || uniform) - C| + b r M
        M = |mu(mixed x) - sg mixed mu|^2 + the same for sigma
        L = e (E_x + E_u) + CE(mixed y, q(y | mixed x)) + w CE(sg mixed q(y | u), q(y | mixed u))

    r, b and C rise to 1, `beta` and log K over a third of the run; w to `weight` over 0.4 of it;
    e to `elbo_weight` over two thirds. C pulls towards confident outputs, but too faintly for a
    short run, so `entropy_weight` is on. The blends are made from a second augmentation.

    Parameters
    ----------
    weight
        The peak of w, the weight of the unlabelled blends' cross-entropy.
    elbo_weight
        The peak of e, the weight of the variational bound E.
    beta
        The peak of b, the weight of all in E but the reconstruction error R.
    alpha
        For (labelled, unlabelled) items, the share of a blend is drawn from Beta(alpha, alpha).
    optimal_match
        Blend an unlabelled item with the one whose q(z | x) is nearest, not with a random one.

    References
    ----------
    Feng et al. (2021). SHOT-VAE: Semi-supervised Deep Generative Models With Label-aware ELBO
    Approximations. AAAI.
    """

    weight: Weight = 1.0
    elbo_weight: Weight = 1e-3
    beta: Weight = 1e-3
    alpha: tuple[Weight, Weight] = (0.1, 0.3)
    optimal_match: bool = False
    latent: Count = 128
    entropy_weight: Weight = 0.5
    batch_size: Count = 16
    unlabeled_ratio: Positive = 7
    usual_steps: tuple[Count, Count] = (500, 4000)

    def loss(self, step: Step) -> Loss:
        sizes, r = [len(step.x), len(step.u)], gaussian_ramp(3 * step.progress)
        items, again = (step.weak(torch.cat([step.x, step.u])) for _ in range(2))
        logits, q = _encode(step, items)
        y, u_logits = one_hot(step.y, step.data.classes), logits[len(step.x) :]
        guesses = F.gumbel_softmax(u_logits, GUMBEL_TEMPERATURE)
        codes = torch.cat([torch.cat([y, guesses]), q.draw()], 1)
        reconstruction = step.state.decoder.surprise(codes, items)
        most = math.log(step.data.classes)
        information = (most - entropy(logits, self.outputs) - r * most).abs()

        partners, shares = self._pairs(step, q)
        with statistics_kept(step.network):  # New items will not be blends.
            mixed_logits, mixed_q = _encode(step, mix(again, partners, shares))
        wanted = mix(torch.cat(q, 1).detach(), partners, shares)
        mismatch = (torch.cat(mixed_q, 1) - wanted).square().sum(1)
        targets = mix(torch.cat([y, self.probabilities(u_logits.detach())]), partners, shares)

        elbo = reconstruction + self.beta * r * (q.divergence() + information + r * mismatch)
        e_x, e_u = (self.elbo_weight * gaussian_ramp(1.5 * step.progress) * elbo).split(sizes)
        ce_x, ce_u = self.cross_entropy(mixed_logits, targets).split(sizes)
        w = self.weight * gaussian_ramp(2.5 * step.progress)
        return Loss((e_x + ce_x).mean(), (e_u + w * ce_u).mean(), u_logits)

    def _pairs(self, step: Step, q: Gaussian) -> tuple[Tensor, Tensor]:
        """Each item's partner in its own batch, and its share of the blend."""
        count, device = len(step.x), step.x.device
        q_u = Gaussian(q.mean[count:].detach(), q.deviation[count:].detach())
        u_partners = nearest_other(q_u) if self.optimal_match else shuffled(step.u)
        shares = [
            draw_shares(alpha, 1, device).expand(len(batch))
            for alpha, batch in zip(self.alpha, (step.x, step.u), strict=True)
        ]
        return torch.cat([shuffled(step.x), count + u_partners]), torch.cat(shares)

    def _new_generator(self, network: nn.Module) -> nn.Module:
        widths = [len(self.classes_) + self.latent, *self.generator_hidden]
        posterior = nn.Linear(feature_width(network, self.input_shape_), 2 * self.latent)
        decoder = Decoder(widths, self.input_shape_, self.generator)
        return nn.ModuleDict({"posterior": posterior, "decoder": decoder})


def _encode(step: Step, items: Tensor) -> tuple[Tensor, Gaussian]:
    logits, features = logits_and_features(step.network, items)
    return logits, Gaussian.from_outputs(step.state.posterior(features))


def nearest_other(q: Gaussian) -> Tensor:
    """For each row i, the other row j with the least KL(q_i || q_j)."""
    gaps = q.deviation[:, None].square() + (q.mean[:, None] - q.mean).square()
    divergences = (gaps / (2 * q.deviation.square()) + q.deviation.log()).sum(2)
    return divergences.fill_diagonal_(torch.inf).argmin(1)
