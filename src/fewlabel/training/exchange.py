"""What keeps the processes of one training run in step. Alone, a process exchanges nothing."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from fewlabel.runtime.processes import from_first, talking, team_at_work


@torch.no_grad()
def average_over_processes(tensors: Sequence[Tensor]) -> None:
    """In place, and in one message."""
    if (size := team_at_work().size) == 1:
        return
    flat = _sendable(torch.cat([tensor.flatten() for tensor in tensors]))
    with talking():
        torch.distributed.all_reduce(flat, group=_group_for(flat))
    means = flat.div_(size).split([tensor.numel() for tensor in tensors])
    for tensor, mean in zip(tensors, means, strict=True):
        tensor.copy_(mean.view(tensor.shape))


def record(table: Tensor, rows: Tensor, values: Tensor) -> None:
    """table[rows] = values, for the batches of all processes.

    A row that was drawn twice gets its last value. Plain indexing would leave that to chance.
    """
    rows, values = _joined(rows), _joined(values)
    ordered, order = rows.sort(stable=True)
    table[rows] = values[order[torch.searchsorted(ordered, rows, right=True) - 1]]


def follow_first(module: nn.Module) -> None:
    """Give `module` the weights and buffers that it has in the first process."""
    if team_at_work().size > 1:
        module.load_state_dict(from_first(lambda: on_cpu(module.state_dict())))


def on_cpu(tree: Any) -> Any:
    """Nested dicts and lists of tensors, as copies that name no process's own device."""
    if isinstance(tree, dict):
        return {key: on_cpu(branch) for key, branch in tree.items()}
    if isinstance(tree, list):
        return [on_cpu(branch) for branch in tree]
    if isinstance(tree, Tensor):
        return tree.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
    return tree


def _joined(batch: Tensor) -> Tensor:
    if (size := team_at_work().size) == 1:
        return batch
    own = _sendable(batch)
    batches = [torch.empty_like(own) for _ in range(size)]
    with talking():
        torch.distributed.all_gather(batches, own, _group_for(own))
    return torch.cat(batches).to(batch.device)


def _sendable(tensor: Tensor) -> Tensor:
    """Only CUDA devices talk to each other. Any other, such as MPS, goes through the CPU."""
    return (tensor if tensor.is_cuda else tensor.cpu()).contiguous()


def _group_for(tensor: Tensor) -> Any:
    """None is the default group, which Accelerate has made for this machine's kind of device."""
    return team_at_work().cpu_group if tensor.is_cpu and torch.cuda.is_available() else None
