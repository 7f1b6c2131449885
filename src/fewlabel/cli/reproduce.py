"""`fewlabel reproduce`."""

from pathlib import Path

import pandas as pd

from fewlabel.cli.terminal import print_table, say, with_spread
from fewlabel.reproduce.lee2013 import FIGURE_LABELS, LABEL_COUNTS, PAPER_ENTROPIES
from fewlabel.reproduce.papers import LEE, Experiment, reproduce
from fewlabel.reproduce.recipes import RECIPES
from fewlabel.runtime.progress import showing_progress


def run_reproduce(paper: str, experiment: Experiment, out: Path) -> None:
    with showing_progress():
        runs, written = reproduce(paper, experiment, out)
    if experiment.quick or experiment.changes:
        say(f"{'A quick trial' if experiment.quick else 'With your changes'}: not the recipe.")
    if recipe := RECIPES.get(paper):
        say(f"{recipe.method} on {recipe.data} with {runs['labels'][0]:,} labels", "bold")
        say(f" Test error {_error(runs)}%. Published: {recipe.published:.2f}% ({recipe.source}).")
    else:
        _print_lee(runs)
    say(f"Written to {out}: {', '.join(written)}")


def list_papers() -> None:
    lee = (LEE, "100 to 3,000", "a table", "Lee 2013, on MNIST")
    rows = [(name, f"{r.labels:,}", f"{r.published:.2f}", r.source) for name, r in RECIPES.items()]
    print_table(["PAPER", "Labels", "Published error (%)", "Source"], [lee, *rows])


def _print_lee(runs: pd.DataFrame) -> None:
    draws = ", ".join(map(str, runs["seed"].unique()))
    say(f"MNIST test error in percent over label draws {draws}; the paper's in brackets.", "bold")
    rows = [
        [
            method,
            *(f"{_error(cell)} ({cell['paper'].max():.2f})" for _, cell in row.groupby("labels")),
        ]
        for method, row in runs.groupby("method", sort=False)
    ]
    print_table(["Labels", *(f"{count:,}" for count in LABEL_COUNTS)], rows)
    say()
    say(f"Mean entropy of the outputs on unlabelled items, {FIGURE_LABELS} labels", "bold")
    entropies = runs[runs["labels"] == FIGURE_LABELS].groupby("method")["entropy"].mean()
    for method, paper_entropy in PAPER_ENTROPIES.items():
        say(f" {method:8}{entropies[method]:.4f} ({paper_entropy})")
    say()


def _error(runs: pd.DataFrame) -> str:
    return with_spread(runs["error"].mean(), runs["error"].std(), decimals=2)
