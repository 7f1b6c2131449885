"""Run a network without training it."""

from time import perf_counter

import torch
from torch import Tensor, nn

from fewlabel.arrays import Array
from fewlabel.errors import DivergenceError, InputError
from fewlabel.runtime.processes import shared_map, team_at_work
from fewlabel.training.batches import as_float, as_tensor
from fewlabel.training.exchange import on_cpu
from fewlabel.training.networks.features import logits_and_features

BATCH_SIZE = 256


@torch.no_grad()
def logits_of(network: nn.Module, x: Array, device: torch.device) -> Tensor:
    network.to(device).eval()
    batches = _batches(as_tensor(x), device)
    logits = torch.cat(shared_map(lambda batch: network(as_float(batch.to(device))).cpu(), batches))
    if not logits.isfinite().all():
        raise DivergenceError("The network's outputs are NaN or infinite. Lower learning_rate.")
    return logits


def seconds_to_predict(network: nn.Module, x: Array, device: torch.device) -> float:
    batches = _batches(as_tensor(x), device)
    first = batches[0].numpy()
    logits_of(network, first, device)  # The first batch pays for setting up.
    start = perf_counter()
    logits_of(network, first, device)
    return (perf_counter() - start) * max(1, len(x) / len(first) / team_at_work().size)


@torch.no_grad()
def outputs_and_features(network: nn.Module, items: Tensor) -> tuple[Tensor, Tensor]:
    """The logits and last hidden layer of items that are on the network's device, on the CPU."""
    was_training = network.training
    parts = shared_map(
        lambda batch: on_cpu(list(logits_and_features(network.eval(), as_float(batch)))),
        _batches(items, items.device),
    )
    network.train(was_training)
    logits, features = (torch.cat(part) for part in zip(*parts, strict=True))
    return logits, features


@torch.no_grad()
def require_fit(network: nn.Module, sample: Tensor, classes: int) -> None:
    """Refuse, before any training, a network that does not suit the items or the classes."""
    try:
        logits = network.eval()(sample)
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"The network cannot take a batch of shape {tuple(sample.shape)}: {error}"
        ) from error
    got = tuple(logits.shape) if isinstance(logits, Tensor) else type(logits).__name__
    if got != (len(sample), classes):
        raise InputError(
            f"The network must give one logit for each of the {classes} classes, "
            f"shape {(len(sample), classes)} for this batch, but gives {got}."
        )
    if not any(weight.requires_grad for weight in network.parameters()):
        raise InputError("The network has no weights to train. Leave at least a layer unfrozen.")


def _batches(items: Tensor, device: torch.device) -> tuple[Tensor, ...]:
    """A CPU is fastest on what fits its cache, and a GPU on much at once."""
    return items.split(BATCH_SIZE if device.type == "cpu" else 4 * BATCH_SIZE)
