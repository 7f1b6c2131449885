"""What keeps the processes of one training run in step. Alone, a process exchanges nothing."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from fewlabel.runtime.processes import from_first, talking, team_at_work


@torch.no_grad()
def average_over_processes(tensors: Sequence[Tensor]) -> None:
    """In place, and in one message."""
    if (team := team_at_work()).size == 1:
        return
    from accelerate.utils import reduce

    with talking():
        means = reduce(torch.cat([tensor.flatten() for tensor in tensors]).to(team.device), "mean")
    for tensor, mean in zip(tensors, means.split([t.numel() for t in tensors]), strict=True):
        tensor.copy_(mean.view(tensor.shape))


def record(table: Tensor, rows: Tensor, values: Tensor) -> None:
    """table[rows] = values, for the batches of all processes.

    A row that was drawn twice gets its last value. Plain indexing would leave that to chance.
    """
    if (team := team_at_work()).size > 1:
        from accelerate.utils import gather

        with talking():
            rows, values = (gather(own.to(team.device)).to(own.device) for own in (rows, values))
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
