"""How well texts are labelled from their classes' names, beside one label a class, and with both.

    python benchmarks/names.py FILE... [--items 3000] [--draws 3] [--skewed]

Each FILE has the columns `text` and `label`; see docs/measurements/accuracy.md. "one label" gives
the classes as codes, "unasked" by their names, and "both" also declares them.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabel import AutoClassifier
from fewlabel.arrays import Mask
from fewlabel.encode.text.names import name_scores, name_vectors, wording

SMALLEST_SHARE = 1 / 16
DESCRIPTIONS = {
    "ABBR": "abbreviation",
    "DESC": "description or definition",
    "ENTY": "entity, thing",
    "HUM": "person",
    "LOC": "location",
    "NUM": "number",
}
"""TREC's classes go by codes."""


def skewed(table: pd.DataFrame) -> pd.DataFrame:
    """The classes thinned at random, from not at all down to the `SMALLEST_SHARE`."""
    rng, (codes, classes) = np.random.default_rng(0), pd.factorize(table["label"], sort=True)
    kept = rng.permutation(np.geomspace(1, SMALLEST_SHARE, len(classes)))
    return table[rng.random(len(table)) < kept[codes]]


def measure(table: pd.DataFrame, draws: int) -> dict[str, float]:
    items, truth = table[["text"]], table["label"].to_numpy(object)
    classes = {name: DESCRIPTIONS.get(name, "") for name in np.unique(truth)}
    codes = pd.factorize(truth)[0].astype(object)

    def error(labels: Any, known: Mask, **options: Any) -> float:
        model = AutoClassifier(random_state=0, **options).fit(items, np.where(known, labels, None))
        return float(np.mean((model.transduction_ != labels)[~known]))

    model = AutoClassifier(classes=classes, random_state=0).fit(items, [None] * len(items))
    names = name_vectors(model.encoder_, [wording(*pair) for pair in classes.items()], "auto")
    nearest = name_scores(model.encoder_.transform(items, "auto"), names).argmax(1)
    right, confidence = model.transduction_ == truth, model.label_distributions_.max(1)
    turns = (table.sample(frac=1, random_state=s).groupby("label").cumcount() for s in range(draws))
    ones = [turn[table.index].to_numpy() == 0 for turn in turns]
    return {
        "nearest name": np.mean(model.classes_[nearest] != truth),
        "names": 1 - right.mean(),
        "one label": np.mean([error(codes, known) for known in ones] or np.nan),
        "unasked": np.mean([error(truth, known) for known in ones] or np.nan),
        "both": np.mean([error(truth, known, classes=classes) for known in ones] or np.nan),
        "confidence": confidence.mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--items", type=int, default=3000)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--skewed", action="store_true")
    args = parser.parse_args()
    rows = {}
    for file in args.files:
        table = pd.read_csv(file, dtype=str).sample(frac=1, random_state=0).head(args.items)
        rows[file.name.split(".")[0]] = measure(skewed(table) if args.skewed else table, args.draws)
    print((100 * pd.DataFrame(rows).T).round(1).to_string())


if __name__ == "__main__":
    main()
