"""The base of the network methods. Each adds parameters and a `loss`; the loop does the rest."""

import math
from abc import abstractmethod
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.errors import InputError
from fewlabel.methods.base import Method
from fewlabel.methods.catalog import listed_name, method_class
from fewlabel.methods.network_parameters import NetworkParameters
from fewlabel.runtime.devices import find_device, same_draws, seed_draws
from fewlabel.runtime.processes import from_first, together
from fewlabel.store.checkpoint import checkpoints_of, has_checkpoints
from fewlabel.training.augment.mirrors import Mirrored, may_be_mirrored
from fewlabel.training.batches import Step, TrainingSet, as_tensor
from fewlabel.training.colour_images import fit_whitening, is_colour, learn_labels_first
from fewlabel.training.fingerprint import fingerprint
from fewlabel.training.footprint import lack_of_room_explained, require_room_for_steps
from fewlabel.training.inference import logits_of, require_fit, seconds_to_predict
from fewlabel.training.loop import Plan, train
from fewlabel.training.losses import cross_entropy, entropy, log_probabilities
from fewlabel.training.networks.classifiers import Design
from fewlabel.training.optimizers import Optimizer
from fewlabel.training.pretrain import pretrain
from fewlabel.training.schedules import linear_ramp
from fewlabel.training.tuning import channels_last, mixed_precision, placed_on

PASSES_OVER_SMALL_DATA = 300
MOST_TIME_MIRRORING = 0.04
"""Of the time budget. Any more does more good in training."""


class Loss(NamedTuple):
    labeled: Tensor
    unlabeled: Tensor | float = 0.0
    """Already weighted."""
    u_logits: Tensor | None = None
    """The unlabelled batch's logits, if the method has them: the entropy term needs no pass."""


