"""Run a paper's experiment, and write its figures."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fewlabel.errors import unknown_name
from fewlabel.io.named import load_named
from fewlabel.reproduce import lee2013
from fewlabel.reproduce.published import run_recipe
from fewlabel.reproduce.recipes import RECIPES
from fewlabel.store.checkpoint import resumable
from fewlabel.store.folders import replacing, require_room

LEE = "lee2013"


class Experiment(NamedTuple):
    seeds: Sequence[int]
    changes: dict[str, Any]
    quick: bool
    device: str


def reproduce(paper: str, experiment: Experiment, out: Path) -> tuple[pd.DataFrame, list[str]]:
    """A row for each run, and the names of the files that were written to `out`."""
    if paper != LEE and paper not in RECIPES:
        raise unknown_name("paper", paper, [LEE, *RECIPES])
    seeds, changes, quick, device = experiment
    seeds = seeds[:1] if quick else seeds
    # A trial must never take the place of the recipe's own figures.
    name = paper + "-quick" * quick + "-changed" * bool(changes)
    table, picture = f"{name}.csv", f"{name}-tsne.png"
    names = [table, picture] if paper == LEE else [table]
    require_room(out, names, earlier := [out / name for name in names])
    with resumable(out):
        if paper == LEE:
            lee = lee2013.Reproduction(load_named("mnist"), out / "runs", changes, quick, device)
            runs, figure = lee.runs(seeds), lee.figure(seeds[0])
        else:
            data, figure = load_named(RECIPES[paper].data), None
            runs = run_recipe(RECIPES[paper], data, seeds, changes, quick, device, out / "runs")
        with replacing(out, earlier) as staging:
            runs.round(4).to_csv(staging / table, index=False)
            if figure:
                figure.savefig(staging / picture)
    return runs, names
