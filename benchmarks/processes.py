"""One process beside two, on the same total batch: the error and the time of `fewlabel fit`.

    python benchmarks/processes.py [--methods fixmatch ...] [--steps 1000] [--draws 3]

The items are MNIST's first 20,000 images with 100 labels. Each process gets one thread.
"""

import argparse
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measure import measure
from tasks import error, print_markdown

from fewlabel.evaluate.draws import draw_labels
from fewlabel.io.named import load_named

IMAGES, LABELS = 20_000, 100
LOOPBACK = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]


def row(method: str, processes: int, options: argparse.Namespace) -> dict[str, object]:
    images, truth = (part[:IMAGES] for part in load_named("mnist")[:2])
    torchrun = ["-m", "torch.distributed.run", *LOOPBACK, f"--nproc-per-node={processes}"]
    launch = [sys.executable, *torchrun * (processes > 1), "-m", "fewlabel", "fit"]
    errors, seconds = [], []
    for seed in range(options.draws):
        with TemporaryDirectory() as scratch:
            data, out = Path(scratch, "data.npz"), Path(scratch, "out")
            np.savez(data, x=images, y=(y := draw_labels(truth, LABELS, seed)))
            settings = ["--method", method, "--set", f"max_steps={options.steps}", "--seed", seed]
            seconds.append(measure(*launch, data, *settings, "--out", out).seconds)
            errors.append(error(pd.read_csv(out / "predictions.csv")["label"], truth, y))
    return {
        "Method": f"`{method}`",
        "Processes": processes,
        "Error (%)": f"{np.mean(errors):.2f}",
        "By draw": ", ".join(f"{e:.2f}" for e in errors),
        "Seconds": np.mean(seconds),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", default=["freematch"])
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--draws", type=int, default=3)
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = "1"
    print_markdown(row(name, count, options) for name in options.methods for count in (1, 2))


if __name__ == "__main__":
    main()
