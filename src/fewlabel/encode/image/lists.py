"""A Python list of images, which may differ in size and mode, as one stack."""

import sys
from collections.abc import Sequence
from operator import methodcaller
from typing import Any

import numpy as np
from sklearn.utils import check_array

from fewlabel.arrays import Array
from fewlabel.errors import InputError
from fewlabel.io.images import as_shown, channels_last, open_image

LARGEST_SIDE = 384
"""No usual photo model looks at more."""


class Resizable(np.ndarray):
    """A stack whose size is only ours, so that a model may bring it to the size that it knows."""


def are_images(items: Sequence[Any]) -> bool:
    return len(items) > 0 and all(_is_picture(one) or np.ndim(one) in (2, 3) for one in items)


def stack_images(images: Sequence[Any]) -> Array:
    """Pillow images or arrays, at their usual size. They are decoded one at a time."""
    if not any(map(_is_picture, images)) and len(set(map(_form, images))) == 1:
        return check_array(images, allow_nd=True, ensure_all_finite=False).view(Resizable)
    sizes = np.array([_size(one) for one in images])
    if not sizes.all():
        raise InputError(f"Image {sizes.min(1).argmin()} has no pixels. Leave it out.")
    usual = np.median(sizes, axis=0)
    shrink = min(1, LARGEST_SIDE / usual.max())
    height, width = (max(1, round(side * shrink)) for side in usual)
    pixels = [_resized(_as_array(one), height, width) for one in images]
    if len({one.dtype == np.uint8 for one in pixels}) > 1:
        raise InputError("Some images are bytes and some are not. Give all the same type.")
    if len(counts := {one.shape[2] for one in pixels}) > 1:
        pixels = [_with_colours(one, 3) for one in pixels]
    stack = np.stack(pixels)
    return (stack[..., 0] if counts == {1} else stack).view(Resizable)


def resized_stack(stack: Array, shape: tuple[int, ...]) -> Array:
    """N x H x W x C images with the height, width and channels of `shape`."""
    return np.stack([_with_colours(_resized(one, *shape[:2]), shape[2]) for one in stack])


def _is_picture(item: Any) -> bool:
    pillow = sys.modules.get("PIL.Image")  # Tables need not wait for its import.
    return pillow is not None and isinstance(item, pillow.Image)


def _form(image: Any) -> tuple[tuple[int, ...], bool]:
    pixels = np.asarray(image)
    return pixels.shape, pixels.dtype == np.uint8


def _size(image: Any) -> tuple[int, ...]:
    return image.size[::-1] if _is_picture(image) else _as_array(image).shape[:2]


def _as_array(image: Any) -> Array:
    """H x W x C."""
    if _is_picture(image):
        # Decoded in place, images that were only opened would all stay in memory at full size.
        is_unread = getattr(image, "tile", None) and image.filename and not image.tell()
        shown = open_image(image.filename, LARGEST_SIDE) if is_unread else as_shown(image)
        pixels = np.asarray(shown)
        return pixels[..., :1] if image.mode[0] in "1LIF" and image.mode != "LAB" else pixels
    if (pixels := np.asarray(image)).dtype.kind not in "biuf":
        raise InputError(f"An image must hold numbers, but one holds {pixels.dtype}.")
    return pixels[..., None] if pixels.ndim == 2 else channels_last(pixels[None])[0]


def _resized(pixels: Array, height: int, width: int) -> Array:
    from PIL import Image

    pixels = pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32)
    if pixels.shape[:2] == (height, width):
        return pixels
    # Bilinear weights keep the values within their range, by which the scale is told.
    resize = methodcaller("resize", (width, height), Image.Resampling.BILINEAR)
    return np.dstack([resize(Image.fromarray(plane)) for plane in np.moveaxis(pixels, 2, 0)])


def _with_colours(pixels: Array, channels: int) -> Array:
    from PIL import Image

    if pixels.shape[2] == channels:
        return pixels
    if channels in (1, 3) and pixels.shape[2] in (2, 4) and pixels.dtype == np.uint8:
        pixels = np.asarray(as_shown(Image.fromarray(pixels)))  # The last channel is opacity.
    if {channels, pixels.shape[2]} - {1, 3}:
        raise InputError(f"An image has {pixels.shape[2]} channels, where {channels} are needed.")
    if channels == 1:
        return pixels.mean(2, keepdims=True).astype(pixels.dtype)
    return np.broadcast_to(pixels, (*pixels.shape[:2], 3))
