"""Refuse work that cannot fit in memory before it starts, not when the system ends the process."""

from pathlib import Path

import psutil

from fewlabel.errors import InputError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def free_memory() -> int:
    """The bytes that this process can still take, within any container's limit and `ulimit -v`."""
    process = psutil.Process()
    used, room = process.memory_info(), [psutil.virtual_memory().available]
    if CONTAINER_LIMIT.is_file() and (limit := CONTAINER_LIMIT.read_text().strip()) != "max":
        room.append(int(limit) - used.rss)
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
