"""What kind of input a path is, and errors that name it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fewlabel.errors import InputError
from fewlabel.io.named import HOMES


@contextmanager
def naming(source: Path, *labels_files: Path) -> Iterator[None]:
    """Name the file in the system's errors, and in those of code that sees only its columns."""
    try:
        yield
    except InputError as error:
        if any(str(file) in str(error) for file in (source, *labels_files)):
            raise
        raise InputError(f"{source}: {error}") from None
    except OSError as error:
        raise InputError(
            f"{error.filename or source} cannot be read ({error.strerror or error}). "
            "Check that you may read it, and that no other program has it open."
        ) from error


def is_table(source: Path) -> bool:
    if source.exists():
        return not source.is_dir() and source.suffix.lower() != ".npz"
    if str(source) in HOMES:
        return False
    raise InputError(f"There is no file or folder {source}. Check the path.")
