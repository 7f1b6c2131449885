"""Several processes, as `torchrun` starts them.

The first runs the program: it alone reads the data, draws the labels and writes the results. The
others wait for it to hand out jobs, such as training a network, which all then do together.
Outside such a job, and in an ordinary run, a process is alone and these functions do nothing.

Accelerate joins the processes and exchanges their tensors, but has no jobs: with it alone, every
machine would need the data, and would repeat all the work that is not training.
"""

import atexit
import os
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from datetime import timedelta
from threading import Event
from typing import Any, NamedTuple

from fewlabel.errors import DivergenceError, InputError

LONGEST_WAIT = timedelta(days=7)
"""For the next job. A process that ends closes its connections, which ends the wait at once."""
OWN_PROCESS = Event()
"""Set by the command line. Otherwise the process is a caller's, to be left as it was found."""


class Team(NamedTuple):
    rank: int = 0
    size: int = 1
    device: Any = None
    """Where a tensor must be for Accelerate to send it."""
    cpu_group: Any = None
    """The default group may take only a GPU's tensors, and would keep the GPU busy waiting."""


ALONE = Team()
_idle = ContextVar("idle team", default=ALONE)
_at_work = ContextVar("team at work", default=ALONE)
_out_of_step = Event()
"""Set once the first process has left a job early: it cannot know what the others wait for."""


def distributed[Result](program: Callable[[], Result]) -> Result | None:
    """Run `program`. Under `torchrun` only the first process does, and the others help it."""
    if "LOCAL_RANK" not in os.environ or int(os.environ.get("WORLD_SIZE", 1)) == 1:
        return program()
    team = _join()
    if team.rank == 0:
        return copy_context().run(_lead, team, program)
    _serve(team)
    return None


def together[Result](job: Callable[[], Result]) -> Result:
    """Run `job` in every process at once, and return this one's result."""
    if (team := _idle.get()) is ALONE:
        return job()
    import cloudpickle  # A user's augmentation may be a lambda.

    _broadcast(team, cloudpickle.dumps(job))
    try:
        return copy_context().run(_work, team, job)
    except BaseException as error:
        if not isinstance(error, DivergenceError):
            _out_of_step.set()
        raise


def team_at_work() -> Team:
    return _at_work.get()


def from_first[Result](make: Callable[[], Result]) -> Result:
    """What `make` gives in the first process. The others do not call it."""
    team = team_at_work()
    return make() if team.size == 1 else _broadcast(team, None if team.rank else make())


def shared_map[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work` on each item, in order. The processes of a job take the items in turn."""
    team = team_at_work()
    own = [work(item) for item in items[team.rank :: team.size]]
    if team.size == 1:
        return own
    import torch.distributed

    shares: list[Any] = [None] * team.size
    with talking():
        torch.distributed.all_gather_object(shares, own, team.cpu_group)
    return [shares[at % team.size][at // team.size] for at in range(len(items))]


def agreed[Result](value: Result) -> Result | None:
    """`value` if every process has the same, and otherwise None."""
    values = shared_map(lambda _: value, range(team_at_work().size))
    return value if all(other == value for other in values) else None


@contextmanager
def talking() -> Iterator[None]:
    """PyTorch reports a lost process as a RuntimeError about a socket."""
    try:
        yield
    except RuntimeError as error:
        raise InputError(
            f"Process {os.environ['RANK']} stops because another has stopped or cannot be "
            f"reached. That one's message gives the cause. PyTorch says: {error}"
        ) from error


def _join() -> Team:
    import torch
    from accelerate import PartialState

    is_spread = os.environ.get("LOCAL_WORLD_SIZE") != os.environ["WORLD_SIZE"]
    # Gloo would offer the address of this machine's name, which on Linux is often the loopback's.
    if is_spread and sys.platform == "linux" and (interface := _interface_to_first()):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", interface)
    # With no backend named, Accelerate prefers MPI, to which each process of torchrun is alone.
    on_cpus: dict[str, Any] = {"cpu": True, "backend": "gloo"}
    try:
        state = PartialState(**{} if torch.cuda.is_available() else on_cpus)
    except NotImplementedError as error:  # For some cards. Its message gives the cure.
        raise InputError(str(error)) from error
    atexit.register(state.destroy_process_group)
    cpu_group = torch.distributed.new_group(backend="gloo", timeout=LONGEST_WAIT)
    return Team(state.process_index, state.num_processes, state.device, cpu_group)


def _interface_to_first() -> str | None:
    """The network interface by which this machine reaches the first process."""
    import psutil

    with suppress(KeyError, OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.connect((os.environ["MASTER_ADDR"], 1))  # It finds the route, and sends nothing.
        own = probe.getsockname()[0]
        for name, addresses in psutil.net_if_addrs().items():
            if any(one.address == own for one in addresses) and not own.startswith("127."):
                return name
    return None


def _lead[Result](team: Team, program: Callable[[], Result]) -> Result:
    """After a failure the others get no word that all is done, and so they fail too."""
    _idle.set(team)
    try:
        result = program()
    except SystemExit as stop:
        if not stop.code:
            _broadcast(team, None)
        raise
    _broadcast(team, None)
    return result


def _serve(team: Team) -> None:
    import cloudpickle

    while job := _broadcast(team, None):
        # All see a divergence at the same step, and the first decides whether to go on.
        with suppress(DivergenceError):
            copy_context().run(_work, team, cloudpickle.loads(job))


def _work[Result](team: Team, job: Callable[[], Result]) -> Result:
    _idle.set(ALONE)  # A job within a job needs no handing out.
    _at_work.set(team)
    return job()


def _broadcast(team: Team, value: Any) -> Any:
    import torch.distributed

    if _out_of_step.is_set():
        raise InputError(
            "The processes cannot go on together after an error in their shared work. "
            "Mend its cause and start them again, or run in one process."
        )
    box = [value]
    with talking():
        torch.distributed.broadcast_object_list(box, src=0, group=team.cpu_group)
    return box[0]
