"""Whether the report's lists can be believed.

    python benchmarks/report.py DATA_FOLDER [--draws 3] [--only NAME ...]

The labels are drawn as in accuracy.py.
The figures are in docs/measurements/accuracy.md.
"""

import numpy as np
import pandas as pd
from accuracy import keep_few_labels
from every_set import every_set

import fewlabel
from fewlabel.arrays import Ints
from fewlabel.diagnostics.findings import Findings
from fewlabel.workflow.learn import learn
from fewlabel.workflow.source import Source

ITEMS = 2000
FLIPPED_SHARE = 0.05


def fitted(items: pd.DataFrame, y: Ints, method: str = "auto") -> Findings:
    dataset = Source(items.assign(label=y), label="label", unlabeled=-1).read()
    return learn(fewlabel.create(method, unlabeled=None, random_state=0), dataset).findings


def flips_listed(items: pd.DataFrame, y: Ints, rng: np.random.Generator) -> dict[str, float]:
    """Shares of the flipped labels: listed by `auto`, and listed for any other method."""
    given, classes = np.flatnonzero(y >= 0), y.max() + 1
    flipped = rng.choice(given, max(1, round(FLIPPED_SHARE * len(given))), replace=False)
    y = y.copy()
    y[flipped] = (y[flipped] + rng.integers(1, classes, len(flipped))) % classes
    lists = {method: fitted(items, y, method).label_issues for method in ("auto", "poisson")}
    return {
        f"flips, {method}": np.isin(flipped, [doubt.row for doubt in listed]).mean()
        for method, listed in lists.items()
    }


def missing_class_found(items: pd.DataFrame, y: Ints, truth: Ints, missing: int) -> float:
    if y.max() < 2:
        return np.nan
    groups = fitted(items, np.where(y == missing, -1, y)).clusters
    return float(any(np.mean(truth[group.rows] == missing) > 0.5 for group in groups))


def one_draw(kind: str, items: pd.DataFrame, truth: Ints, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    y = keep_few_labels(kind, truth, rng)
    found = missing_class_found(items, y, truth, rng.integers(y.max() + 1))
    groups = {"missing class": found, "groups, none missing": len(fitted(items, y).clusters)}
    return flips_listed(items, y, rng) | groups


def main() -> None:
    draws = {
        name: pd.DataFrame(one_draw(kind, items[:ITEMS], truth[:ITEMS], seed) for seed in seeds)
        for name, kind, items, truth, seeds in every_set(__doc__)
    }
    table = pd.DataFrame({name: figures.mean() for name, figures in draws.items()})
    table["mean"] = pd.concat(draws).mean()
    print(table.round(3).to_string())


if __name__ == "__main__":
    main()
