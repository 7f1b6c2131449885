"""The command line. Commands import their work when they run, so that `--help` is instant."""

import sys

from fewlabel.cli.interrupts import ending_on_ctrl_c
from fewlabel.errors import InputError


def main() -> None:
    """Run a command. A fault that the user can cure ends with one message and exit code 2."""
    try:
        with ending_on_ctrl_c():
            from fewlabel.cli.commands import app
            from fewlabel.runtime.processes import OWN_PROCESS, distributed

            OWN_PROCESS.set()
            distributed(lambda: app(prog_name="fewlabel"))
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory. Use fewer items, or smaller values in --set.")
    except OSError as error:
        _fail(
            f"{error.filename or 'A file'} cannot be used: {error.strerror or error}. Check the "
            "path, your permissions and the free space, and close any program that has it open."
        )


def _fail(message: str) -> None:
    from fewlabel.cli.terminal import printable

    print(f"Error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
