"""Ctrl-C. Every file is written so as to survive a kill, so no thread has to be waited for."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType
from typing import NoReturn

INTERRUPTED = 128 + signal.SIGINT
SECONDS_TO_TIDY_UP = 1.0
SHOW_CURSOR = b"\x1b[?25h"


@contextmanager
def ending_on_ctrl_c() -> Iterator[None]:
    """Python's own `KeyboardInterrupt`, but with a deadline and no traceback."""
    deadline = threading.Timer(SECONDS_TO_TIDY_UP, _end)
    deadline.daemon = True

    def interrupt(_: int, frame: FrameType | None) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # A second press does not wait.
        deadline.start()
        raise KeyboardInterrupt

    if (before := signal.getsignal(signal.SIGINT)) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)  # Otherwise this is a background job.
    try:
        yield
    except BaseException as error:  # A library may have turned it into an error of its own.
        if deadline.is_alive():
            sys.stdout.flush()
            _end(0 if isinstance(error, SystemExit) and not error.code else INTERRUPTED)
        raise
    finally:
        signal.signal(signal.SIGINT, before)


def _end(code: int = INTERRUPTED) -> NoReturn:
    if os.isatty(2):  # A progress bar hides it.
        os.write(2, SHOW_CURSOR)
    os._exit(code)
