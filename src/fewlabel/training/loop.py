"""The one training loop. It owns steps, weight averaging, checkpoints, processes and progress."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from time import perf_counter
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from fewlabel.errors import DivergenceError, InputError
from fewlabel.runtime.devices import draws_so_far, resume_draws, reusing_memory, seed_draws
from fewlabel.runtime.processes import from_first, team_at_work
from fewlabel.runtime.progress import stage
from fewlabel.store.checkpoint import Checkpoint
from fewlabel.training.augment.names import Augmentation, unchanged
from fewlabel.training.averages import running_decay
from fewlabel.training.batches import Step, TrainingSet
from fewlabel.training.exchange import follow_first, on_cpu
from fewlabel.training.footprint import require_room_for_updates
from fewlabel.training.observer import show
from fewlabel.training.optimizers import Minimizer, Objective, Optimizer

STEPS_BETWEEN_CHECKS = 20  # Reading the loss makes a GPU wait, so it is not done at every step.
MOST_TIME_SAVING = 0.05
"""The share of a run that checkpoints may take. A large network's are written less often."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """How to train. The run ends after `steps` or `seconds`, whichever comes first."""

    steps: int | None
    seconds: float | None = None
    optimizer: Optimizer = field(default_factory=Optimizer)
    adversary: Objective | None = None
    """A loss for the state's weights, which then get an optimiser of their own."""
    averaging: float = 0.0
    separate_teacher: bool = False
    """Start the average from fresh weights. Its decay is then not capped: that would erase them."""
    precision: torch.dtype | None = None
    """The 16-bit type of mixed precision."""
    augment: Augmentation = unchanged
    strong: Augmentation = unchanged
    milder: Augmentation | None = None
    checkpoints: Iterator[Checkpoint] = field(default_factory=lambda: iter(()))
    """Each call of `train` takes the next."""
    description: str = "Training"
    earlier_seconds: float = 0.0
    """What the stages before this one were given."""

    def after(self, first: Plan) -> Plan:
        """What is left once the `first` stage has had its steps and seconds."""
        steps = self.steps and max(1, self.steps - (first.steps or 0))
        return replace(
            self.shortened(spent := first.seconds or 0), steps=steps, earlier_seconds=spent
        )

    def shortened(self, seconds: float) -> Plan:
        """With this time spent elsewhere. A tenth is always left, so that something is learned."""
        return replace(
            self, seconds=self.seconds and max(self.seconds - seconds, self.seconds / 10)
        )

    def progress(self, step: int, seconds: float) -> float:
        """The share of the run that is done at the middle of this step, after these seconds."""
        by_steps = (step + 0.5) / self.steps if self.steps else 0.0
        by_time = from_first(partial(float, seconds / self.seconds)) if self.seconds and step else 0
        return max(by_steps, by_time)


def train(
    network: nn.Module,
    loss: Objective,
    data: TrainingSet,
    plan: Plan,
    state: nn.Module | None = None,
) -> nn.Module:
    """Minimise `loss` over the weights of `network` and `state`; return the network to use.

    That is the running average of the weights, or with no averaging `network` itself.
    """
    start = perf_counter()
    run = _Run(network, nn.Module() if state is None else state, loss, data, plan)
    plan = plan.shortened(perf_counter() - start)
    checkpoint = None if team_at_work().rank else next(plan.checkpoints, None)
    if saved := from_first(lambda: checkpoint and checkpoint.read()):
        try:
            run.load_state_dict(saved)
        except (KeyError, RuntimeError, ValueError) as error:
            raise InputError(
                f"The checkpoint {checkpoint.file if checkpoint else 'of the first process'} does "
                "not fit this method, whose code may have changed. Delete it to train afresh."
            ) from error
    start, saver = perf_counter() - run.seconds, _Saver(run, checkpoint)

    with stage(plan.description) as report, reusing_memory():
        for number in count(run.steps):
            if (progress := plan.progress(number, run.seconds)) >= 1:
                break
            run.advance(progress)
            run.seconds = perf_counter() - start
            if number % STEPS_BETWEEN_CHECKS == 0:
                run.require_finite()
                report(progress)
            start += show(run.teacher, plan.earlier_seconds + run.seconds)
            saver.save_if_due()
    run.require_finite(*run.teacher.parameters())
    saver.finish()
    run.modules.zero_grad()
    return run.teacher.eval()


