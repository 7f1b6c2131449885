"""A folder of images in a zip archive."""

import zipfile
import zlib
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fewlabel.errors import InputError
from fewlabel.io.images import IMAGE_SUFFIXES
from fewlabel.io.limits import MAX_ARRAY_BYTES, check_unpacked_size


def unzipped(path: Path) -> Path:
    """The folder of images that `path` holds, which lasts as long as the process. Else `path`."""
    if path.suffix.lower() != ".zip" or not zipfile.is_zipfile(path):
        return path
    with _opened(path) as archive:
        if not any(name.lower().endswith(IMAGE_SUFFIXES) for name in archive.namelist()):
            return path
    folder = Path(_unpacked(path.resolve(), path.stat().st_mtime_ns).name) / path.name
    # macOS adds a folder of its own to each archive that it makes.
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__MACOSX"))]
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


@cache
def _unpacked(path: Path, changed: int) -> TemporaryDirectory[str]:
    """The folder is removed with the object, which the cache holds on to."""
    scratch = TemporaryDirectory(prefix="fewlabel-")
    with _opened(path) as archive:
        check_unpacked_size(path, archive, MAX_ARRAY_BYTES)
        try:
            archive.extractall(Path(scratch.name) / path.name)
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{path} cannot be unpacked ({error}). Unpack it by hand.") from error
    return scratch


def _opened(path: Path) -> zipfile.ZipFile:
    try:  # macOS writes names in UTF-8 without saying so.
        return zipfile.ZipFile(path, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is not a whole zip file. Copy or pack it again.") from error
