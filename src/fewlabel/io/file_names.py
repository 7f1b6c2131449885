"""Files' names as text, and back. On Linux a name is any bytes, and a table holds only Unicode."""

import os
import re
import unicodedata
from pathlib import Path

# Python holds a byte that is no UTF-8 as a lone surrogate. Private characters stand in for those.
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_STAND_INS = {0xDC00 + byte: 0x10FE00 + byte for byte in range(0x80, 0x100)}
_BYTES = {stand_in: surrogate for surrogate, stand_in in _STAND_INS.items()}


def storable(path: str) -> str:
    """`path` as valid text, from which `on_disk` finds the file."""
    return path.translate(_STAND_INS) if _STRAY_BYTE.search(path) else path


def legible(name: str) -> str:
    r"""`name` for people to read.

    >>> print(legible(storable("caf\udce9.jpg")))
    caf\xe9.jpg
    """
    raw = name.translate(_BYTES).encode(errors="surrogateescape")
    return raw.decode(errors="backslashreplace")


def on_disk(path: str) -> str:
    """The file that `path` means. macOS names it with an e and an accent where people type é."""
    if path.isascii() or os.path.lexists(path := path.translate(_BYTES)):
        return path
    folder, name = os.path.split(path)
    folder = on_disk(folder) if name else folder
    spellings = (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")))
    return next(filter(os.path.lexists, (str(Path(folder, one)) for one in spellings)), path)
