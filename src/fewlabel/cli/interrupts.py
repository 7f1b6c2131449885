"""Ctrl-C. Every file is written so as to survive a kill, so no thread has to be waited for."""

import atexit
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from traceback import walk_stack
from types import FrameType
from typing import NoReturn

INTERRUPTED = 130
SECONDS_TO_TIDY_UP = 1.0
SHOW_CURSOR = b"\x1b[?25h"


@contextmanager
def ending_on_ctrl_c() -> Iterator[None]:
    """After Ctrl-C the process ends promptly, and with no traceback, whatever it was doing."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield  # A background job ignores it, and a program that embeds us has its own plans.
        return
    pressed = False

    def interrupt(_: int, frame: FrameType | None) -> None:
        nonlocal pressed
        if pressed:
            return
        pressed = True
        # An exception in the midst of an import can abort a compiled library.
        if any("importlib._bootstrap" in f.f_code.co_filename for f, _ in walk_stack(frame)):
            _end(INTERRUPTED)
        sys.unraisablehook, threading.excepthook = (lambda _: None), (lambda _: None)
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        with _deadline_after_ctrl_c():
            yield
    except BaseException as error:  # A library may have turned it into an error of its own.
        if pressed:
            stopped_well = isinstance(error, SystemExit) and not error.code
            with suppress(OSError):
                sys.stdout.flush()
            _end(0 if stopped_well else INTERRUPTED)
        raise
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # While Python shuts down, there is nothing left to tidy up.
        atexit.register(signal.signal, signal.SIGINT, signal.SIG_DFL)


@contextmanager
def _deadline_after_ctrl_c() -> Iterator[None]:
    """Python's handler must wait for compiled code to return. A thread hears of it at once."""
    listener, speaker = socket.socketpair()

    def watch() -> None:
        with listener:
            while numbers := listener.recv(16):
                if signal.SIGINT in numbers:
                    time.sleep(SECONDS_TO_TIDY_UP)
                    _end(INTERRUPTED)

    with speaker:
        speaker.setblocking(False)
        before = signal.set_wakeup_fd(speaker.fileno())
        try:
            threading.Thread(target=watch, daemon=True).start()
            yield
        finally:
            signal.set_wakeup_fd(before)


def _end(code: int) -> NoReturn:
    if os.isatty(2):  # A progress bar hides it.
        os.write(2, SHOW_CURSOR)
    os._exit(code)
