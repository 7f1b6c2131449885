"""Small images as vectors, with no labels and no training: which way their edges run, and where."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from fewlabel.arrays import Floats
from fewlabel.encode.reduce import Projection, unit_rows

DIRECTIONS, GRID, COMPONENTS = 12, 6, 128
LARGEST_SIDE = 32
INHIBITION = 0.6
"""At each pixel, a direction counts only for what it has above this share of the strongest."""
POWER = 2 / 3
"""Below 1, faint edges count for more. Much lower, one extra stroke makes an image a stranger."""
TONE_WEIGHT = 0.1
BATCH_SIZE = 128


def edge_features(images: Tensor) -> Floats:
    """A row for each of N x C x H x W images. Near rows look alike, despite small distortions."""
    low, high = float(images.min()), float(images.max())
    batches = ((batch.float() - low) / (high - low or 1) for batch in images.split(BATCH_SIZE))
    return whitened_components(torch.cat([_describe(batch).cpu() for batch in batches]).numpy())


def whitened_components(
    features: Floats, count: int = COMPONENTS, whitening: float = 0.7
) -> Floats:
    """Principal components, part of the way to whitened, as rows of length 1.

    Otherwise the few largest, such as a stroke's slant and width, would choose the neighbours.
    """
    z = Projection(features, count)(features)
    return unit_rows(z / (z.std(0) + 1e-12) ** whitening)


def _describe(images: Tensor) -> Tensor:
    if max(images.shape[2:]) > LARGEST_SIDE:
        height, width = (min(side, LARGEST_SIDE) for side in images.shape[2:])
        images = F.adaptive_avg_pool2d(images, (height, width))
    grey = F.pad(images.mean(1, keepdim=True), (3, 3, 3, 3), mode="replicate")
    edges = F.conv2d(grey, _filters().to(images.device))
    edges = (edges - INHIBITION * edges.amax(1, keepdim=True)).relu()
    # Edges say nothing of colour or brightness, so those are added, at a lower weight.
    return torch.cat([F.normalize(_pooled(edges)), TONE_WEIGHT * _pooled(images) / GRID], dim=1)


def _filters() -> Tensor:
    """The slope of a Gaussian, in each direction."""
    y, x = torch.meshgrid(torch.arange(-3.0, 4), torch.arange(-3.0, 4), indexing="ij")
    angles = torch.arange(DIRECTIONS).view(-1, 1, 1, 1) * math.tau / DIRECTIONS
    return (x * angles.cos() + y * angles.sin()) * torch.exp(-(x**2 + y**2) / 2)


def _pooled(maps: Tensor) -> Tensor:
    """The mean in each of a grid of overlapping Gaussian windows, to a power."""
    down, across = (_windows(side).to(maps.device) for side in maps.shape[2:])
    return (down @ maps @ across.T).flatten(1) ** POWER


def _windows(side: int) -> Tensor:
    spacing = side / (GRID + 1)
    offsets = torch.arange(side) + 0.5 - spacing * torch.arange(1, GRID + 1)[:, None]
    return (-((offsets / (0.6 * spacing)) ** 2) / 2).softmax(1)
