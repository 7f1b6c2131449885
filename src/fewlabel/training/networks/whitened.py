"""A network that learns colour images in few passes, after Jordan's (2024) for CIFAR-10."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewlabel.training.networks.winograd import SmallMapConvolution

WIDTHS = (32, 64, 128)
MAP_SIDE = 16
"""Patches are as large as leaves about this many a side, so a larger image costs little more."""
COMPONENTS = 12
"""All that a 2 x 2 patch of three colours has."""
VARIANCE_FLOOR = 0.002
"""Beside a pixel's variance. It keeps whitening from blowing up what is only noise."""


class Whitening(nn.Module):
    """Each patch as its principal components at unit variance, and their negatives. Not trained."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        self.side = side
        self.filters = nn.Buffer(torch.zeros(2 * COMPONENTS, channels, side, side))
        self.offsets = nn.Buffer(torch.zeros(2 * COMPONENTS))

    def calibrate(self, images: Tensor) -> None:
        patches = F.unfold(images.cpu(), self.side, stride=self.side).mT.flatten(0, 1).double()
        variances, axes = torch.linalg.eigh(patches.T.cov(correction=0))
        floor = VARIANCE_FLOOR * (float(variances.mean()) or 1)
        filters = (axes / (variances + floor).sqrt()).T[-COMPONENTS:]
        filters = torch.cat([filters, -filters])
        self.filters[: len(filters)] = filters.view(-1, *self.filters.shape[1:]).float()
        self.offsets[: len(filters)] = (-filters @ patches.mean(0)).float()

    def forward(self, images: Tensor) -> Tensor:
        return F.gelu(F.conv2d(images, self.filters, self.offsets, self.side))


def whitened_layers(shape: tuple[int, ...]) -> list[nn.Module]:
    """From images to `WIDTHS[-1]` features. Each convolution starts by passing its input on."""
    channels, *sides = shape
    patch = max(2, round(min(sides) / MAP_SIDE))
    layers: list[nn.Module] = [Whitening(channels, patch)]
    side = max(sides) // patch
    for depth, (before, width) in enumerate(pairwise([2 * COMPONENTS, *WIDTHS])):
        first, second = SmallMapConvolution(before, width), SmallMapConvolution(width, width)
        nn.init.dirac_(first.weight[:before])
        nn.init.dirac_(second.weight)
        # From few labels, the same work teaches more on the finest maps than in wider layers.
        # Batch norm needs several values, even of a single image.
        pool = [nn.MaxPool2d(2, ceil_mode=True)] if depth and side > 2**depth else []
        layers += [first, *pool, nn.BatchNorm2d(width), nn.GELU()]
        layers += [second, nn.BatchNorm2d(width), nn.GELU()]
    return [*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten()]
