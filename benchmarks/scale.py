"""Time and peak memory of whole commands, at one size and at ten times that size.

    python benchmarks/scale.py [--rows 100000]

The rows are made up: 64 numbers that are a noisy, curved picture of 30 clusters in 10 classes.
100 of them have a label. `predict` gets ten times as many rows as `fit`. The files take up to
4 GB of the temporary folder.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
from measure import Cost, measure_fewlabel
from pyarrow import csv, parquet
from tasks import error, print_markdown

from fewlabel.arrays import Floats, Ints
from fewlabel.evaluate.draws import draw_labels

WIDTH, HIDDEN_WIDTH, CLASSES, CLUSTERS, LABELS = 64, 10, 10, 30, 100
BLOCK = 100_000


def made_up(rows: int, seed: int) -> tuple[Floats, Ints]:
    """Rows and their classes. Every seed draws from the same clusters."""
    shape, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    centres = 1.6 * shape.standard_normal((CLUSTERS, HIDDEN_WIDTH), np.float32)
    mixing = shape.standard_normal((HIDDEN_WIDTH, WIDTH), np.float32) / 4
    clusters = rng.integers(CLUSTERS, size=rows)
    hidden = centres[clusters] + rng.standard_normal((rows, HIDDEN_WIDTH), np.float32)
    x = np.sin(hidden @ mixing) + 0.15 * rng.standard_normal((rows, WIDTH), np.float32)
    return x.round(4), clusters % CLASSES


def as_table(x: Floats) -> pa.Table:
    return pa.table({f"x{number}": column for number, column in enumerate(x.T)})


def write_to_fit(data: Path, x: Floats, shown: Ints) -> None:
    if data.suffix == ".npz":
        np.savez(data, x=x, y=shown)
    else:
        table = as_table(x).append_column("label", pa.array(shown, mask=shown < 0))
        (csv.write_csv if data.suffix == ".csv" else parquet.write_table)(table, data)


def write_to_predict(data: Path, rows: int) -> Ints:
    """Gives the rows' classes."""
    classes = []
    with parquet.ParquetWriter(data, as_table(made_up(1, 0)[0]).schema, use_dictionary=False) as to:
        for start in range(0, rows, BLOCK):
            x, truth = made_up(min(BLOCK, rows - start), seed=1 + start)
            to.write_table(as_table(x))
            classes.append(truth)
    return np.concatenate(classes)


def outcome(what: str, cost: Cost, written: Path, truth: Ints, shown: Ints) -> dict[str, object]:
    guesses = pd.read_csv(written, usecols=["label"])["label"].to_numpy()
    return {
        "Command": what,
        "Rows": f"{len(truth):,}",
        "Seconds": cost.seconds,
        "Processor seconds": cost.processor_seconds,
        "Peak memory (GB)": f"{cost.gigabytes:.2f}",
        "Error (%)": error(guesses, truth, shown),
    }


def outcomes(scratch: Path, small: int) -> Iterator[dict[str, object]]:
    out, predictions = scratch / "out", scratch / "predictions.csv"
    for suffix in (".npz", ".csv", ".parquet"):
        for rows in (small, 10 * small):
            x, truth = made_up(rows, seed=0)
            data, shown = scratch / f"data{suffix}", draw_labels(truth, LABELS, seed=0)
            write_to_fit(data, x, shown)
            cost = measure_fewlabel("fit", data, "--out", out)
            yield outcome(f"`fit`, `{suffix}`", cost, out / "predictions.csv", truth, shown)
            data.unlink()
    for rows in (10 * small, 100 * small):
        truth = write_to_predict(data := scratch / "new.parquet", rows)
        cost = measure_fewlabel("predict", out / "model", data, "--out", predictions)
        yield outcome("`predict`, `.parquet`", cost, predictions, truth, np.full(rows, -1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help="the smaller size for `fit`")
    with TemporaryDirectory() as folder:
        print_markdown(outcomes(Path(folder), parser.parse_args().rows))
