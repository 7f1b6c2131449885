"""Whether what `fit` promises comes true, for labels that were chosen in the ways people do.

    python benchmarks/estimates.py DATA_FOLDER [--draws 3]

The figures are in docs/measurements/accuracy.md.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import read
from scipy.stats import binomtest

import fewlabel
from fewlabel.arrays import Ints
from fewlabel.encode.encoder import Encoder
from fewlabel.encode.reduce import Projection

SETS = (
    "tables/adult",
    "tables/dry_bean",
    "tables/optdigits",
    "tables/pendigits",
    "tables/segment",
    "tables/spambase",
    "tables/waveform",
    "text/ag_news",
    "text/trec",
)
ITEMS, LABELS, CHECK_SAMPLE, ROWS_A_CUSTOMER = 2400, 100, 60, 4
GOOD_MODEL = 0.85
"""Only a model that is this accurate is expected to narrow a class's count."""

Way = tuple[str, pd.DataFrame, Ints]


def ways(items: pd.DataFrame, truth: Ints, axis: Ints, rng: np.random.Generator) -> Iterator[Way]:
    """Each way's name, the table with its `label` and `picked` columns, and the true classes.

    `axis` holds the rows in the order of their first principal component.
    """

    def labeled(rows: Ints, labels: Ints = truth) -> pd.DataFrame:
        return items.assign(label=pd.Series(labels[rows], rows, dtype="Int64"))

    order, classes = rng.permutation(len(truth)), truth.max() + 1
    turn = pd.Series(truth[order]).groupby(truth[order]).cumcount().to_numpy()
    even = order[turn < LABELS // classes]
    yield "100 random rows", labeled(order[:LABELS]), truth
    yield "800 random rows", labeled(order[:800]), truth
    yield "as many of each class", labeled(even), truth

    slipped = np.where(
        rng.random(len(truth)) < 0.1, truth + rng.integers(1, classes, len(truth)), truth
    )
    yield "the same, a tenth wrong", labeled(even, slipped % classes), truth
    if classes > 2:
        short = truth[even] == np.bincount(truth).argmax()
        yield "the largest class has one label", labeled(np.r_[even[~short], even[short][0]]), truth
        yield "the largest class has none", labeled(even[~short]), truth

    top = rng.choice(axis[:: rng.choice([-1, 1])][: len(axis) // 3], LABELS, replace=False)
    if len(set(truth[top])) > 1:
        check = rng.choice(np.setdiff1d(order, top), CHECK_SAMPLE, replace=False)
        yield "the top of a sorted file", labeled(top), truth
        picked = np.where(np.isin(np.arange(len(truth)), check), "random", "")
        yield (
            "the same, and a check sample",
            labeled(np.r_[top, check]).assign(picked=picked),
            truth,
        )

    if len(numbers := items.select_dtypes("number").columns):
        customer = order[: len(order) // ROWS_A_CUSTOMER].repeat(ROWS_A_CUSTOMER)
        table = labeled(order[:50]).iloc[customer].assign(customer=[f"c{n}" for n in customer])
        noise = rng.normal(0, 0.1, (len(table), len(numbers))) * items[numbers].std().to_numpy()
        table[numbers] += noise
        yield "50 customers of four rows", table.reset_index(drop=True), truth[customer]


def verdict(table: pd.DataFrame, truth: Ints) -> dict[str, float]:
    result = fewlabel.fit(table, label="label")
    predictions = result.predictions[table["label"].isna()]
    real, said = truth[predictions.index], predictions["label"].astype(int).to_numpy()
    right, estimate = said == real, result.estimate
    held, narrowing = [], []
    for name, figures in result.per_class.iterrows():
        is_said, is_real = said == int(name), real == int(name)
        hits = np.sum(is_said & is_real)
        true = {"precision": hits / max(is_said.sum(), 1), "recall": hits / max(is_real.sum(), 1)}
        for key, value in (true | {"count": is_real.sum()}).items():
            if not np.isnan(figures[key]):
                held.append(figures[f"{key}_low"] <= value <= figures[f"{key}_high"])
        if "picked" in table and right.mean() > GOOD_MODEL and not np.isnan(figures["count"]):
            found = np.sum(table["label"][table["picked"] == "random"] == int(name))
            alone = binomtest(int(found), CHECK_SAMPLE).proportion_ci(0.9, "wilson")
            width = (figures["count_high"] - figures["count_low"]) / len(real)
            narrowing.append(1 - width / (alone.high - alone.low))
    offers = [
        right[predictions["confidence"] >= offer.confidence].mean() >= offer.accuracy
        for offer in result.accept.itertuples()
    ]
    return {
        "right": right.mean(),
        "too high": right.mean() < estimate.low,
        "too low": right.mean() > estimate.high,
        "width": estimate.high - estimate.low,
        "warned": bool(result.warnings),
        "classes held": np.mean(held),
        "accepted": max(result.accept["count"], default=0) / len(real),
        "accept held": np.mean(offers) if offers else np.nan,
        "count narrower": np.mean(narrowing) if narrowing else np.nan,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    options = parser.parse_args()
    runs = []
    for name in SETS:
        items, truth = read(options.folder / f"{name}.csv.gz")
        items, truth = items[:ITEMS].reset_index(drop=True), truth[:ITEMS]
        x = Encoder(None, "auto", keep_images=False).fit_transform(items, "auto")
        axis = Projection(x, 1)(x)[:, 0].argsort()
        for seed in range(options.draws):
            drawn = ways(items, truth, axis, np.random.default_rng(seed))
            runs += [{"labels": way} | verdict(table, real) for way, table, real in drawn]
    by_way = pd.DataFrame(runs).groupby("labels", sort=False)
    print((100 * by_way.mean()).round().assign(runs=by_way.size()).to_string())


if __name__ == "__main__":
    main()
