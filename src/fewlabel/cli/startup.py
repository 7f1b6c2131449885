"""A small job's time is mostly that of loading libraries, and of unloading them at the end."""

import atexit
import gc
import sys
from functools import cache
from importlib import import_module


@cache
def load(module: str) -> None:
    """Import it, and keep the garbage collector away from all that this made.

    Nearly all of it lives as long as the process. Searching it again and again, and once more at
    exit, would take a third of a small `predict`.
    """
    gc.disable()
    try:
        import_module(module)
    finally:
        gc.freeze()
        gc.enable()
    atexit.register(_at_exit)


def _at_exit() -> None:
    if "torch" in sys.modules:  # Its extensions print pages of complaints about what is not freed.
        gc.unfreeze()
    else:
        gc.freeze()
