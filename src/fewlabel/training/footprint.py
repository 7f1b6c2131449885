"""How much memory training will take, checked before it is asked for.

Each figure is the least that is needed, so that nothing which would fit is refused.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from itertools import pairwise

import torch
from torch import Tensor, nn

from fewlabel.errors import InputError
from fewlabel.runtime.memory import require_memory
from fewlabel.training.batches import TrainingSet, own_share

SMALLER_NETWORK = "Lower the widths in hidden, generator_hidden or latent, or use fewer columns."
SMALLER_STEPS = "Lower batch_size or unlabeled_ratio, or use a smaller network."
OUT_OF_MEMORY = ("out of memory", "DefaultCPUAllocator")
"""In PyTorch's errors from a GPU, and from the CPU. Only CUDA's have a type of their own."""


def require_room_for_layers(widths: Sequence[int]) -> None:
    """To build them, which a model that only predicts must do too."""
    weights = sum(before * width for before, width in pairwise(widths))
    require_memory(4 * weights, f"A dense network of {weights:,} weights", SMALLER_NETWORK)


def require_room_for_updates(module: nn.Module, device: torch.device) -> None:
    """Each weight that is trained gets a gradient, and at least one moment."""
    size = sum(weight.nbytes for weight in module.parameters() if weight.requires_grad)
    require_memory(2 * size, "Training these weights", SMALLER_NETWORK, _free(device))


def require_room_for_steps(
    network: nn.Module, data: TrainingSet, items: int, precision: torch.dtype | None
) -> None:
    """A step on so many `items` holds them, and what the backward pass needs of each."""
    sample, batch = data.sample(2).clone(), own_share(items)
    an_item = _bytes_kept(deepcopy(network), sample) / len(sample) / (2 if precision else 1)
    work = f"Training on {batch:,} items a step"
    require_memory(batch * an_item, work, SMALLER_STEPS, _free(sample.device))


@contextmanager
def lack_of_room_explained() -> Iterator[None]:
    """For work that passes these checks, and still does not fit."""
    try:
        yield
    except RuntimeError as error:
        if not any(words in str(error) for words in OUT_OF_MEMORY):
            raise
        raise InputError(
            f"Training ran out of memory. {SMALLER_STEPS} A GPU also holds all the items: "
            "use fewer, or device='cpu'."
        ) from error


def _bytes_kept(network: nn.Module, sample: Tensor) -> int:
    """Frozen layers keep nothing, and views of one tensor count once."""
    kept = {_place(sample): sample}

    def keep(tensor: Tensor) -> None:
        if tensor.ndim and len(tensor) == len(sample):  # Not a weight, or one's copy.
            kept[_place(tensor)] = tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda _: sample):  # No backward follows.
        network.eval()(sample)
    weights = set(map(_place, network.parameters()))
    return sum(tensor.nbytes for place, tensor in kept.items() if place not in weights)


def _place(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def _free(device: torch.device) -> int | None:
    """None where the device shares the main memory."""
    if device.type != "cuda":
        return None
    idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + idle
