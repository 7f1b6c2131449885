"""Refuse work that cannot fit in memory before it starts, not when the system ends the process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

from fewlabel.errors import InputError

OWN_GROUPS, GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
LIMIT_AND_USE = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}
"""For the controller of cgroup v2 and of v1: the limit's file, and the use in `memory.stat`.

That use leaves out cached files, which give way when memory is short.
"""


def free_memory() -> int:
    """The bytes that this process can still take, within any container's limit and `ulimit -v`."""
    process = psutil.Process()
    used, system = process.memory_info(), psutil.virtual_memory()
    # macOS keeps little available, and makes room by compressing other programs' memory.
    room = [system.total - used.rss if psutil.MACOS else system.available, *_room_in_groups()]
    if psutil.LINUX and (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        room.append(cap - used.vms)
    return max(min(room), 0)


def require_memory(needed: float, work: str, cure: str, free: int | None = None) -> None:
    """Refuse `work` if it needs more bytes than are `free`: by default, in main memory."""
    free = free_memory() if free is None else free
    if needed > free:
        raise InputError(
            f"{work} needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"free. {cure}"
        )


def _room_in_groups() -> Iterator[int]:
    """Containers and job schedulers set a limit on the process's control group, or one above it."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.is_file() else ():
        _, controller, path = line.split(":", 2)
        if controller not in LIMIT_AND_USE:
            continue
        (limit_file, use), own = LIMIT_AND_USE[controller], PurePosixPath(path.lstrip("/"))
        for folder in (GROUPS / controller / group for group in (own, *own.parents)):
            # A container sees only some of the groups, and "max" is no limit.
            with suppress(KeyError, OSError, ValueError):
                limit = int((folder / limit_file).read_text())
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield limit - int(counts[use])
