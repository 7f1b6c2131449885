"""Layers that the built-in networks share, each a quicker or safer form of PyTorch's own."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def drop_at_random(x: Tensor, share: float) -> Tensor:
    """Zero this share of the entries (to the nearest 1/256), and scale up the rest to match.

    One 64-bit draw serves eight entries: on a CPU, a draw for each costs as much as the layer.
    A GPU does better with PyTorch's own dropout, and MPS cannot draw 64 bits.
    """
    dropped = min(round(256 * share), 255)
    if not x.is_cpu:
        return F.dropout(x, dropped / 256)
    words = torch.empty(math.ceil(x.numel() / 8), dtype=torch.int64)
    random_bytes = words.random_(-(2**63), None).view(torch.uint8)[: x.numel()].view(x.shape)
    return x * random_bytes.ge_(dropped).to(x.dtype).div_(1 - dropped / 256)


class Dropout(nn.Dropout):
    """Dropout, and then Gaussian noise with this deviation."""

    def __init__(self, p: float, noise: float = 0.0) -> None:
        super().__init__(p)
        self.noise = noise

    def forward(self, input: Tensor) -> Tensor:
        x = drop_at_random(input, self.p) if self.training and self.p else input
        if self.training and self.noise:
            return x.add(torch.randn_like(x, dtype=torch.float32), alpha=self.noise)
        return x


class Positions(nn.Module):
    """N x C x H x W as N x HW x C.

    Pooling or flattening from here keeps the gradient channels-last. PyTorch's own layers do
    not, and the layer below them then takes ten times as long.
    """

    def forward(self, images: Tensor) -> Tensor:
        return images.permute(0, 2, 3, 1).flatten(1, 2)


class Mean(nn.Module):
    def forward(self, positions: Tensor) -> Tensor:
        return positions.mean(1)


class Shrink(nn.AdaptiveAvgPool2d):
    """MPS can shrink an image only by a whole factor, so there the CPU stands in."""

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.cpu() if input.is_mps else input).to(input.device)


class RowNorm(nn.BatchNorm1d):
    """Batch norm that also takes a batch of one, for which it uses its running statistics."""

    def forward(self, input: Tensor) -> Tensor:
        if len(input) > 1:
            return super().forward(input)
        return F.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias)
