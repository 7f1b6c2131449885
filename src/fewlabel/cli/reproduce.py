"""`fewlabel reproduce`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fewlabel.cli.terminal import print_table, say, with_spread
from fewlabel.errors import unknown_name
from fewlabel.io.named import load_named
from fewlabel.reproduce import lee2013
from fewlabel.reproduce.published import run_recipe
from fewlabel.reproduce.recipes import RECIPES, Recipe
from fewlabel.runtime.progress import showing_progress
from fewlabel.store.checkpoint import resumable
from fewlabel.store.folders import replacing, replacing_file, require_room

LEE = "lee2013"


class Experiment(NamedTuple):
    seeds: Sequence[int]
    changes: dict[str, Any]
    quick: bool
    device: str


def run_reproduce(paper: str, experiment: Experiment, out: Path) -> None:
    if paper != LEE and paper not in RECIPES:
        raise unknown_name("paper", paper, [LEE, *RECIPES])
    # A trial must never take the place of the recipe's own figures.
    name = paper + "-quick" * experiment.quick + "-changed" * bool(experiment.changes)
    if experiment.quick:
        experiment = experiment._replace(seeds=experiment.seeds[:1])
    require_room(out, [], [])
    with resumable(out):
        if paper == LEE:
            _reproduce_lee(experiment, out, name)
        else:
            _reproduce_recipe(RECIPES[paper], experiment, out, name)


def list_papers() -> None:
    lee = (LEE, "100 to 3,000", "a table", "Lee 2013, on MNIST")
    rows = [(name, f"{r.labels:,}", f"{r.published:.2f}", r.source) for name, r in RECIPES.items()]
    print_table(["PAPER", "Labels", "Published error (%)", "Source"], [lee, *rows])


def _reproduce_recipe(recipe: Recipe, experiment: Experiment, out: Path, name: str) -> None:
    seeds, changes, quick, device = experiment
    with showing_progress():
        data = load_named(recipe.data)
        runs = run_recipe(recipe, data, seeds, changes, quick, device, out / "runs")
    with replacing_file(out / f"{name}.csv") as scratch:
        _write(runs, scratch)
    if quick or changes:
        say("A quick trial: not the recipe." if quick else "With your changes: not the recipe.")
    error = with_spread(runs["error"].mean(), runs["error"].std(), decimals=2)
    say(f"{recipe.method} on {recipe.data} with {runs['labels'][0]:,} labels", "bold")
    say(f" Test error {error}%. Published: {recipe.published:.2f}% ({recipe.source}).")
    say(f"Written to {out}: {name}.csv")


def _write(runs: pd.DataFrame, file: Path) -> None:
    runs.round(4).to_csv(file, index=False)


def _reproduce_lee(experiment: Experiment, out: Path, name: str) -> None:
    seeds, changes, quick, device = experiment
    with showing_progress():
        reproduction = lee2013.Reproduction(
            load_named("mnist"), out / "runs", changes, quick, device
        )
        runs = reproduction.runs(seeds)
        figure = reproduction.figure(seeds[0])
    table, picture = f"{name}.csv", f"{name}-tsne.png"
    with replacing(out, [out / table, out / picture]) as staging:
        _write(runs, staging / table)
        figure.savefig(staging / picture)

    if quick:
        say("A quick trial on a small network and a tenth of the data: not the paper's recipe.")
    draws = ", ".join(map(str, seeds))
    say(f"MNIST test error in percent over label draws {draws}; the paper's in brackets.", "bold")
    cells = {
        cell: with_spread(errors.mean(), errors.std(), decimals=2)
        for cell, errors in runs.groupby(["method", "labels"])["error"]
    }
    print_table(
        ["Labels", *(f"{count:,}" for count in lee2013.LABEL_COUNTS)],
        (
            [method]
            + [
                f"{cells[method, count]} ({paper_error:.2f})"
                for count, paper_error in zip(lee2013.LABEL_COUNTS, errors, strict=True)
            ]
            for method, errors in lee2013.PAPER_ERRORS.items()
        ),
    )
    say()
    say(f"Mean entropy of the outputs on unlabelled items, {lee2013.FIGURE_LABELS} labels", "bold")
    entropies = runs[runs["labels"] == lee2013.FIGURE_LABELS].groupby("method")["entropy"].mean()
    for method, paper_entropy in lee2013.PAPER_ENTROPIES.items():
        say(f" {method:8}{entropies[method]:.4f} ({paper_entropy})")
    say()
    say(f"Written to {out}: {table}, {picture}")
