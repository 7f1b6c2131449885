"""Draw the pictures in docs/methods/choosing.md: each assumption where it holds, and where not.

    python benchmarks/choosing.py [--out docs/images] [--only NAME ...]

The data is made up to show the point. The labels, colours and errors come from real fits.
"""

import argparse
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.datasets import make_moons
from tasks import error

import fewlabel
from fewlabel.arrays import Floats, Ints
from fewlabel.evaluate.draws import draw_labels

SIZE = 600
TRUTH = np.arange(SIZE) % 2
SIDE = 2 * TRUTH[:, None] - 1
VIEW_WIDTH = 20
COLORS = np.array(["#1f77b4", "#ff7f0e"])
Random = np.random.Generator


def clouds(rng: Random) -> Floats:
    return (rng.normal(size=(SIZE, 2)) * [2, 0.35] + SIDE * [0, 1]) @ [[0.8, 0.6], [-0.6, 0.8]]


def mostly_side(rng: Random) -> Floats:
    """Left or right: as the class is for seven items in ten."""
    return SIDE[:, 0] * rng.choice([1, -1], SIZE, p=[0.7, 0.3])


def clouds_across_the_classes(rng: Random) -> Floats:
    x = rng.normal(size=(SIZE, 2)) * [0.3, 1]
    return np.column_stack([x[:, 0] + mostly_side(rng), np.abs(x[:, 1]) * SIDE[:, 0]])


def bars(rng: Random) -> Floats:
    return rng.random((SIZE, 2)) * [6, 0.5] + SIDE * [1.5, 0.5]


def gap_across_the_classes(rng: Random) -> Floats:
    x = rng.random((SIZE, 2))
    return np.column_stack([0.5 * x[:, 0] + mostly_side(rng), 0.6 * x[:, 1] * SIDE[:, 0]])


def moons(rng: Random) -> Floats:
    x, _ = make_moons(SIZE, noise=0.06, shuffle=False, random_state=int(rng.integers(1000)))
    return x.reshape(2, -1, 2).swapaxes(0, 1).reshape(SIZE, 2)


def touching_stripes(rng: Random) -> Floats:
    return rng.random((SIZE, 2)) * [1, 4] + TRUTH[:, None] * [1, 0]


def independent_views(rng: Random) -> Floats:
    return rng.normal(size=(SIZE, 2 * VIEW_WIDTH)) + 0.35 * SIDE


def views_that_share_their_noise(rng: Random) -> Floats:
    shared = rng.choice([-1, 1], (SIZE, 1)) * np.resize([1, -1], 2 * VIEW_WIDTH)
    return independent_views(rng) + shared


def polar(radii: Floats, angles: Floats) -> Floats:
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])


def rings(rng: Random) -> Floats:
    return polar(1 + TRUTH + 0.1 * rng.normal(size=SIZE), 2 * np.pi * rng.random(SIZE))


def wedges(rng: Random) -> Floats:
    return polar(1 + rng.random(SIZE), 0.6 + 0.45 * TRUTH + 0.35 * rng.random(SIZE))


def turn(batch: torch.Tensor) -> torch.Tensor:
    """The augmentation: a random turn about the origin."""
    points = torch.view_as_complex(batch.contiguous())
    return torch.view_as_real(points * torch.exp(0.5j * torch.randn(len(batch))))


class Picture(NamedTuple):
    method: str
    parameters: dict[str, Any]
    labels: int
    holds: Callable[[Random], Floats]
    fails: Callable[[Random], Floats]


PICTURES = {
    "clusters": Picture("mixture", {}, 6, clouds, clouds_across_the_classes),
    "margin": Picture("s3vm", {"kernel": "linear"}, 4, bars, gap_across_the_classes),
    "graph": Picture("mincut", {}, 4, moons, touching_stripes),
    "views": Picture(
        "co-training",
        {"views": f":{VIEW_WIDTH}"},
        6,
        independent_views,
        views_that_share_their_noise,
    ),
    "consistency": Picture(
        "pi-model", {"augment": turn, "hidden": (64, 64), "max_steps": 600}, 4, rings, wedges
    ),
}


def scatter(axes: Axes, x: Floats, y: Ints, guesses: Ints, title: str) -> None:
    if x.shape[1] > 2:  # Two views: each axis is the main direction of one.
        views = np.hsplit(x - x.mean(0), 2)
        x = np.column_stack([np.linalg.svd(view, full_matrices=False)[0][:, 0] for view in views])
    wrong, known = guesses != TRUTH, y >= 0
    axes.scatter(*x[~wrong].T, c=COLORS[guesses[~wrong]], s=5, alpha=0.6, linewidths=0)
    axes.scatter(*x[wrong].T, c=COLORS[guesses[wrong]], s=14, marker="x", linewidths=0.8)
    axes.scatter(*x[known].T, c=COLORS[y[known]], s=50, edgecolors="black")
    axes.set_title(f"{title}: {error(guesses, TRUTH, y):.0f}% wrong", fontsize=9)
    axes.set(xticks=[], yticks=[])


def draw(picture: Picture) -> Figure:
    figure = Figure(figsize=(9, 2.6), dpi=100, layout="constrained")
    cases = {"The assumption holds": picture.holds, "It fails": picture.fails}
    model = fewlabel.create(picture.method, scale=False, random_state=0, **picture.parameters)
    for half, (title, make) in zip(
        figure.subfigures(1, 2, wspace=0.06), cases.items(), strict=True
    ):
        half.suptitle(title, fontsize=10, fontweight="bold")
        x, y = make(np.random.default_rng(0)), draw_labels(TRUTH, picture.labels, seed=0)
        fits = {"labels only": model.twin(), picture.method: model}
        for axes, (name, one) in zip(half.subplots(1, 2), fits.items(), strict=True):
            scatter(axes, x, y, one.fit(x, y).transduction_, name)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent.parent / "docs/images")
    parser.add_argument("--only", nargs="+", choices=PICTURES, default=list(PICTURES))
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        for name in options.only:
            draw(PICTURES[name]).savefig(options.out / f"assumption-{name}.png")


if __name__ == "__main__":
    main()