class _Run:
    """Everything that changes in training."""

    def __init__(
        self, network: nn.Module, state: nn.Module, loss: Objective, data: TrainingSet, plan: Plan
    ) -> None:
        self.network, self.state, self.data, self.plan = network, state, data, plan
        self.device, self.steps, self.seconds = data.items.device, 0, 0.0
        trained = nn.ModuleList([network, state]).to(self.device).train()
        require_room_for_updates(trained, self.device)
        self.teacher = _new_teacher(network, plan)
        self.modules = nn.ModuleList([network, state, *[self.teacher] * bool(plan.averaging)])
        follow_first(self.modules)
        sides = [(loss, network), (plan.adversary, state)] if plan.adversary else [(loss, trained)]
        self.minimizers = [Minimizer(*side, plan.optimizer, plan.precision) for side in sides]
        self.averaged = _floats_of(self.teacher), _floats_of(network)
        self.losses = torch.zeros((), device=self.device)
        self.seed = from_first(torch.initial_seed)

    def advance(self, progress: float) -> None:
        plan, number = self.plan, self.steps
        if rank := team_at_work().rank:
            # Each process draws its own batches, and a checkpoint needs only the first's draws.
            seed_draws(self.device, hash((self.seed, rank, number)))
        modules = self.network, self.teacher, self.state
        step = Step(*modules, plan.augment, progress, self.data, number, plan.strong, plan.milder)
        for minimizer in self.minimizers:
            self.losses += minimizer.step(step)
        if plan.averaging:
            capped = running_decay(plan.averaging, number)
            update = get_ema_multi_avg_fn(plan.averaging if plan.separate_teacher else capped)
            update(*self.averaged, number)
        self.steps += 1

    def is_finite(self, *weights: Tensor) -> bool:
        return all(tensor.isfinite().all() for tensor in (self.losses, *weights))

    def require_finite(self, *weights: Tensor) -> None:
        if not self.is_finite(*weights):
            raise DivergenceError(
                "Training diverged: the loss or the weights were NaN or infinite by step "
                f"{self.steps}. Lower learning_rate, or the weight of the unlabelled term."
            )

    def state_dict(self) -> dict[str, Any]:
        return {
            "steps": self.steps,
            "seconds": self.seconds,
            "modules": self.modules.state_dict(),
            "players": [minimizer.state_dict() for minimizer in self.minimizers],
            "draws": draws_so_far(self.device),
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.steps, self.seconds = saved["steps"], saved["seconds"]
        self.modules.load_state_dict(saved["modules"])
        for minimizer, moments in zip(self.minimizers, saved["players"], strict=True):
            minimizer.load_state_dict(moments)
        resume_draws(self.device, saved["draws"])


class _Saver:
    """Writes a run's checkpoint from time to time. A run that is over quickly gets none."""

    def __init__(self, run: _Run, checkpoint: Checkpoint | None) -> None:
        self.run, self.checkpoint, self.saved_steps = run, checkpoint, run.steps
        self.due = perf_counter() + (checkpoint.seconds_between if checkpoint else 0)

    def save_if_due(self) -> None:
        if perf_counter() >= self.due:
            self._save()

    def finish(self) -> None:
        if 0 < self.saved_steps < self.run.steps:
            self._save()

    def _save(self) -> None:
        if self.checkpoint and self.run.is_finite():
            start = perf_counter()
            self.checkpoint.write(on_cpu(self.run.state_dict()))
            wait = max(self.checkpoint.seconds_between, (perf_counter() - start) / MOST_TIME_SAVING)
            self.saved_steps, self.due = self.run.steps, perf_counter() + wait


def _floats_of(module: nn.Module) -> list[Tensor]:
    """Batch-norm statistics are averaged with the weights that they belong to."""
    return [t for t in (*module.parameters(), *module.buffers()) if t.is_floating_point()]


def _new_teacher(network: nn.Module, plan: Plan) -> nn.Module:
    if not plan.averaging:
        return network
    teacher = deepcopy(network).eval().requires_grad_(False)
    if plan.separate_teacher:
        for layer in teacher.modules():
            getattr(layer, "reset_parameters", lambda: None)()
    return teacher
