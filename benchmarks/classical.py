"""The classical methods beside their labels-only twins, and beside other libraries.

    python benchmarks/classical.py DATA_FOLDER twins
    python benchmarks/classical.py DATA_FOLDER scale

    pip install graphlearning annoy statsmodels seaborn
    pip install --no-deps sslearn mvlearn LAMDA-SSL
    python benchmarks/classical.py DATA_FOLDER peers [--only METHOD ...] [--cpu-time]

The figures are in docs/measurements/methods.md.
"""

import argparse
import contextlib
import io
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tasks import error, load, print_markdown

import fewlabel
from fewlabel.arrays import Floats, Ints
from fewlabel.evaluate.draws import draw_labels

LABELS = 50
FOU_AND_REST = {"views": ":76"}
Row = dict[str, Any]


class Case(NamedTuple):
    method: str
    data: str
    rows: int = 2000
    parameters: dict[str, Any] | None = None
    timed_draws: int = 3

    def model(self, **more: Any) -> Any:
        parameters = (self.parameters or {}) | more
        return fewlabel.create(self.method, scale=False, random_state=0, **parameters)


# For each method, data where its assumption holds, then data where it loses.
TWIN_CASES = [
    Case("mixture", "optdigits"),
    Case("mixture", "adult"),
    Case("self-training", "ag_news"),
    Case("self-training", "dry_bean"),
    Case("harmonic", "optdigits"),
    Case("harmonic", "mushroom"),
    Case("spreading", "optdigits"),
    Case("spreading", "trec"),
    Case("mincut", "optdigits"),
    Case("mincut", "waveform"),
    Case("s3vm", "optdigits"),
    Case("s3vm", "trec"),
    Case("co-training", "mfeat fou kar", parameters=FOU_AND_REST),
    Case("co-training", "letter", parameters={"views": ":8"}),
    Case("tri-training", "optdigits"),
    Case("tri-training", "mushroom"),
]
PEER_CASES = [
    Case("mixture", "dry_bean", 300),
    Case("self-training", "optdigits", 5000, timed_draws=10),
    Case("harmonic", "optdigits", 5000),
    Case("harmonic", "mnist", 20_000),
    Case("spreading", "optdigits", 5000),
    Case("spreading", "mnist", 20_000),
    Case("mincut", "optdigits"),
    Case("s3vm", "spambase", 1000),
    Case("co-training", "mfeat fou kar", parameters=FOU_AND_REST),
    Case("co-training", "spambase", parameters={"views": ":28"}),
    Case("tri-training", "optdigits", 5000, timed_draws=10),
]


def twins(folder: Path, case: Case, draws: int) -> Iterator[Row]:
    x, truth = load(folder, case.data, case.rows)
    errors = [
        [error(m.fit(x, y).transduction_, truth, y) for m in (case.model().twin(), case.model())]
        for y in (draw_labels(truth, LABELS, seed) for seed in range(draws))
    ]
    twin, method = np.transpose(errors)
    won = f"{(method < twin).sum()} of {draws}"
    yield {"Twin": twin.mean(), "Error": method.mean(), "Draws won": won}


def peers(folder: Path, case: Case, draws: int, clock: Callable[[], float]) -> Iterator[Row]:
    from classical_peers import PEERS, Logistic, co_training, logistic, transducing

    x, truth = load(folder, case.data, case.rows)
    wraps = "estimator" in case.model().get_params()
    rivals = {
        "fewlabel": transducing(lambda: case.model(**{"estimator": logistic()} if wraps else {}))
    }
    if case.method == "co-training":
        rivals |= co_training(int(case.parameters["views"].strip(":")), truth.max() + 1)
    Logistic.clock = staticmethod(clock)

    def run(label: Callable[[Floats, Ints], Ints], seed: int) -> tuple[float, float, float]:
        y, Logistic.seconds = draw_labels(truth, LABELS, seed), 0.0
        np.random.seed(seed)  # noqa: NPY002 - some peers take no seed of their own.
        with contextlib.redirect_stdout(io.StringIO()):
            start = clock()
            guesses = label(x, y)
            seconds = clock() - start
        return seconds, Logistic.seconds / seconds, error(guesses, truth, y)

    our_seconds = None
    for name, label in (rivals | PEERS.get(case.method, {})).items():
        seconds, inside, errors = np.transpose([run(label, seed) for seed in range(draws)])
        our_seconds = our_seconds or np.median(seconds)
        yield {
            "Rows": f"{len(x):,}",
            "Library": name,
            "Seconds": f"{np.median(seconds):.3f}",
            "Times ours": float(np.median(seconds) / our_seconds),
            "Error": errors.mean(),
            "In the classifier": f"{np.median(inside):.0%}" if wraps else "",
        }


def scale(folder: Path, case: Case, clock: Callable[[], float]) -> Iterator[Row]:
    x, truth = load(folder, case.data, case.rows)
    y = draw_labels(truth, 2 * LABELS, 0)
    start = clock()
    guesses = case.model().fit(x, y).transduction_
    seconds = clock() - start
    tracemalloc.start()  # It slows the work, so it gets a run of its own.
    case.model().fit(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    yield {"Seconds": seconds, "Peak MB": peak // 10**6, "Error": error(guesses, truth, y)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=["twins", "peers", "scale"])
    parser.add_argument("--only", nargs="+", help="names of methods")
    parser.add_argument("--draws", type=int, help="default: 10, or 3 if a peer is slow")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    options = parser.parse_args()
    folder, clock = options.folder, time.process_time if options.cpu_time else time.perf_counter
    cases, measure = {
        "twins": (TWIN_CASES, lambda case: twins(folder, case, options.draws or 10)),
        "peers": (
            PEER_CASES,
            lambda case: peers(folder, case, options.draws or case.timed_draws, clock),
        ),
        "scale": (
            [Case(method, "mnist", 50_000) for method in ("s3vm", "mincut")],
            lambda case: scale(folder, case, clock),
        ),
    }[options.part]
    with warnings.catch_warnings(action="ignore"):
        print_markdown(
            {"Method": f"`{case.method}`", "Data": f"`{case.data}`"} | row
            for case in cases
            if case.method in (options.only or [case.method])
            for row in measure(case)
        )


if __name__ == "__main__":
    main()
