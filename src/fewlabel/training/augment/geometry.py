"""Operations that move pixels. Images are N x C x H x W, and each has a value of its own."""

import torch
from torch import Tensor
from torch.nn import functional as F

from fewlabel.runtime.devices import constant

KNOTS = 5


def warp(
    images: Tensor, rows: list[list[Tensor | float]], outside: str = "zeros", bend: float = 0
) -> Tensor:
    """Each output pixel (x, y) is read at `rows` @ (x, y, 1), in pixels from the centre.

    `bend` adds a smooth random displacement, of about that share of the side.
    """
    count, _, height, width = images.shape
    ones = images.new_ones(count)
    matrix = torch.stack([entry * ones for row in rows for entry in row], 1).view(count, 2, 3)
    # The sampler wants each axis to run from -1 to 1.
    matrix = matrix * constant((2 / width, 2 / height), images.device)[:, None]
    x = torch.arange(width, device=images.device) - (width - 1) / 2
    y = torch.arange(height, device=images.device) - (height - 1) / 2
    across = matrix[:, :, 0, None] * x + matrix[:, :, 2, None]
    down = matrix[:, :, 1, None] * y
    grid = across[:, :, None, :] + down[:, :, :, None]
    with torch.autocast(images.device.type, enabled=False):  # bfloat16 cannot place a pixel.
        if bend:
            knots = 2 * bend * torch.randn(count, 2, KNOTS, KNOTS, device=images.device)
            grid += _spline(y / height) @ knots @ _spline(x / width).T
        grid = grid.permute(0, 2, 3, 1)
        if outside == "border" and not images.is_cpu:  # MPS has long had only "zeros".
            grid, outside = within_border(grid), "zeros"
        return F.grid_sample(images, grid, padding_mode=outside, align_corners=False)


def within_border(grid: Tensor) -> Tensor:
    """An N x H x W x 2 sampling grid, held to the centres of the outermost pixels."""
    edge = constant((1 - 1 / grid.shape[2], 1 - 1 / grid.shape[1]), grid.device)
    return grid.minimum(edge).maximum(-edge)


def rotate(images: Tensor, degrees: Tensor) -> Tensor:
    """Anticlockwise about the centre."""
    cos, sin = degrees.deg2rad().cos(), degrees.deg2rad().sin()
    return warp(images, [[cos, -sin, 0], [sin, cos, 0]])


def shear_x(images: Tensor, slope: Tensor) -> Tensor:
    return warp(images, [[1, slope, 0], [0, 1, 0]])


def shear_y(images: Tensor, slope: Tensor) -> Tensor:
    return warp(images, [[1, 0, 0], [slope, 1, 0]])


def translate_x(images: Tensor, share: Tensor) -> Tensor:
    return warp(images, [[1, 0, share * images.shape[3]], [0, 1, 0]])


def translate_y(images: Tensor, share: Tensor) -> Tensor:
    return warp(images, [[1, 0, 0], [0, 1, share * images.shape[2]]])


def affine(images: Tensor, strength: float = 1.0, bend: float = 0) -> Tensor:
    """Shift, turn, stretch and shear a little. Never flip: that changes a glyph's class."""
    draws = strength * _signed_draws(6, images)
    angle, shear = (15 * draws[:2]).deg2rad()
    zoom_x, zoom_y = 1 + 0.15 * draws[2:4]
    shift_x, shift_y = draws[4] * images.shape[3] / 8, draws[5] * images.shape[2] / 8
    across: list[Tensor | float] = [zoom_x * angle.cos(), -zoom_x * (angle + shear).sin(), shift_x]
    return warp(
        images, [across, [zoom_y * angle.sin(), zoom_y * angle.cos(), shift_y]], "border", bend
    )


def elastic(images: Tensor, strength: float = 1.0) -> Tensor:
    """`affine`, and a smooth bending of the image (Simard 2003)."""
    return affine(images, strength, bend=0.07 * strength)


def jitter(images: Tensor, share: float = 0.05) -> Tensor:
    """Shift by up to this share of the side, by parts of a pixel too."""
    x, y = share * _signed_draws(2, images)
    return warp(images, [[1, 0, x * images.shape[3]], [0, 1, y * images.shape[2]]], "border")


def shift(images: Tensor, share: float = 0.125) -> Tensor:
    """Shift by whole pixels, up to this share of the side. The image is mirrored at its edges."""
    count, _, height, width = images.shape
    down, across = (min(round(share * side), side - 1) for side in (height, width))
    padded = F.pad(images, (across, across, down, down), mode="reflect")
    windows = padded.unfold(2, height, 1).unfold(3, width, 1)
    y, x = (torch.randint(2 * n + 1, (count,), device=images.device) for n in (down, across))
    return windows[torch.arange(count, device=images.device), :, y, x]


def flip(images: Tensor, share: float = 0.5) -> Tensor:
    """Mirror about this share of the images from left to right."""
    chosen = torch.rand(len(images), 1, 1, 1, device=images.device) < share
    return torch.where(chosen, images.flip(3), images)


def cutout(images: Tensor, largest: float = 0.5) -> Tensor:
    """Paint a grey square anywhere, with a side of up to this share of the image's shorter one."""
    count, _, height, width = images.shape
    size, y, x = torch.rand(3, count, 1, device=images.device)
    reach = size * largest * min(height, width) / 2
    rows = (torch.arange(height, device=images.device) + 0.5 - y * height).abs() < reach
    columns = (torch.arange(width, device=images.device) + 0.5 - x * width).abs() < reach
    return images.masked_fill(rows[:, None, :, None] & columns[:, None, None, :], 0.5)


def _spline(positions: Tensor) -> Tensor:
    """For each position from -0.5 to 0.5, the weights of evenly spaced knots."""
    knots = torch.linspace(-0.5, 0.5, KNOTS, device=positions.device)
    return (-(((positions[:, None] - knots) * (KNOTS - 1)) ** 2) * 2).softmax(1)


def _signed_draws(count: int, images: Tensor) -> Tensor:
    return torch.rand(count, len(images), device=images.device) * 2 - 1
