"""From no labels, in rounds of 20: `suggest` beside random choice and scikit-activeml.

    pip install scikit-activeml
    python benchmarks/labelling.py FILE... [--draws 3] [--labels 100] [--peers MaxHerding BADGE]

Each FILE is a table with a column `label`, or a folder of photos with a folder for each class.
Whoever chooses the labels, `auto` learns from them.
The figures are in docs/measurements/accuracy.md.
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import read
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import Badge, MaxHerding
from sklearn.linear_model import LogisticRegression

from fewlabel.active.adviser import Adviser, Belief
from fewlabel.active.plateau import History
from fewlabel.arrays import Ints

DRAWN_FROM, ITEMS, ROUND = 3000, 2000, 20
PEERS = {"MaxHerding": MaxHerding, "BADGE": Badge}


def error(belief: Belief, truth: Ints) -> float:
    """In percent, on the items that are still unlabelled."""
    return 100 * np.mean([truth[row] != guess for row, guess in belief.guesses.items()])


def error_from(adviser: Adviser, rows: Ints, truth: Ints) -> float:
    labels = np.full(len(truth), None)
    labels[rows] = truth[rows]
    return error(adviser.learn(labels), truth)


def suggested(adviser: Adviser, truth: Ints, budget: int) -> Iterator[dict[str, float]]:
    """The figures after each round. These are the steps of `fewlabel.suggest`, encoding once."""
    labels, picked = np.full(len(truth), None), np.full(len(truth), "", object)
    belief, history = adviser.learn(labels), History()
    for count in range(ROUND, budget + 1, ROUND):
        rows, how = adviser.batch(ROUND, belief, np.flatnonzero(pd.notna(labels)))
        labels[rows], picked[rows] = truth[rows], how
        belief = adviser.learn(labels, picked)
        change, estimate = history.add(count, belief), belief.estimate
        figures = {"labels": count, "plateau": bool(change and change.is_plateau)}
        if belief.guesses:
            figures["error"] = error(belief, truth)
        if estimate:
            figures["covered"] = float(estimate.low <= 1 - figures["error"] / 100 <= estimate.high)
            figures["width"] = estimate.high - estimate.low
        yield figures


def chosen_by_peer(
    strategy: MaxHerding | Badge, adviser: Adviser, truth: Ints, budget: int
) -> Ints:
    """The peer gets the same vectors, and is told the classes."""
    y = np.full(len(truth), np.nan)
    model = SklearnClassifier(LogisticRegression(max_iter=1000), classes=np.unique(truth))
    options = {"clf": model} if isinstance(strategy, Badge) else {}
    for _ in range(budget // ROUND):
        with warnings.catch_warnings(action="ignore"):
            rows = strategy.query(adviser.points, y, batch_size=ROUND, **options)
        y[rows] = truth[rows]
    return np.flatnonzero(~np.isnan(y))


def one_draw(
    items: pd.DataFrame, truth: Ints, seed: int, budget: int, peers: list[str]
) -> tuple[dict[str, float], pd.DataFrame]:
    order = np.random.default_rng(seed).permutation(len(truth))[:ITEMS]
    adviser, truth = Adviser(items.iloc[order], None, "auto", seed), truth[order]
    rounds = pd.DataFrame(suggested(adviser, truth, budget)).set_index("labels")
    rounds["gain left"] = rounds["error"] - rounds["error"][budget]
    choices = {"random": np.arange(budget)} | {
        name: chosen_by_peer(PEERS[name](random_state=seed), adviser, truth, budget)
        for name in peers
    }
    errors = {name: error_from(adviser, rows, truth) for name, rows in choices.items()}
    return errors | {"suggest": rounds["error"][budget]}, rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--labels", type=int, default=100, choices=range(2 * ROUND, 1000, ROUND))
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=["MaxHerding"])
    args = parser.parse_args()
    runs, rounds = {}, []
    for file in args.files:
        name = file.name.partition(".")[0]
        items, truth = (part[:DRAWN_FROM] for part in read(file))
        for seed in range(args.draws):
            errors, its_rounds = one_draw(items, truth, seed, args.labels, args.peers)
            runs[name, seed] = errors
            rounds.append(its_rounds)
            print(name, seed, pd.Series(errors).round(1).to_dict(), flush=True)
    runs, rounds = pd.DataFrame(runs).T, pd.concat(rounds)
    table = runs.groupby(level=0, sort=False).mean()
    table.loc["mean"] = mean = table.mean()
    print(table.round(1).to_string())
    print(f"{1 - mean['suggest'] / mean['random']:.1%} fewer errors than random choice")
    print(f"Worst draw against it: {(runs['suggest'] - runs['random']).max():+.1f} points")
    print(f"The interval held the true accuracy in {rounds['covered'].mean():.1%} of rounds")
    half = args.labels // (2 * ROUND) * ROUND
    print(f"Points of accuracy that the later labels added, by the verdict at {half}:")
    print(rounds.loc[[half]].groupby("plateau")["gain left"].agg(["count", "mean", "max"]).round(1))


if __name__ == "__main__":
    main()
