"""Time and peak memory of `fit` on tables of an awkward shape.

    python benchmarks/corners.py [--beside SOURCE_FOLDER] [--seed 0]

The tables are made up. SOURCE_FOLDER holds another version's `fewlabel` package, to run in turn.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from measure import measure
from tasks import error, print_markdown

from fewlabel.arrays import Ints
from fewlabel.evaluate.draws import draw_labels


def genotypes(rng: np.random.Generator) -> tuple[pd.DataFrame, Ints, Ints]:
    """Three populations, whose shares of each allele differ a little. 30 rows have a label."""
    truth = rng.integers(3, size=300)
    shares = rng.uniform(0.2, 0.8, 5000) + rng.normal(0, 0.04, (3, 5000))
    cells = np.array(["AA", "AG", "GG"])[rng.binomial(2, shares.clip(0, 1)[truth])]
    return pd.DataFrame(cells).add_prefix("site"), truth, draw_labels(truth, 30, seed=0)


def products(rng: np.random.Generator) -> tuple[pd.DataFrame, Ints, Ints]:
    """A cloud of six rows for each class, in 32 columns. Two of the six have a label."""
    truth = rng.permutation(6000) % 1000
    x = rng.standard_normal((1000, 32))[truth] + rng.normal(0, 0.7, (6000, 32))
    return pd.DataFrame(x.round(4)).add_prefix("x"), truth, draw_labels(truth, 2000, seed=0)


TABLES = {"300 rows of 5,000 categories": genotypes, "6,000 rows of 1,000 classes": products}


def write_table(file: Path, items: pd.DataFrame, shown: Ints) -> None:
    labels = pd.Series(shown, dtype="Int64", name="label").mask(shown < 0)
    pd.concat([items, labels], axis=1).to_csv(file, index=False)


def outcomes(scratch: Path, beside: Path | None, seed: int) -> Iterator[dict[str, object]]:
    versions = {"this": []} | ({"other": ["env", f"PYTHONPATH={beside}"]} if beside else {})
    for name, make in TABLES.items():
        items, truth, shown = make(np.random.default_rng(seed))
        write_table(data := scratch / "data.csv", items, shown)
        for version, prefix in versions.items():
            out = scratch / f"{make.__name__}-{version}"
            cost = measure(*prefix, sys.executable, "-m", "fewlabel", "fit", data, "--out", out)
            guesses = pd.read_csv(out / "predictions.csv")["label"].to_numpy()
            yield {
                "Table": name,
                "Version": version,
                "Seconds": cost.seconds,
                "Processor seconds": cost.processor_seconds,
                "Peak memory (GB)": f"{cost.gigabytes:.2f}",
                "Error (%)": error(guesses, truth, shown),
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=lambda name: Path(name).resolve())
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        print_markdown(outcomes(Path(folder), options.beside, options.seed))
