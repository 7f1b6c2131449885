"""`auto` on skewed tables, beside three stock scikit-learn models on the same random labels.

    python benchmarks/everyday.py DATA_FOLDER [--labels 100 1000] [--draws 5]

DATA_FOLDER holds everyday/NAME.csv.gz.
The figures are in docs/measurements/accuracy.md.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import calibration_error, plain_features, read
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import fewlabel
from fewlabel.arrays import Floats, Ints

SETS = ("bank_marketing", "car_evaluation", "hotel_cancellations", "machine_failure", "telco_churn")
ITEMS = 3000


def stock_models(x: Floats, y: Ints) -> Ints:
    known = y >= 0
    models = [
        LogisticRegression(max_iter=1000),
        RandomForestClassifier(random_state=0),
        # With its usual 20 rows a leaf, it could hardly split 100 labels.
        HistGradientBoostingClassifier(max_iter=60, min_samples_leaf=min(20, known.sum() // 20)),
    ]
    votes = np.sum([one.fit(x[known], y[known]).predict_proba(x) for one in models], axis=0)
    return np.unique(y[known])[votes.argmax(1)]


def one_draw(items: pd.DataFrame, truth: Ints, labels: int, seed: int) -> dict[str, float]:
    rng, y = np.random.default_rng(seed), np.full(len(truth), -1)
    while len(set(y)) < 3:  # Two classes and the unlabelled.
        y = np.where(rng.permutation(len(truth)) < labels, truth, -1)
    model = fewlabel.AutoClassifier(random_state=0).fit(items, y)
    hidden, probabilities = truth[y < 0], model.label_distributions_[y < 0]
    guesses = {
        "stock": stock_models(plain_features("tables", items), y)[y < 0],
        "likeliest": model.classes_[probabilities.argmax(1)],
        "auto": model.transduction_[y < 0],
    }
    confidence = model.answers(probabilities)[1]
    return (
        {f"{name} error": 100 * np.mean(guess != hidden) for name, guess in guesses.items()}
        | {f"{n} F1": 100 * f1_score(hidden, g, average="macro") for n, g in guesses.items()}
        | {"ece": calibration_error(confidence, guesses["auto"] == hidden)}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labels", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--draws", type=int, default=5)
    options = parser.parse_args()
    for labels in options.labels:
        means = {}
        for name in SETS:
            items, truth = read(options.folder / "everyday" / f"{name}.csv.gz")
            draws = (
                one_draw(items[:ITEMS], truth[:ITEMS], labels, n) for n in range(options.draws)
            )
            means[name] = pd.DataFrame(draws).mean()
        table = pd.DataFrame(means).T
        table.loc["mean"] = table.mean()
        print(f"{labels:,} labels", table.round(2).to_string(), sep="\n")


if __name__ == "__main__":
    main()
