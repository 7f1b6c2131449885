"""Blends of items, and of their targets (Zhang 2018)."""

import torch
from torch import Tensor

from fewlabel.runtime.devices import sent_to


def draw_shares(alpha: float, count: int, device: torch.device) -> Tensor:
    """`count` draws from Beta(alpha, alpha). At 0 that is 1: nothing is mixed in."""
    if not alpha:
        return torch.ones(count, device=device)
    return sent_to(device, torch.distributions.Beta(alpha, alpha).sample((count,)))


def mix(rows: Tensor, partners: Tensor, shares: Tensor) -> Tensor:
    """share * row + (1 - share) * the row numbered by its partner."""
    return torch.lerp(rows[partners], rows, shares.view(-1, *[1] * (rows.ndim - 1)))


def shuffled(rows: Tensor) -> Tensor:
    """A random partner for each row."""
    return torch.randperm(len(rows), device=rows.device)
