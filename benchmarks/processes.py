"""One process beside two under `torchrun`, each with one thread: encoding, and training on images.

    python benchmarks/processes.py DATA_FOLDER [--texts 6000] [--steps 500] [--namespaces]

Encoding is of `banking77`, with an empty cache. Training is on MNIST's first 10,000 images with 100
labels, on the same total batch, and includes predicting them. The seconds leave out starting the
processes, which has a row of its own. `--namespaces` puts the two in network namespaces of their
own, as if on two machines. That needs Linux, root and iproute2.
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np
import pandas as pd
from tasks import error, print_markdown

import fewlabel
from fewlabel.encode.text.texts import ENGLISH_MODEL, TextModel
from fewlabel.evaluate.draws import draw_labels
from fewlabel.runtime.processes import OWN_PROCESS, shared_map, team_at_work, together

IMAGES, LABELS = 10_000, 100
TORCHRUN = [sys.executable, "-m", "torch.distributed.run"]
LOOPBACK = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
ADDRESSES = ["10.0.0.1", "10.0.0.2"]
ONE_THREAD = {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}


def timed(work: Callable[[], object]) -> dict[str, object]:
    def clocks() -> list[float]:
        return together(lambda: shared_map(lambda _: process_time(), range(team_at_work().size)))

    before, start = clocks(), perf_counter()
    outcome = work()
    seconds = perf_counter() - start
    used = [end - begin for begin, end in zip(before, clocks(), strict=True)]
    return {"seconds": seconds, "processor": used, "outcome": outcome}


def work(options: argparse.Namespace) -> None:
    """What each launch does. The first process writes down the times."""

    def program() -> None:
        texts = pd.read_csv(options.folder / "text" / "banking77.csv.gz")["text"]
        texts = texts.drop_duplicates().sample(options.texts, random_state=0).tolist()
        mnist = np.load(options.folder / "mnist.npz")
        images, truth = mnist["x_train"][:IMAGES], mnist["y_train"][:IMAGES].astype(int)
        shown = draw_labels(truth, LABELS, options.seed)
        method = partial(fewlabel.create, options.method, device="cpu", random_state=options.seed)

        def encode() -> str:
            return f"{len(TextModel(ENGLISH_MODEL)(texts, 'cpu')):,} vectors"

        def train() -> str:
            guesses = method(max_steps=options.steps).fit(images, shown).transduction_
            return f"{error(guesses, truth, shown):.2f}% errors"

        # PyTorch imports much on first use, which is part of starting.
        method(max_steps=1).fit(images[:LABELS], truth[:LABELS])
        options.report.write_text(json.dumps({"Encoding": timed(encode), "Training": timed(train)}))

    OWN_PROCESS.set()  # As the command line does.
    fewlabel.distributed(program)


@contextmanager
def two_namespaces() -> Iterator[list[list[str]]]:
    """Joined by a virtual cable and nothing else. Yields what starts a process in each."""

    def ip(*arguments: str) -> None:
        subprocess.run(["ip", *arguments], check=True)

    first, second = names = [f"fewlabel-{os.getpid()}-{rank}" for rank in range(2)]
    with ExitStack() as cleanup:
        for name in names:
            ip("netns", "add", name)
            cleanup.callback(ip, "netns", "delete", name)
        ip("-n", first, "link", "add", "cable", "type", "veth", "peer", "cable", "netns", second)
        for name, address in zip(names, ADDRESSES, strict=True):
            ip("-n", name, "address", "add", f"{address}/24", "dev", "cable")
            for link in ("lo", "cable"):
                ip("-n", name, "link", "set", link, "up")
        nodes = [*TORCHRUN, "--nnodes=2", "--nproc-per-node=1", f"--master-addr={ADDRESSES[0]}"]
        yield [
            ["ip", "netns", "exec", name, *nodes, f"--node-rank={rank}"]
            for rank, name in enumerate(names)
        ]


def launch(*launchers: list[str]) -> dict[str, dict]:
    with TemporaryDirectory() as scratch:
        report, start = Path(scratch, "report.json"), perf_counter()
        nodes = [
            subprocess.Popen(
                [*launcher, __file__, *sys.argv[1:], f"--report={report}"],
                env=os.environ | ONE_THREAD | {"FEWLABEL_CACHE": f"{scratch}/cache-{rank}"},
            )
            for rank, launcher in enumerate(launchers)
        ]
        exit_codes = [node.wait() for node in nodes]
        if any(exit_codes):
            sys.exit("A process failed.")
        times = json.loads(report.read_text())
    rest = perf_counter() - start - sum(one["seconds"] for one in times.values())
    return times | {"Starting": {"seconds": rest, "processor": [], "outcome": ""}}


def row(name: str, one: dict, two: dict) -> dict[str, object]:
    return {
        "Work": name,
        "One process, s": one["seconds"],
        "Two, s": two["seconds"],
        "Speed-up": f"{one['seconds'] / two['seconds']:.2f}",
        "Processor seconds, one": " + ".join(f"{used:.1f}" for used in one["processor"]),
        "Processor seconds, two": " + ".join(f"{used:.1f}" for used in two["processor"]),
        "Outcome, one": one["outcome"],
        "Outcome, two": two["outcome"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--texts", type=int, default=6000)
    parser.add_argument("--method", default="freematch")
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--namespaces", action="store_true")
    parser.add_argument("--report", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.report:
        work(options)
        return
    if options.namespaces:
        with two_namespaces() as launchers:
            two = launch(*launchers)
    else:
        two = launch([*TORCHRUN, *LOOPBACK, "--nproc-per-node=2"])
    one = launch([sys.executable])
    print_markdown(row(name, one[name], two[name]) for name in one)


if __name__ == "__main__":
    main()
