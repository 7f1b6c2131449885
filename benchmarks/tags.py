"""Several tags on one item: accuracy and honesty, the worth of suggestions, and speed.

    python benchmarks/tags.py accuracy|suggest FILE... [--draws 10] [--labels 150]
    python benchmarks/tags.py speed [--items 2000 20000]

Each FILE is a table whose `label` holds tags like `a;b`, or `none`.
The figures are in docs/measurements/accuracy.md.
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.semi_supervised import SelfTrainingClassifier
from tasks import print_markdown
from threadpoolctl import threadpool_limits

import fewlabel
from fewlabel.arrays import Floats, Mask
from fewlabel.diagnostics.assessment import Assessment
from fewlabel.tags import read_tags

MOST_ITEMS = 3000
FIRST_LABELS, BATCH = 50, 50
TAGS, WIDTH, LABELS_A_TAG = 50, 100, 10
"""Of the made-up items that are timed."""

Row = dict[str, object]


def read(file: Path) -> tuple[pd.DataFrame, np.ndarray]:
    table = pd.read_csv(file, dtype={"label": str}).sample(frac=1, random_state=0).head(MOST_ITEMS)
    return table.drop(columns="label").reset_index(drop=True), table["label"].to_numpy(object)


def fit(items: pd.DataFrame, cells: np.ndarray, known: Mask) -> fewlabel.TagClassifier:
    return fewlabel.TagClassifier(random_state=0).fit(items, np.where(known, cells, None))


def f1(truth: Mask, tagged: Mask) -> float:
    """The mean of the micro- and the macro-F1, in percent."""
    means = [f1_score(truth, tagged, average=kind, zero_division=0) for kind in ("micro", "macro")]
    return 100 * float(np.mean(means))


def calibration_error(probabilities: Floats, truth: Mask) -> float:
    gaps = np.bincount((10 * probabilities).astype(int), probabilities - truth)
    return float(np.abs(gaps).sum() / len(truth))


def per_tag_held(found: Assessment, truth: Mask, tagged: Mask) -> float:
    hits, counts = (truth & tagged).sum(0), truth.sum(0)
    true = zip(hits / tagged.sum(0).clip(1), hits / counts.clip(1), counts, strict=True)
    held = [
        interval.low <= value <= interval.high
        for figures, values in zip(found.per_class, true, strict=True)
        for interval, value in zip(figures, values, strict=True)
        if interval
    ]
    return 100 * float(np.mean(held))


def one_draw(items: pd.DataFrame, cells: np.ndarray, known: Mask) -> dict[str, float]:
    model, every = fit(items, cells, known), read_tags(cells)
    has, probabilities = every.among(model.classes_), model.label_distributions_[~known]
    truth, tagged, estimate = has[~known], model.decide(probabilities), model.estimate_
    x, alpha = model.encoder_.transform(items, "auto"), 1 / 3 if "text" in items else 10
    peer = LogisticRegression(alpha=alpha, class_weight="balanced", max_iter=1000)
    plain = np.column_stack([peer.fit(x[known], tag[known]).predict(x[~known]) for tag in has.T])
    # Tags that no label has are missed too.
    micro = 2 * (truth & tagged).sum() / (every.has[~known].sum() + tagged.sum())
    return {
        "Regression": f1(truth, plain),
        "fewlabel": f1(truth, tagged),
        "Micro-F1": 100 * micro,
        "Promised": 100 * estimate.accuracy,
        "Width": 100 * (estimate.high - estimate.low),
        "Held": 100.0 * (estimate.low <= micro <= estimate.high),
        "Held, by tag": per_tag_held(model.assessment_, truth, tagged),
        "ECE": 100 * calibration_error(probabilities.ravel(), truth.ravel()),
        "ECE, given tags": 100 * calibration_error(probabilities[tagged], truth[tagged]),
    }


def accuracy(options: argparse.Namespace) -> Iterator[Row]:
    for file in options.files:
        items, cells = read(file)
        orders = (np.random.default_rng(s).permutation(len(cells)) for s in range(options.draws))
        runs = pd.DataFrame(one_draw(items, cells, order < options.labels) for order in orders)
        yield {"Set": file.name.split(".")[0], **runs.mean()}


def suggest(options: argparse.Namespace) -> Iterator[Row]:
    """Both start from the same random labels, and are scored on the items that neither labelled."""

    def both(items: pd.DataFrame, cells: np.ndarray, seed: int) -> dict[str, float]:
        order = np.random.default_rng(seed).permutation(len(cells))
        asked, random = order < FIRST_LABELS, order < options.labels
        while count := min(BATCH, options.labels - asked.sum()):
            y = np.where(asked, cells, None)
            asked[fewlabel.suggest(items, y, int(count), random_state=seed).rows] = True
        every, rest, scores = read_tags(cells), ~(asked | random), {}
        for name, known in {"Random": random, "Suggested": asked}.items():
            tagged = read_tags(fit(items, cells, known).transduction_[rest]).among(every.names)
            scores[name] = f1(every.has[rest], tagged)
        return scores

    for file in options.files:
        runs = pd.DataFrame(both(*read(file), seed) for seed in range(options.draws))
        wins = f"{(runs['Suggested'] > runs['Random']).sum()} of {len(runs)}"
        yield {"Set": file.name.split(".")[0], **runs.mean(), "Wins": wins}


def timed(work: Callable[..., object], *arguments: object) -> tuple[object, float]:
    start = perf_counter()
    return work(*arguments), perf_counter() - start


def self_training(x: Floats, y: np.ndarray) -> Mask:
    """`OneVsRestClassifier` would take the mark of an unlabelled item for a class."""
    peer = SelfTrainingClassifier(LogisticRegression(max_iter=1000))
    with threadpool_limits(1):  # On problems this small, more threads only slow it down.
        return np.column_stack([peer.fit(x, tag).predict(x) for tag in y.T])


def speed(options: argparse.Namespace) -> Iterator[Row]:
    """Each item has a class, and as tags that and about one more."""
    for count in options.items:
        rng = np.random.default_rng(0)
        classes = np.arange(count) % TAGS
        has = (classes[:, None] == np.arange(TAGS)) | (rng.random((count, TAGS)) < 1 / TAGS)
        x = has @ rng.normal(size=(TAGS, WIDTH)) + 1.5 * rng.normal(size=(count, WIDTH))
        known = np.arange(count) < LABELS_A_TAG * TAGS
        y = np.where(known[:, None], has, -1)
        _, for_classes = timed(fewlabel.AutoClassifier().fit, x, np.where(known, classes, -1))
        model, for_tags = timed(fewlabel.TagClassifier().fit, x, y)
        plain, for_peer = timed(self_training, x, y)
        yield {
            "Items": f"{count:,}",
            "Classes (s)": for_classes,
            "Tags (s)": for_tags,
            "Self-training (s)": for_peer,
            "F1": f1(has[~known], model.transduction_[~known]),
            "F1, self-training": f1(has[~known], plain[~known]),
        }


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, suggest, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--labels", type=int, default=150)
    parser.add_argument("--items", type=int, nargs="+", default=[2000, 20_000])
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        print_markdown(parts[options.part](options))


if __name__ == "__main__":
    main()
