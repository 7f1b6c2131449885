"""Kingma's M1: a plain VAE, whose codes then stand for the items."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from fewlabel.encode.items import is_image_stack
from fewlabel.methods.generative.base import CALIBRATION_ITEMS
from fewlabel.training.batches import Step, TrainingSet
from fewlabel.training.loop import Plan, train
from fewlabel.training.networks.generators import AutoEncoder, Body

HIDDEN = (500, 500)
IDLE_SPREAD = 0.1
"""A dimension whose mean varies less than this between items holds nothing but noise."""


class M1(nn.Module):
    def __init__(self, shape: tuple[int, ...], latent: int, body: Body) -> None:
        super().__init__()
        self.model = AutoEncoder(shape, 0, latent, HIDDEN, body)
        self.active = nn.Buffer(torch.ones(latent, dtype=torch.bool))

    def learn(self, data: TrainingSet, plan: Plan) -> None:
        """Minimise R + KL, then freeze."""

        def loss(step: Step) -> Tensor:
            items = step.weak(step.u) if is_image_stack(step.u) else step.u
            no_class = items.new_empty(len(items), 0)
            return self.model.bound(items, no_class, self.model.posterior(items)).mean()

        sample = data.sample(CALIBRATION_ITEMS)
        self.model.decoder.calibrate(sample)
        train(self.model, loss, data, replace(plan, averaging=0, description="Learning codes"))
        self.requires_grad_(False)
        spreads = self.model.posterior(sample).mean.std(0)
        self.active.copy_(spreads >= spreads.max().clamp(max=IDLE_SPREAD))

    def forward(self, items: Tensor) -> Tensor:
        """A fresh draw in training, and the mean otherwise."""
        q = self.model.posterior(items)
        return (q.draw() if self.training else q.mean) * self.active

    def decode(self, codes: Tensor) -> Tensor:
        return self.model.decoder(codes)
