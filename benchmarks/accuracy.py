"""How `auto` does on fully labelled data with most labels hidden, beside scikit-learn.

    python benchmarks/accuracy.py DATA_FOLDER tables|text|photos [--draws 10] [--encoder NAME]

DATA_FOLDER holds tables/NAME.csv.gz and text/NAME.csv.gz, each with a `label` column, and
photos/NAME/CLASS/*.jpg.
The figures are in docs/measurements/accuracy.md.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize, scale
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

import fewlabel
from fewlabel.arrays import Array, Floats, Ints
from fewlabel.encode.image.photos import SMALL_MODEL, PhotoModel
from fewlabel.encode.text.texts import MULTILINGUAL_MODEL, TextModel, is_english

MOST_ITEMS = 6000
NEW_SHARE = 0.2
USUAL_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def read(source: Path) -> tuple[pd.DataFrame, Ints]:
    if source.is_dir():
        files = sorted(source.glob("*/*"))
        table = pd.DataFrame([(str(f), f.parent.name) for f in files], columns=["photo", "label"])
    else:
        table = pd.read_csv(source, keep_default_na=False, na_values="")
    table = table.sample(frac=1, random_state=0).head(MOST_ITEMS)
    return table.drop(columns="label"), pd.factorize(table["label"], sort=True)[0]


def plain_features(kind: str, items: pd.DataFrame) -> Floats:
    """What a careful scikit-learn user would start from."""
    if kind == "tables":
        return scale(pd.get_dummies(items.fillna(items.median(numeric_only=True)), dtype=float))
    values = items.iloc[:, 0].str.strip().tolist()
    if kind == "photos":
        return normalize(PhotoModel(SMALL_MODEL)(values, "auto"))
    model = TextModel(USUAL_TEXT_MODEL if is_english(values) else MULTILINGUAL_MODEL)
    return normalize(model(values, "auto"))


def keep_few_labels(kind: str, truth: Ints, rng: np.random.Generator) -> Ints:
    shares = np.bincount(truth) / len(truth)
    if kind == "tables":  # As in a random sample.
        counts = (shares * max(50, 10 * len(shares))).round().clip(2)
    else:  # A few of each class, whatever its size.
        counts = np.full(len(shares), 4 if kind == "photos" else 3 if len(shares) > 20 else 10)
    turn = pd.Series(rng.random(len(truth))).groupby(truth).rank().to_numpy()
    return np.where(turn <= counts[truth], truth, -1)


def peers(kind: str, x: Floats, y: Ints) -> dict[str, Ints]:
    linear = LogisticRegression(alpha=1 if kind == "tables" else 0.01, max_iter=1000)
    alone = [linear, *([ExtraTreesClassifier(300, random_state=0)] if kind == "tables" else [])]
    votes = np.sum([one.fit(x[y >= 0], y[y >= 0]).predict_proba(x) for one in alone], axis=0)
    with warnings.catch_warnings(action="ignore"):
        return {
            "labels only": votes.argmax(1),
            "SelfTraining": SelfTrainingClassifier(linear).fit(x, y).predict(x),
            "LabelSpreading": LabelSpreading("knn", n_neighbors=10).fit(x, y).transduction_,
        }


def calibration_error(confidence: Floats, right: Array) -> float:
    gaps = pd.Series(confidence - right).groupby((confidence * 10).clip(max=9).astype(int)).sum()
    return gaps.abs().sum() / len(right)


def one_draw(
    kind: str, items: pd.DataFrame, x: Floats, truth: Ints, seed: int, encoder: str | None
) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    new = rng.random(len(truth)) < NEW_SHARE
    y = keep_few_labels(kind, truth[~new], rng)
    model = fewlabel.AutoClassifier(encoder=encoder, random_state=0).fit(items[~new], y)
    guesses = peers(kind, x[~new], y) | {"auto": model.transduction_}
    right = {name: (guess == truth[~new])[y < 0] for name, guess in guesses.items()}
    return {name: 100 * (1 - hits.mean()) for name, hits in right.items()} | {
        "new rows": 100 * (1 - model.score(items[new], truth[new])),
        "ece": calibration_error(
            model.answers(model.label_distributions_[y < 0])[1], right["auto"]
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("kind", choices=["tables", "text", "photos"])
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--encoder", help="the model for auto; the peers keep theirs")
    parser.add_argument("--only", nargs="+", help="names of data sets")
    options = parser.parse_args()

    means = {}
    for source in sorted((options.folder / options.kind).iterdir()):
        name = source.name.partition(".")[0]
        if (source.is_dir() or ".csv" in source.suffixes) and name in (options.only or [name]):
            items, truth = read(source)
            task = options.kind, items, plain_features(options.kind, items), truth
            draws = [one_draw(*task, seed, options.encoder) for seed in range(options.draws)]
            means[name] = pd.DataFrame(draws).mean()
    table = pd.DataFrame(means).T
    table.loc["mean"] = mean = table.mean()
    print(table.round(2).to_string())
    print(f"auto removes {1 - mean['auto'] / mean['labels only']:.1%} of the labels-only errors")


if __name__ == "__main__":
    main()
