"""How much memory training will take, checked before any of it is asked for."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from fewlabel.memory import require_memory
from fewlabel.training.batches import TrainingSet, own_share

BYTES_A_WEIGHT = 20
"""A float32 for the weight, its gradient, two moments and the running average."""


def require_room_for_layers(widths: Sequence[int]) -> None:
    weights = sum(before * width for before, width in pairwise(widths))
    require_memory(
        BYTES_A_WEIGHT * weights,
        f"A dense network of {weights:,} weights",
        "Lower the widths in hidden, generator_hidden or latent, or use fewer columns.",
    )


def require_room_for_items(size: int, device: torch.device) -> None:
    """A GPU holds all the items, which take `size` bytes."""
    if device.type == "cuda":
        cure = "Use fewer items, or device='cpu'."
        require_memory(size, "Holding the items on the GPU", cure, _free(device))


def require_room_for_steps(network: nn.Module, data: TrainingSet) -> None:
    """A step keeps every layer's outputs for the whole batch."""
    sample, batch = data.sample(2), own_share(data.batch_size + data.unlabeled_size)
    outputs = {sample.untyped_storage().data_ptr(): sample}

    def keep(_: nn.Module, __: object, output: object) -> None:
        if isinstance(output, Tensor):  # A view, or a result made in place, takes no more room.
            outputs[output.untyped_storage().data_ptr()] = output

    hooks = [layer.register_forward_hook(keep) for layer in network.modules()]
    with torch.no_grad():
        network.eval()(sample)
    for hook in hooks:
        hook.remove()
    an_item = sum(output.nbytes for output in outputs.values()) / len(sample)
    weights = sum(weight.numel() for weight in network.parameters())
    require_memory(
        batch * an_item + (BYTES_A_WEIGHT - 4) * weights,
        f"Training on {batch:,} items a step",
        "Lower batch_size or unlabeled_ratio, or use a smaller network.",
        _free(sample.device),
    )


def _free(device: torch.device) -> int | None:
    """None where the device shares the main memory."""
    if device.type != "cuda":
        return None
    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + idle
