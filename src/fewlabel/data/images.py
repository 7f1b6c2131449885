"""Any photo, scan or drawing as the RGB picture that a viewer would show."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewlabel.arrays import Array
from fewlabel.data.limits import MAX_PIXELS
from fewlabel.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".gif", ".bmp"),
    *(".tif", ".tiff", ".ppm", ".pgm", ".pbm"),
)
# Pillow goes by content, not by name, and for some other formats it starts outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF")
DEEPEST_WHITE = 65_535


class UnreadableImages(InputError):
    """Raised once the other images are done, so that a command can go on without these."""

    def __init__(self, reasons: dict[str, str]) -> None:
        super().__init__(reasons)  # Unpickling calls the class with these arguments.
        self.reasons = reasons
        """For each path, as it was given, what is wrong: "no such file"."""

    def __str__(self) -> str:
        first = "; ".join(f"{path} ({why})" for path, why in islice(self.reasons.items(), 3))
        if len(self.reasons) == 1:
            return f"An image cannot be read: {first}. Replace or remove it."
        return (
            f"{len(self.reasons):,} images cannot be read, such as {first}. Replace or remove them."
        )


def open_image(path: str | Path, size: int | None = None, white: int = DEEPEST_WHITE) -> Image:
    """The upright RGB picture. With `size`, a JPEG may be reduced to no less than that a side.

    `white` is the brightest value of a file with more than 8 bits.
    """
    return _as_rgb(_decode(path, size), white)


def white_of(paths: Iterable[str]) -> int:
    """Cameras store 10 or 12 bits in 16-bit files. Against 65,535, those would be nearly black."""
    images = (_decode(path, 8) for path in paths)
    deep = [int(np.asarray(image).max()) for image in images if image.mode.startswith("I")]
    return max(2 ** max(deep).bit_length() - 1, 255) if deep else DEEPEST_WHITE


def _decode(path: str | Path, size: int | None) -> Image:
    from PIL import Image, ImageOps

    # Our own limit decides what is too large.
    warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if size is not None:
                image.draft("RGB", (size, size))
            return ImageOps.exif_transpose(image)
    except Image.DecompressionBombError:
        raise UnreadableImages({str(path): f"more than {MAX_PIXELS:,} pixels"}) from None
    except (OSError, SyntaxError, ValueError, EOFError) as error:
        raise UnreadableImages({str(path): why_unreadable(error)}) from error


def why_unreadable(error: Exception) -> str:
    """A few words for `UnreadableImages`, from the error of opening or decoding a file."""
    if isinstance(error, FileNotFoundError):
        return "no such file"
    return getattr(error, "strerror", None) or str(error)


def channels_last(stack: Array) -> Array:
    """PyTorch users hold images as N x C x H x W. Any other array is returned as it is."""
    channels_first = stack.ndim == 4 and stack.shape[1] in (1, 3) and stack.shape[3] > 4
    return stack.transpose(0, 2, 3, 1) if channels_first else stack


def _as_rgb(image: Image, white: float) -> Image:
    from PIL import Image

    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion clips at 255, which turns a 16-bit picture white.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        brightest = values.max()
        white = white if image.mode != "F" else 1 if brightest <= 1 else max(255, brightest)
        image = Image.fromarray(np.round(np.clip(values / white, 0, 1) * 255).astype(np.uint8))
    if image.has_transparency_data:
        page = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(page, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
