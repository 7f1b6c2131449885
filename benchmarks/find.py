"""`--find`: its flags beside Elkan and Noto's, whether its promises hold, and how a hunt ends.

    python benchmarks/find.py flags|hunt FILE... [--draws 5] [--labels 30] [--share 0.1]

Each FILE is a table with a column `label`. The wanted class is the one whose share is nearest to
`--share`, and `--labels` of its items are labelled.
The figures are in docs/measurements/accuracy.md.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy import read
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_score, recall_score
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import normalize

from fewlabel.active.adviser import Adviser, OnVectors
from fewlabel.active.hunter import Hunter
from fewlabel.arrays import Array, Mask
from fewlabel.find.classifier import Finder

ITEMS, RECALL, WANTED = 3000, 0.9, "wanted"
ROUND, MOST_ROUNDS = 100, 8


class EncodedFinder(OnVectors, Finder):
    """Spares each draw the encoding."""


def elkan_noto(encoded: Adviser, known: Mask) -> Mask:
    """Labelled against unlabelled items, rescaled by the labelled ones' held-out mean."""
    x, model = encoded.vectors, RandomForestClassifier(min_samples_leaf=5, random_state=0)
    if not encoded.encoder.is_tabular:
        x, model = normalize(x), LogisticRegression(alpha=0.1, max_iter=1000)
    scores = cross_val_predict(model, x, known, method="predict_proba")[:, 1]
    return scores > scores[known].mean() / 2


def flags(encoded: Hunter, members: Mask, labels: Array) -> dict[str, float]:
    known = pd.notna(labels)
    truth = members[~known]

    def fit(recall: float | None) -> tuple[Finder, Mask]:
        model = EncodedFinder(find=WANTED, recall=recall, unlabeled=None, random_state=0)
        model.encoder_ = encoded.encoder
        return model, model.fit(encoded.vectors, labels).transduction_[~known] == WANTED

    (model, flagged), (_, eager) = fit(None), fit(RECALL)
    promised = model.outlook_.figures
    true = precision_score(truth, flagged), recall_score(truth, flagged), truth.sum()
    held = {
        f"{name} held": one.low <= value <= one.high
        for (name, one), value in zip(promised._asdict().items(), true, strict=True)
        if one
    }
    return {
        "Elkan-Noto F1": f1_score(truth, elkan_noto(encoded, known)[~known]),
        "F1": f1_score(truth, flagged),
        **held,
        "count's width": (promised.count.high - promised.count.low) / truth.sum(),
        "recall met": recall_score(truth, eager) >= RECALL,
        "flagged for it": eager.mean(),
    }


def hunt(hunter: Hunter, members: Mask, labels: Array) -> dict[str, float]:
    """The steps of `suggest --find`, until it says that most have been found."""
    picked, held = np.full(len(labels), "", object), []
    for turn in range(MOST_ROUNDS + 1):
        belief, known = hunter.learn(labels, picked), pd.notna(labels)
        left = belief.outlook.missing
        held.append(left.low <= members[~known].sum() <= left.high)
        if (has_ended := belief.outlook.most_found) or turn == MOST_ROUNDS:
            break
        rows, how = hunter.batch(ROUND, belief, np.flatnonzero(known))
        labels[rows], picked[rows] = np.where(members[rows], WANTED, "other"), how
    return {
        "class": members.mean(),
        "read": known.mean(),
        "found": known[members].mean(),
        "ended": has_ended,
        "found if ended": known[members].mean() if has_ended else np.nan,
        "count held": np.mean(held),
    }


def main() -> None:
    jobs = {"flags": flags, "hunt": hunt}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--labels", type=int, default=30)
    parser.add_argument("--share", type=float, default=0.1)
    args = parser.parse_args()
    means = {}
    for file in args.files:
        items, truth = (part[:ITEMS] for part in read(file))
        members = truth == np.abs(np.bincount(truth) / len(truth) - args.share).argmin()
        hunter, runs = Hunter(WANTED, items, None, "auto", 0), []
        for seed in range(args.first_seed, args.first_seed + args.draws):
            labels, order = np.full(len(truth), None), np.random.default_rng(seed).permutation
            labels[order(np.flatnonzero(members))[: args.labels]] = WANTED
            with warnings.catch_warnings(action="ignore"):
                runs.append(jobs[args.job](hunter, members, labels))
        means[file.name.partition(".")[0]] = 100 * pd.DataFrame(runs).astype(float).mean()
    table = pd.DataFrame(means).T
    table.loc["mean"] = table.mean()
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