class NetworkMethod(NetworkParameters):
    """A method that trains a network.

    Attributes
    ----------
    network_
        The trained torch module that predicts.
    is_colour_, flips_
        Whether the items were colour images, and whether mirroring them keeps their class.
    mirrors_
        Whether a prediction is that of the image and of its mirror image together.
    first_network_
        For colour images, the network once it had learned the labels alone. It is not saved.

    Notes
    -----
    In the formulas, x and y are labelled items and their labels, u is unlabelled items, and p is
    the network's probabilities. CE is cross-entropy, H is entropy, and sg stops the gradient.
    """

    is_slow: ClassVar[bool] = True
    saved_modules: ClassVar[tuple[str, ...]] = ("network",)
    starts_from_labels: ClassVar[bool] = False
    """Whether, on colour images, the method's own loss waits until the labels are learned."""

    @abstractmethod
    def loss(self, step: Step) -> Loss:
        """The method's idea: what to minimise in this update."""

    def state(self, data: TrainingSet, network: nn.Module) -> nn.Module:
        """What the method carries between steps. The loop hands it back as `step.state`."""
        return nn.Module()

    def cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Each row's loss against a class code or a row of probabilities, as `outputs` asks."""
        return cross_entropy(logits, targets, self.outputs)

    def labeled_loss(self, logits: Tensor, step: Step) -> Tensor:
        """mean CE(y, p(x)), from the labelled batch's logits."""
        return self.cross_entropy(logits, step.y).mean()

    def probabilities(self, logits: Tensor) -> Tensor:
        return log_probabilities(logits, self.outputs).exp()

    def terms(self, step: Step) -> tuple[Tensor, Tensor | float]:
        """The labelled and the unlabelled term, the latter with any entropy added."""
        labeled, unlabeled, u_logits = self.loss(step)
        if self.entropy_weight:
            u_logits = step.logits(step.u)[0] if u_logits is None else u_logits
            # At full weight from the start, entropy drives every item into one class.
            weight = self.entropy_weight * linear_ramp(step.progress, 0, 0.5)
            unlabeled = unlabeled + weight * entropy(u_logits, self.outputs).mean()
        return labeled, unlabeled

    def twin(self) -> Method:
        """`supervised` with this network, augmentation and budget."""
        labels_only = {"entropy_weight": 0.0, "pretrain_steps": 0}
        return method_class("supervised")(**self._shared_with(NetworkMethod) | labels_only)

    def restore(self, network: nn.Module | None) -> None:
        """After loading, put the stored weights into a new network, or into a copy of `network`."""
        if self.network == "custom" and network is None:
            raise InputError(
                "This model was trained with your own torch module, which a model folder cannot "
                "hold. Open it in Python with fewlabel.load(path, network=module)."
            )
        self.network = self.network if network is None else network
        try:
            with same_draws(torch.device("cpu")):
                modules = self._new_modules()
            for name, module in zip(self.saved_modules, modules, strict=True):
                weights = self.__dict__.pop(_weights_key(name))
                module.load_state_dict({key: torch.tensor(w) for key, w in weights.items()})
                setattr(self, f"{name}_", module.eval())
        except (InputError, RuntimeError) as error:
            raise InputError(f"The saved weights do not fit this network. {error}") from error

    def _start_fit(self, X: Any) -> Any:
        self.is_colour_ = self.flips_ = self.mirrors_ = False
        self.first_network_: nn.Module | None = None
        return super()._start_fit(X)

    def _fit(self, x: Array, codes: Ints) -> Floats:
        return together(partial(self._fit_seeded, x, codes, self._seed()))

    @lack_of_room_explained()
    def _fit_seeded(self, x: Array, codes: Ints, seed: int) -> Floats:
        start, device = perf_counter(), find_device(self.device)
        self.input_shape_, name = x.shape[1:], partial(self._run_name, x, codes, seed)
        # A run that began before colour images had defaults of their own ends as it began.
        self.is_colour_ = is_colour(x) and not from_first(partial(has_checkpoints, name))
        self.flips_ = self.is_colour_ and may_be_mirrored(as_tensor(x), codes)
        data = TrainingSet(
            as_tensor(x).to(device),
            torch.as_tensor(codes, device=device),
            self.batch_size,
            math.ceil(self.batch_size * self.unlabeled_ratio),
        )
        with same_draws(device):
            seed_draws(device, seed)
            network = placed_on(device, self._new_network())
            fit_whitening(network, data)
            plan = replace(self._plan(data, network), checkpoints=checkpoints_of(name))
            require_room_for_steps(network, data, self._items_per_step(data), plan.precision)
            a_pass = seconds_to_predict(network, x, device) if self.time_budget else 0.0
            a_pass = from_first(partial(float, a_pass))
            has_time = a_pass < MOST_TIME_MIRRORING * (self.time_budget or 1)
            self.mirrors_ = self.flips_ and self._has_colour_defaults() and has_time
            plan = plan.shortened((1 + self.mirrors_) * a_pass + perf_counter() - start)
            if self.starts_from_labels and self._has_colour_defaults():
                self.first_network_, plan = learn_labels_first(
                    network, self._labels_alone, data, plan, a_pass
                )
            if self.pretrain_steps:
                self._pretrain(network, data, plan)
                plan = replace(plan, seconds=plan.seconds and plan.seconds * 0.75)
            return self._train(network, data, plan, x)

    def _labels_alone(self, step: Step) -> Tensor:
        return self.cross_entropy(step.logits(step.x)[0], step.y).mean()

    def _items_per_step(self, data: TrainingSet) -> int:
        return data.batch_size + data.unlabeled_size

    def _run_name(self, x: Array, codes: Ints, seed: int) -> str:
        """A stopped run carries on with any device or time budget, and unseeded with any seed."""
        free = {
            "device": None,
            # A transformer is known by what it has made of the items.
            "encoder": self.encoder if isinstance(self.encoder, str | Path) else None,
            "time_budget": bool(self.time_budget),
            "random_state": None if self.random_state is None else seed,
            "optimizer": self._optimizer_name(),
        } | ({"colour": True} if self.is_colour_ else {})
        parameters = self.get_params(deep=False) | free
        parameters.pop("fine_tune", None)  # Such a run's `x` is of another kind anyway.
        name = listed_name(type(self)) or type(self).__name__
        return f"{name}-{fingerprint(parameters, x, codes)}"

    def _train(self, network: nn.Module, data: TrainingSet, plan: Plan, x: Array) -> Floats:
        """Set `network_`, and return the items' class probabilities."""
        self._run(network, data, plan, self.state(data, network))
        return self._predict_proba(x)

    def _run(self, network: nn.Module, data: TrainingSet, plan: Plan, state: nn.Module) -> None:
        self.network_ = train(network, lambda step: torch.add(*self.terms(step)), data, plan, state)

    def _pretrain(self, network: nn.Module, data: TrainingSet, plan: Plan) -> None:
        seconds = plan.seconds and plan.seconds * 0.25
        plan = replace(plan, seconds=seconds, averaging=0, adversary=None)
        pretrain(network, data, replace(plan, steps=self.pretrain_steps), self.pretrain_masking)

    def _predict_proba(self, x: Array) -> Floats:
        network = Mirrored(self.network_) if self.mirrors_ else self.network_
        return self.probabilities(logits_of(network, x, find_device(self.device))).numpy()

    def _plan(self, data: TrainingSet, network: nn.Module) -> Plan:
        usual_steps = min(
            self.usual_steps[self.encoder_.gives_pixels],
            max(100, PASSES_OVER_SMALL_DATA * len(data.items) // (8 * self.batch_size)),
        )
        return Plan(
            steps=self.max_steps or (None if self.time_budget else usual_steps),
            seconds=self.time_budget,
            optimizer=Optimizer(
                self._optimizer_name(),
                self.learning_rate,
                self.weight_decay,
                self.momentum,
                self.schedule,
            ),
            averaging=self.averaging,
            precision=self._precision(network, data) if self.precision == "auto" else None,
            augment=self._augmentation(self.augment, data.sample(8)),
            milder=self._milder_augmentation(data.sample(8)),
        )

    def _precision(self, network: nn.Module, data: TrainingSet) -> torch.dtype | None:
        return mixed_precision(network, data.sample(8))

    def _new_network(self, shape: tuple[int, ...] | None = None) -> nn.Module:
        """On the CPU, for items of this shape: by default, that of the fitted ones."""
        shape, classes = shape or self.input_shape_, len(self.classes_)
        if isinstance(self.network, nn.Module):
            network = deepcopy(self.network).cpu()
        else:
            design = Design(shape, classes, self.hidden, self.activation, self.dropout, self.noise)
            network = design.build(self._network_name())
        require_fit(network, torch.zeros(2, *shape), classes)
        return channels_last(network, shape)

    def _new_modules(self) -> list[nn.Module]:
        """One for each of `saved_modules`."""
        return [self._new_network()]

    def _needs_sorted_codes(self) -> bool:
        """The outputs of a user's module may already mean the sorted classes."""
        return isinstance(self.network, nn.Module)

    def _takes_images(self) -> bool:
        return True

    def _state(self) -> dict[str, Any]:
        state = super()._state()
        state.pop("first_network_", None)
        for name in self.saved_modules:
            weights = state.pop(f"{name}_").state_dict()
            state[_weights_key(name)] = {key: w.cpu().numpy() for key, w in weights.items()}
        # A folder cannot hold a function, and predicting needs no augmentation.
        functions = [name for name in state if name.endswith("augment") and callable(state[name])]
        network = self.network if isinstance(self.network, str) else "custom"
        return state | {"network": network} | {key: getattr(type(self), key) for key in functions}


def _weights_key(module: str) -> str:
    return "weights_" if module == "network" else f"{module}_weights_"
