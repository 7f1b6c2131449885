"""Replace a result only once its successor is complete, and never replace anything else."""

import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import product
from pathlib import Path

from fewlabel.errors import InputError
from fewlabel.store import journal
from fewlabel.store.scratch import blaming, flush, locked, patiently, require_closed

_WHOLE_FOLDER = "/"


def require_room(folder: Path, names: Iterable[str | Path], ours: Collection[Path]) -> None:
    """Before any work, refuse what would keep its results from taking the place of `ours`."""
    _require_free(folder, names, ours)
    require_closed(ours, "Close it, or write the results somewhere else.")


def _require_free(folder: Path, names: Iterable[str | Path], ours: Collection[Path]) -> None:
    """Refuse if `folder` cannot be written to, or holds one of `names` that is not `ours`."""
    nearest = next(filter(os.path.exists, (folder, *folder.parents)), folder)
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so it cannot hold the results. Name a folder.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is read-only. Write the results somewhere else.")
    for file in (folder / name for name in names):
        if file.is_dir() or (file.exists() and file not in ours):
            raise InputError(
                f"{file} would be overwritten, and it is not as fewlabel wrote it. "
                "Move it, or write the results somewhere else."
            )


def protect(inputs: Iterable[Path], replaced: Iterable[Path]) -> None:
    """Refuse to write over an input."""
    for source, target in product(inputs, replaced):
        if source.exists() and target.exists() and source.samefile(target):
            raise InputError(f"The results would replace the input {source}. Name another --out.")


def starts_with(file: Path, header: str) -> bool:
    """Whether `file` begins as one of ours does."""
    if not file.is_file():
        return False
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(len(header)) == header


def is_empty(file: Path) -> bool:
    return file.is_file() and not file.stat().st_size


@contextmanager
def replacing(
    folder: Path, earlier: Collection[Path] | Callable[[], Collection[Path]]
) -> Iterator[Path]:
    """Yield a scratch folder. On success its files move to `folder`, in place of `earlier`.

    Other files in `folder` stay. On failure nothing there changes. A function for `earlier` is
    asked at the last moment, and so sees what other runs and the user have done meanwhile.
    """
    _require_free(folder, [], [])
    finish_replacing(folder)
    with blaming(folder), _alone_in(folder) as scratch:
        (new := scratch / journal.FILES).mkdir(parents=True)
        yield new
        names = [file.relative_to(new) for file in new.rglob("*") if file.is_file()]
        ours = earlier() if callable(earlier) else earlier
        _require_free(folder, names, ours)
        journal.commit(scratch, names, [file.relative_to(folder) for file in ours])
    flush(folder.absolute().parent)  # The folder itself may be new.


def finish_replacing(folder: Path) -> None:
    """If a run was killed while it moved its files into `folder`, move the rest."""
    for unfinished in being_replaced(folder):
        with _alone_in(unfinished):
            pass


def at_rest(folder: Path) -> AbstractContextManager[object]:
    """Within this, `folder` holds one whole result or none, and no other run replaces it."""
    return _alone_in(folder) if folder.is_dir() else nullcontext()


@contextmanager
def _alone_in(folder: Path) -> Iterator[Path]:
    with locked(folder, _WHOLE_FOLDER) as scratch:
        journal.finish(scratch)
        shutil.rmtree(scratch, ignore_errors=True)
        yield scratch


def being_replaced(folder: Path) -> list[Path]:
    """Those of `folder` and its parent that have files on their way into `folder`."""
    real = folder.resolve()
    signs = {
        real.parent: real.parent / journal.JOURNAL / journal.FILES / real.name,
        real: real / journal.JOURNAL,
    }
    # Not `Path.exists`, which raises if the parent is not ours to look into.
    return [place for place, sign in signs.items() if os.path.lexists(sign)]


def alone_with(file: Path) -> AbstractContextManager[Path]:
    """Within this, no other run replaces `file`."""
    return locked(file.parent, file.name)


@contextmanager
def replacing_file(file: Path) -> Iterator[Path]:
    """Yield a scratch path with the same name. On success it takes the place of `file`."""
    with blaming(file), alone_with(file) as scratch:
        scratch.mkdir()
        yield scratch / file.name
        flush(scratch / file.name)
        patiently((scratch / file.name).replace, file)
        flush(file.parent)
