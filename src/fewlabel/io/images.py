"""Any photo, scan or drawing as the RGB picture that a viewer would show.

Transparent parts become white. A sample of files decides how many bits of a grey 16-bit file the
data set uses, and the model keeps that scale. Of a colour 16-bit file Pillow reads only the top 8
bits, so a dim one stays dark. A float file runs from 0 to 1 or from 0 to 255, or to its brightest
value if that is above. Negative values are black.
"""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from fewlabel.arrays import Array
from fewlabel.errors import InputError
from fewlabel.io.file_names import on_disk
from fewlabel.io.limits import MAX_PIXELS
from fewlabel.store.digests import digest, digest_of_file

if TYPE_CHECKING:
    from PIL.Image import Image

_READ_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".avif", ".gif", ".bmp"),
    *(".heic", ".heif", ".hif", ".tif", ".tiff", ".jp2", ".ppm", ".pgm", ".pbm", ".pnm"),
)
# Most of cameras' raw files pass for TIFF, and would give a thumbnail or the sensor's mosaic.
_UNREAD_SUFFIXES = (
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2", ".pef", ".srw"),
    *(".jxl", ".psd", ".svg", ".tga", ".exr", ".dcm"),
)
IMAGE_SUFFIXES = _READ_SUFFIXES + _UNREAD_SUFFIXES
# Pillow goes by content, not by name, and for some other formats it starts outside programs.
_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "PPM", "AVIF", "JPEG2000")
_HEIC_SUFFIXES = (".heic", ".heif", ".hif")
DEEPEST_WHITE = 65_535
_DIM = 2**12
"""On its own, a 16-bit file is taken to use fewer bits only if it stays below this."""
_BRIGHTEST_GLARE = 16
"""Floats up to here have white near 1. Larger ones are on the scale of bytes, or of their own."""
_ORIENTATION = 0x0112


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


class ImageFile(str):
    """A path, with the value that stands for white in the 16-bit files of its data set."""

    white: int

    def __new__(cls, path: str, white: int = DEEPEST_WHITE) -> Self:
        file = super().__new__(cls, on_disk(path))
        file.white = white
        return file


def open_image(path: str | Path, size: int | None = None) -> Image:
    """The upright RGB picture, or the first of an animation.

    With `size`, a JPEG or HEIC may be reduced to no less than that a side.
    """
    with _opened(path) as image:
        if size is not None:
            image.draft("RGB", (size, size))
        return as_shown(image, getattr(path, "white", None))


def digest_of_image(path: str) -> bytes:
    """A short name for the picture that `open_image` gives, which takes no decoding."""
    content = digest_of_file(Path(path))
    white = getattr(path, "white", DEEPEST_WHITE)
    return content if white == DEEPEST_WHITE else digest(content + str(white).encode())


def longer_side(path: str | Path) -> int:
    """From the file's header alone."""
    with _opened(path) as image:
        return max(image.size)


def is_image(path: str | Path) -> bool:
    """Whether a file begins like an image, whatever it is called."""
    with suppress(UnreadableImages):
        return longer_side(path) > 0
    return False


def white_of(paths: Iterable[str]) -> int:
    """Cameras store 10 or 12 bits in 16-bit files. Against 65,535, those would be nearly black."""
    brightest = []
    for path in paths:
        with suppress(UnreadableImages), _opened(path) as image:
            if image.mode.startswith("I"):
                brightest.append(int(np.asarray(image).max()))
    return _white_above(max(brightest)) if brightest else DEEPEST_WHITE


def why_unreadable(error: Exception) -> str:
    """A few words for `UnreadableImages`, from the error of opening or decoding a file."""
    from PIL import Image, UnidentifiedImageError

    match error:
        case FileNotFoundError():
            return "no such file"
        case Image.DecompressionBombError():
            return f"more than {MAX_PIXELS:,} pixels"
        case UnidentifiedImageError():
            return "not an image, or its start is damaged"
    return getattr(error, "strerror", None) or f"damaged: {str(error).strip()[:80]}"


def channels_last(stack: Array) -> Array:
    """PyTorch users hold images as N x C x H x W. Any other array is returned as it is."""
    channels_first = stack.ndim == 4 and stack.shape[1] in (1, 3) and stack.shape[3] > 4
    return stack.transpose(0, 2, 3, 1) if channels_first else stack


def as_shown(image: Image, white: int | None = None) -> Image:
    """`image` upright and in RGB. With no `white`, a 16-bit image's own values decide that."""
    from PIL import Image

    image.load()
    image = _upright(image)
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion clips at 255, which turns a 16-bit picture white.
        values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0)
        values /= _full_scale(float(values.max()), image.mode, white)
        image = Image.fromarray(np.round(values.clip(0, 1) * 255).astype(np.uint8))
    if image.has_transparency_data:
        page = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(page, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


@contextmanager
def _opened(path: str | Path) -> Iterator[Image]:
    """The image, not yet decoded. Whatever then goes wrong with it is `UnreadableImages`."""
    from PIL import Image, UnidentifiedImageError

    formats = (*_FORMATS, "HEIF") if _register_heic() else _FORMATS
    # Our own limit decides what is too large, and odd metadata is nothing to act on.
    for category in (Image.DecompressionBombWarning, UserWarning):
        warnings.filterwarnings("ignore", category=category, module=r"PIL\.")
    file = Path(on_disk(str(path)))
    try:
        if not file.stat().st_size:  # Also a pipe or a device, which would be waited on.
            raise UnreadableImages({str(path): "empty"})
        if file.suffix.lower() in _UNREAD_SUFFIXES:
            raise UnreadableImages(
                {str(path): f"{file.suffix} is not read: save it as JPEG or PNG"}
            )
        with Image.open(file, formats=formats) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except MemoryError, UnreadableImages:
        raise
    except Exception as error:  # Each of Pillow's decoders has errors of its own.
        is_heic = file.suffix.lower() in _HEIC_SUFFIXES
        if is_heic and isinstance(error, UnidentifiedImageError) and "HEIF" not in formats:
            raise InputError(
                f"{path} is a HEIC photo. To read those, run: pip install pillow-heif"
            ) from error
        raise UnreadableImages({str(path): why_unreadable(error)}) from error


@cache
def _register_heic() -> bool:
    """Whether the optional decoder is installed."""
    try:
        from pillow_heif import register_heif_opener
    except ModuleNotFoundError:
        return False
    register_heif_opener()
    return True


def _upright(image: Image) -> Image:
    """Pillow's `exif_transpose` writes the metadata anew, and fails on many a camera's."""
    from PIL import Image

    try:
        orientation = image.getexif().get(_ORIENTATION)
    except Exception:  # A viewer shows a photo with damaged metadata as it lies.
        return image
    turn = Image.Transpose
    turns = (turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM, turn.TRANSPOSE)
    by_orientation = dict(enumerate((*turns, turn.ROTATE_270, turn.TRANSVERSE, turn.ROTATE_90), 2))
    return image.transpose(by_orientation[orientation]) if orientation in by_orientation else image


def _full_scale(brightest: float, mode: str, white: int | None) -> float:
    if mode == "F":
        return max(brightest, 1 if brightest <= _BRIGHTEST_GLARE else 255)
    return white or _white_above(int(brightest if brightest < _DIM else max(brightest, 2**15)))


def _white_above(brightest: int) -> int:
    return max(2 ** max(brightest, 0).bit_length() - 1, 255)
