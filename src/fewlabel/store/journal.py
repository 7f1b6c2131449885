"""Moving several files into place so that, if it is cut short, anyone can finish it.

The new files and a plan are flushed to the disk in a scratch folder. One rename makes that the
journal, and from then on the new files count. Each then takes its old one's place in one step.

No library renames several files at once, and plain renames will not do: 3 of the 50 kills of
`benchmarks/kills.py` came between them, where a model's two files may be of different fits.

Ctrl-C, a plain `kill` and a closed terminal wait for the renames, except in `label`. After `kill
-9` or a power cut, whatever next writes results to the folder or loads its model finishes them. An
old file that has been edited by then is kept as `NAME.edited-*`.
"""

import json
import os
import signal
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import product
from pathlib import Path
from secrets import token_hex

from fewlabel.errors import InputError
from fewlabel.store.scratch import flush, patiently, require_closed

FORMAT_VERSION = 1
JOURNAL, FILES, PLAN = ".fewlabel-ready", "files", "plan.json"
REQUESTS_TO_END = [n for n in signal.Signals if n.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def commit(scratch: Path, names: Collection[Path], earlier: Iterable[Path]) -> None:
    """Put the files with these `names` in `scratch / FILES` in place of those named `earlier`."""
    folder, removed = scratch.parent, sorted(set(earlier) - set(names))
    for name in (*names, *removed):
        _require_movable(folder / name, scratch)
    plan = {
        "fewlabel_journal": FORMAT_VERSION,
        "written": {name.as_posix(): _stamp(folder / name) for name in sorted(names)},
        "removed": {name.as_posix(): _stamp(folder / name) for name in removed},
    }
    (scratch / PLAN).write_text(json.dumps(plan))
    flush(*scratch.rglob("*"), scratch)
    with _ending_later():
        patiently(scratch.rename, folder / JOURNAL)
        finish(scratch)


def finish(scratch: Path) -> None:
    """Carry out the journal beside `scratch`, if there is one, and leave the remains there."""
    folder, journal = scratch.parent, scratch.with_name(JOURNAL)
    if not os.path.lexists(journal):
        return
    written, removed = _read_plan(journal)
    flush(folder)
    waiting = [name for name in written if (journal / FILES / name).exists()]
    require_closed(
        [folder / name for name in (*waiting, *removed)],
        f"Close it. The new results are kept, and the next command that uses {folder} puts them "
        "in place.",
    )
    for name in waiting:
        (target := folder / name).parent.mkdir(exist_ok=True)
        if _stamp(target) not in (None, written[name]):  # Someone has edited it since a kill.
            patiently(target.rename, target.with_stem(f"{target.stem}.edited-{token_hex(3)}"))
    for name in waiting:
        patiently((journal / FILES / name).replace, folder / name)
    for name, stamp in removed.items():
        if stamp and _stamp(folder / name) == stamp:
            patiently((folder / name).unlink)
    flush(*{(folder / name).parent for name in written})
    patiently(journal.rename, scratch)


@contextmanager
def _ending_later() -> Iterator[None]:
    """Ctrl-C, a closed terminal or a plain `kill` ends the process only after the block."""
    is_main = threading.current_thread() is threading.main_thread()  # No other may set handlers.
    with ExitStack() as afterwards, ExitStack() as handlers:
        for number in REQUESTS_TO_END if is_main else ():
            if (before := signal.getsignal(number)) is not None:  # None is compiled code's own.
                signal.signal(number, lambda n, _: afterwards.callback(signal.raise_signal, n))
                handlers.callback(signal.signal, number, before)
        yield


def _place(file: Path) -> Path:
    """Where `file` is. If it is a link, a rename acts on the link and not on its target."""
    return Path(os.path.normpath(file.parent.resolve() / file.name))


def _stamp(file: Path) -> list[int] | None:
    """What an edit would change."""
    return [(status := file.stat()).st_size, status.st_mtime_ns] if file.exists() else None


def _require_movable(target: Path, scratch: Path) -> None:
    """Once the first file is in place, the others must follow."""
    target.parent.mkdir(exist_ok=True)
    is_inside = scratch.parent.resolve() in _place(target).parents
    same_disk = target.parent.stat().st_dev == scratch.stat().st_dev
    if not (is_inside and same_disk and os.access(target.parent, os.W_OK)):
        raise InputError(
            f"{target.parent} is read-only or leads elsewhere. Move it, or name another folder."
        )


def _read_plan(journal: Path) -> tuple[dict[str, object], dict[str, object]]:
    try:
        plan = json.loads((journal / PLAN).read_bytes())
        if plan["fewlabel_journal"] > FORMAT_VERSION:
            raise InputError(f"{journal} was left by a newer fewlabel. Upgrade fewlabel to use it.")
        written, removed = dict(plan["written"]), dict(plan["removed"])
        # A folder from someone else must not get to move or delete anything outside itself.
        folder = journal.parent.resolve()
        for root, name in product((folder, journal / FILES), (*written, *removed)):
            if folder not in _place(root / name).parents:
                raise ValueError(f"{name} lies outside")
    except InputError:
        raise
    except (FileNotFoundError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{journal} is damaged ({error!r}). Delete it, and write the results again."
        ) from error
    return written, removed
