"""Semi-supervised variational auto-encoders (Kingma 2014)."""

import math
from dataclasses import replace
from typing import Any, Literal, cast

import torch
from torch import Tensor, nn

from fewlabel.arrays import Array, Floats
from fewlabel.errors import InputError
from fewlabel.methods.base import Method
from fewlabel.methods.generative.base import ClassConditional
from fewlabel.methods.generative.m1 import M1
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import Count, Positive, Share
from fewlabel.training.batches import Step, TrainingSet
from fewlabel.training.loop import Plan
from fewlabel.training.losses import entropy, one_hot
from fewlabel.training.networks.generators import AutoEncoder
from fewlabel.training.schedules import linear_ramp


class VAE(ClassConditional):
    """An item arises from its class y and a style z. The network is q(y | x).

        J(x, y) = -log p(x | y, z) + KL(q(z | x, y) || N(0, I)) + log K
        U(u) = sum_k q(k | u) J(u, k) - H(q(y | u))
        L = s mean J(x, y) + (1 - s) mean U(u) + alpha * mean CE(y, q(y | x))

    s is the labelled share of the items. Only the network sees them augmented.

    Parameters
    ----------
    variant
        "m2" is the above. "m1" trains a plain VAE, then the network on its codes; "m1+m2" trains
        M2 on those codes. "independent" has q(z | x), decodes from q(y | x) itself, and adds
        KL(q(y | x) || uniform).
    alpha
        The weight of the labelled cross-entropy. The paper's 0.1 suits a long run.
    warm_up
        For this share of the run U teaches the network less, while the decoder learns the classes.

    References
    ----------
    Kingma, Rezende, Mohamed and Welling (2014). Semi-supervised Learning with Deep Generative
    Models. NeurIPS.

    >>> X, y = [[0], [1], [9], [10]], [0, -1, -1, 1]  # -1 marks an unlabelled item
    >>> model = VAE(random_state=0).fit(X, y)
    >>> model.transduction_, model.predict(model.sample(3, label=1, random_state=0))
    (array([0, 0, 1, 1]), array([1, 1, 1]))
    """

    variant: Literal["m2", "m1", "m1+m2", "independent"] = "m2"
    alpha: Positive = 3.0
    warm_up: Share = 0.5
    latent: Count = 20
    batch_size: Count = 16

    def loss(self, step: Step) -> Loss:
        x_logits, u_logits = step.logits(step.x, step.u)
        supervised = self.alpha * self.labeled_loss(x_logits, step)
        if self.variant == "m1":
            return Loss(supervised, u_logits=u_logits)
        x, u = (self._modelled(step.network, items) for items in (step.x, step.u))
        model, classes = step.state, step.data.classes
        y = one_hot(step.y, classes)
        u_logits = u_logits.detach().lerp(u_logits, linear_ramp(step.progress, 0, self.warm_up))
        q = self.probabilities(u_logits)
        if self.variant == "independent":
            labeled, expected = (model.bound(a, b, model.posterior(a)) for a, b in [(x, y), (u, q)])
        else:
            every = torch.eye(classes, device=u.device)[:, None].expand(-1, len(u), -1)
            labeled = model.bound(x, y, model.posterior(x, y))
            expected = (q * model.bound(u, every, model.posterior(u, every)).T).sum(1)
        unlabeled = (expected - entropy(u_logits, self.outputs)).mean() + math.log(classes)
        count = len(step.data.labeled_rows)
        s = count / (count + len(step.data.unlabeled_rows))
        labeled = s * (labeled.mean() + math.log(classes)) + supervised
        return Loss(labeled, (1 - s) * unlabeled, u_logits)

    def sample(self, count: int, label: Any = None, random_state: Any = None) -> Array:
        if label is not None and self.variant == "m1":
            raise InputError("M1 knows no classes. Leave out the label, or use variant='m1+m2'.")
        return super().sample(count, label, random_state)

    def twin(self) -> Method:
        """A module that takes M1's codes cannot take the items, so the twin has the usual one."""
        return super().twin().set_params(network="auto") if self._on_codes() else super().twin()

    def _train(self, network: nn.Module, data: TrainingSet, plan: Plan, x: Array) -> Floats:
        if self._on_codes():
            plan = replace(plan, seconds=plan.seconds and plan.seconds / 2)
            _m1(network).learn(data, plan)
        return super()._train(network, data, plan, x)

    def _new_network(self, shape: tuple[int, ...] | None = None) -> nn.Module:
        if not self._on_codes():
            return super()._new_network()
        if isinstance(self.network, str) and self.network not in ("auto", "dense"):
            raise InputError(f"With {self.variant}, the network takes codes. Use network='dense'.")
        m1 = M1(self.input_shape_, self.latent, self.generator)
        return nn.Sequential(m1, super()._new_network((self.latent,)))

    def _new_generator(self, network: nn.Module) -> nn.Module:
        sizes = len(self.classes_), self.latent, self.generator_hidden
        if self._on_codes():
            return AutoEncoder((self.latent,), *sizes, "dense")
        return AutoEncoder(self.input_shape_, *sizes, self.generator)

    def _modelled(self, network: nn.Module, items: Tensor) -> Tensor:
        return _m1(network)(items) if self._on_codes() else items

    def _decode(self, y: Tensor, z: Tensor) -> Tensor:
        if self.variant == "m1":
            return _m1(self.network_).decode(z)
        items = super()._decode(y, z)
        return _m1(self.network_).decode(items) if self._on_codes() else items

    def _on_codes(self) -> bool:
        return self.variant.startswith("m1")


def _m1(network: nn.Module) -> M1:
    return cast(M1, next(network.children()))
