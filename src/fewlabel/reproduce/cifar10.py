"""CIFAR-10 from 4,000 labels: the methods and their twin side by side, in the same time each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure
from sklearn.base import clone
from torch import nn

from fewlabel.arrays import Array
from fewlabel.errors import InputError
from fewlabel.evaluate.draws import draw_labels
from fewlabel.io.named import NamedSet
from fewlabel.methods.catalog import method_class
from fewlabel.methods.network import NetworkMethod
from fewlabel.methods.parameters import check_parameters
from fewlabel.registry import create
from fewlabel.reproduce.runs import SavedRuns
from fewlabel.runtime.progress import stage
from fewlabel.training.batches import as_float, as_tensor
from fewlabel.training.colour_images import FIRST_BATCH, FIRST_OPTIMIZER
from fewlabel.training.observer import observed

LABELS, USUAL_SECONDS = 4000, 900.0
TWIN = "supervised"
PUBLISHED = {
    TWIN: (20.26, "Oliver 2018"),
    "pseudo-label": (17.78, "Oliver 2018"),
    "mean-teacher": (15.87, "Oliver 2018"),
    "vat": (13.86, "Oliver 2018"),
    "mixmatch": (6.24, "Berthelot 2019"),
    "uda": (5.27, "Xie 2019"),
    "fixmatch": (4.29, "USB's results"),
}
"""Test errors in percent with a WRN-28-2, each after hours or days on a GPU."""
METHODS = (*PUBLISHED, "graph-distill")
TWIN_SETTINGS = {
    "batch_size": FIRST_BATCH,
    "learning_rate": FIRST_OPTIMIZER.learning_rate,
    "weight_decay": FIRST_OPTIMIZER.weight_decay,
}
"""The best that are known for the labels alone: those that the methods start with."""
POINTS, PLOTTED_ITEMS = 10, 2000
QUICK = {"max_steps": 6, "batch_size": 8}
QUICK_ITEMS, QUICK_TEST_ITEMS = 200, 50


@dataclass
class Comparison:
    """Each run, and each point of its curve, is saved in `folder` and is not made again."""

    data: NamedSet
    folder: Path
    seconds: float
    changes: dict[str, Any] = field(default_factory=dict)
    quick: bool = False
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.quick:
            self.data = self.data.first(QUICK_ITEMS, QUICK_TEST_ITEMS)
        self.saved = SavedRuns(self.folder, self.data)

    def runs(self, seeds: Sequence[int], names: Sequence[str]) -> tuple[pd.DataFrame, Figure]:
        """The test error of each run, and a plot of how it fell."""
        models = {(seed, name): self._model(name, seed) for seed, name in product(seeds, names)}
        rows: list[tuple[Any, ...]] = []
        curves = []
        with stage("Comparing the methods") as report:
            for (seed, name), model in models.items():
                report(len(rows) / len(models))
                run = self._run(name, model, seed)
                paper = PUBLISHED.get(name, [np.nan])[0]
                rows.append((name, seed, self.seconds, float(run["error"]), paper))
                curves.append(pd.DataFrame(run["curve"], columns=["point", "seconds", "error"]))
                curves[-1]["method"] = name
        table = pd.DataFrame(rows, columns=["method", "seed", "time_budget", "error", "paper"])
        return table, _error_against_time(pd.concat(curves))

    def _model(self, name: str, seed: int) -> Any:
        if not issubclass(method_class(name), NetworkMethod):
            raise InputError(f"{name} trains no network. Name some of {', '.join(METHODS)}.")
        own = {"time_budget": self.seconds} | (TWIN_SETTINGS if name == TWIN else {})
        settings: dict[str, Any] = (
            own | (QUICK if self.quick else {}) | self.changes | {"random_state": seed}
        )
        check_parameters(model := create(name, **settings))
        return model

    def _run(self, name: str, model: Any, seed: int) -> dict[str, Array]:
        data, title = self.data, f"{name}-{seed}"
        key = clone(model)
        curve: dict[int, Array] = {}

        def look(network: nn.Module, seconds: float) -> None:
            point = int(POINTS * seconds / self.seconds)
            for due in (p for p in range(1, point + 1) if p not in curve):
                # After a stop, the earlier points are found among the saved ones.
                curve[due] = self.saved.get(
                    f"{title}-point-{due}",
                    key,
                    lambda: {"at": [seconds, self._early_error(model, network)]},
                )["at"]

        def run() -> dict[str, Any]:
            codes = draw_labels(data.y_train, min(LABELS, len(data.y_train) // 2), seed)
            with observed(look):
                model.set_params(device=self.device).fit(data.x_train, codes)
            error = 100 * (1 - model.score(data.x_test, data.y_test))
            points = curve | {POINTS: np.array([self.seconds, error])}
            return {"error": error, "curve": [[point, *at] for point, at in points.items()]}

        return self.saved.get(title, key, run)

    @torch.no_grad()
    def _early_error(self, model: Any, network: nn.Module) -> float:
        """On some test images. It is only drawn: nothing in training depends on it."""
        images = model.encoder_.transform(self.data.x_test[:PLOTTED_ITEMS], self.device)
        device = next(network.parameters()).device
        logits = [network(as_float(batch.to(device))) for batch in as_tensor(images).split(250)]
        guesses = model.classes_[torch.cat(logits).cpu().numpy()[:, model.class_codes_].argmax(1)]
        return 100 * float(np.mean(guesses != self.data.y_test[:PLOTTED_ITEMS]))


def _error_against_time(curves: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(8, 4.4), dpi=130, layout="constrained")
    axes = figure.subplots()
    for name, points in curves.groupby("method", sort=False):
        mean = points.groupby("point")[["seconds", "error"]].mean()
        style: dict[str, Any] = {"color": "black", "ls": "--"} if name == TWIN else {}
        label = "labels-only twin" if name == TWIN else name
        axes.plot(mean["seconds"] / 60, mean["error"], marker=".", label=label, **style)
    axes.set(title=f"CIFAR-10 from {LABELS:,} labels", xlabel="Minutes", ylabel="Test error (%)")
    axes.set_xlim(0)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return figure
