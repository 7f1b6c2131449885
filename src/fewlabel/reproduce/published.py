"""Run a published recipe on its data set."""

from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg

from fewlabel.arrays import Array
from fewlabel.evaluate.draws import draw_labels
from fewlabel.io.named import NamedSet
from fewlabel.methods.parameters import check_parameters
from fewlabel.registry import create
from fewlabel.reproduce.recipes import Recipe
from fewlabel.reproduce.runs import SavedRuns

QUICK = {"max_steps": 3, "batch_size": 4, "unlabeled_ratio": 2}
QUICK_ITEMS, QUICK_TEST_ITEMS = 200, 50
WHITENING_FLOOR = 1e-4
"""Added to each variance, so that whitening does not blow up directions that hold only noise."""


def run_recipe(
    recipe: Recipe,
    data: NamedSet,
    seeds: Sequence[int],
    changes: dict[str, Any],
    quick: bool,
    device: str,
    folder: Path,
) -> pd.DataFrame:
    """The test error for each draw of labels. `changes` override the recipe's parameters."""
    parameters: dict[str, Any] = {"scale": False, **recipe.parameters, **(QUICK if quick else {})}
    parameters |= changes
    check_parameters(create(recipe.method, **parameters))
    data = data.first(QUICK_ITEMS, QUICK_TEST_ITEMS) if quick else data
    saved, labels = SavedRuns(folder, data), min(recipe.labels, len(data.y_train) * 3 // 4)
    train, test = prepare(data.x_train, data.x_test, recipe.pixels)

    def outcome(seed: int) -> dict[str, Array]:
        model = create(recipe.method, **parameters, random_state=seed)

        def run() -> dict[str, Any]:
            start = perf_counter()
            model.set_params(device=device).fit(train, draw_labels(data.y_train, labels, seed))
            return {
                "error": 100 * (1 - model.score(test, data.y_test)),
                "seconds": perf_counter() - start,
            }

        return saved.get(f"{recipe.method}-{labels}-{seed}", model, run)

    runs = pd.DataFrame([outcome(seed) for seed in seeds]).astype(float)
    return pd.DataFrame({"labels": labels, "seed": seeds, "paper": recipe.published}).join(runs)


def prepare(train: Array, test: Array, pixels: str) -> tuple[Array, Array]:
    """Images as they are, standardised, or ZCA-whitened, by the training set's statistics."""
    if pixels == "plain":
        return train, test
    rows, test_rows = (
        images.reshape(len(images), -1) / np.float32(255) for images in (train, test)
    )
    mean = rows.mean(0)
    rows -= mean
    test_rows -= mean
    if pixels == "standardized":
        spread = rows.std()
        return (rows / spread).reshape(train.shape), (test_rows / spread).reshape(test.shape)
    variances, axes = linalg.eigh(rows.T @ rows / len(rows), driver="evd")
    whiten = axes / np.sqrt(np.maximum(variances, 0) + WHITENING_FLOOR) @ axes.T
    return (rows @ whiten).reshape(train.shape), (test_rows @ whiten).reshape(test.shape)
