"""The time and peak memory of a command, run as a child process. Needs Linux or macOS."""

import json
import resource
import subprocess
import sys
from time import perf_counter
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    gigabytes: float
    """The most that any one of its processes held in memory."""


def measure(*command: object) -> Cost:
    """Raises if the command fails. Its output is dropped, and its error messages are shown."""
    # A child's peak starts from its parent's, so a small process stands between them.
    launcher = [sys.executable, __file__, *map(str, command)]
    return Cost(*json.loads(subprocess.check_output(launcher)))


def measure_fewlabel(*arguments: object) -> Cost:
    return measure(sys.executable, "-m", "fewlabel", *arguments)


def _launch(command: list[str]) -> Cost:
    start = perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds, used = perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    unit = 1 if sys.platform == "darwin" else 1024
    return Cost(seconds, used.ru_utime + used.ru_stime, used.ru_maxrss * unit / 1e9)


if __name__ == "__main__":
    print(json.dumps(_launch(sys.argv[1:])))
