"""Lee (2013) on MNIST: Table 2 (errors), Table 1 (entropy) and Figure 1 (t-SNE of the outputs)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import entropy
from sklearn.manifold import TSNE

from fewlabel.arrays import Array
from fewlabel.evaluate.draws import draw_labels
from fewlabel.evaluate.plots import class_maps
from fewlabel.io.named import NamedSet
from fewlabel.labels import UNLABELED
from fewlabel.registry import create
from fewlabel.reproduce.runs import SavedRuns
from fewlabel.runtime.progress import stage

LABEL_COUNTS = (100, 600, 1000, 3000)
PAPER_ERRORS = {
    "dropNN": (21.89, 8.57, 6.59, 3.72),
    "+PL": (16.15, 5.03, 4.30, 2.80),
    "+PL+DAE": (10.49, 4.01, 3.46, 2.69),
}
FIGURE_LABELS = 600
PAPER_ENTROPIES = {"dropNN": 0.0349, "+PL": 0.0067}

INPUT_AND_HIDDEN_DROPOUT = (0.35, 0.5)
SHORT = {"batch_size": 128, "unlabeled_ratio": 2, "ramp_start": 0.25, "ramp_end": 0.5}
LONGER = {"batch_size": 64, "unlabeled_ratio": 4, "ramp_start": 0.1, "ramp_end": 0.4}
DEPARTURES = {
    100: SHORT | {"max_steps": 800},
    600: LONGER | {"max_steps": 4000},
    1000: LONGER | {"max_steps": 5000},
    3000: LONGER | {"max_steps": 8000, "learning_rate": 0.8},
}
"""For runs far shorter than Lee's. The labels must be learned by T1, or their errors stay, and
more labels take longer to learn."""
PRETRAIN_STEPS = 500
QUICK = {"hidden": (256,), "max_steps": 200}
QUICK_ITEMS, QUICK_TEST_ITEMS = 6000, 500


@dataclass
class Reproduction:
    """Each run is saved in `folder` as it ends, and is not made again."""

    mnist: NamedSet
    folder: Path
    changes: dict[str, Any] = field(default_factory=dict)
    """Parameters of `pseudo-label` that override the recipe's."""
    quick: bool = False
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.quick:
            self.mnist = self.mnist.first(QUICK_ITEMS, QUICK_TEST_ITEMS)
        self.saved = SavedRuns(self.folder, self.mnist)

    def runs(self, seeds: Sequence[int]) -> pd.DataFrame:
        """The test error and the mean entropy on the unlabelled items, for each run."""
        plan = list(product(seeds, LABEL_COUNTS, PAPER_ERRORS))
        rows: list[tuple[Any, ...]] = []
        with stage("Reproducing Lee (2013)") as report:
            for seed, labels, name in plan:
                report(len(rows) / len(plan))
                run = self._run(name, labels, seed)
                error = 100 * np.mean(run["test_outputs"].argmax(1) != self.mnist.y_test)
                paper = PAPER_ERRORS[name][LABEL_COUNTS.index(labels)]
                rows.append((name, labels, seed, error, paper, *run["entropy_and_seconds"]))
        columns = ["method", "labels", "seed", "error", "paper", "entropy", "seconds"]
        return pd.DataFrame(rows, columns=columns)

    def figure(self, seed: int) -> Figure:
        """t-SNE of the network's outputs on the test set, without and with pseudo-labels."""
        maps = {}
        for name, title in (("dropNN", "Without unlabelled data"), ("+PL", "With pseudo-labels")):
            outputs = self._run(name, FIGURE_LABELS, seed)["test_outputs"][:2500]
            with stage("Drawing the t-SNE map"):
                points = TSNE(random_state=seed, max_iter=500).fit_transform(outputs)
            maps[f"{title} ({name}, {FIGURE_LABELS} labels)"] = points
        return class_maps(maps, self.mnist.y_test[:2500])

    def _run(self, name: str, labels: int, seed: int) -> dict[str, Array]:
        preset = "lee2013-dae" if name == "+PL+DAE" else "lee2013"
        changes: dict[str, Any] = DEPARTURES[labels] | {"dropout": INPUT_AND_HIDDEN_DROPOUT}
        if name == "+PL+DAE":
            changes["pretrain_steps"] = PRETRAIN_STEPS
        changes |= (QUICK if self.quick else {}) | self.changes
        model: Any = create("pseudo-label", preset, **changes | {"random_state": seed})
        if self.quick and model.pretrain_steps:
            model.pretrain_steps = model.max_steps
        model = model.twin() if name == "dropNN" else model

        def run() -> dict[str, Any]:
            codes, start = draw_labels(self.mnist.y_train, labels, seed), perf_counter()
            model.set_params(device=self.device).fit(self.mnist.x_train, codes)
            overlap = entropy(model.label_distributions_[codes == UNLABELED], axis=1).mean()
            return {
                "test_outputs": model.predict_proba(self.mnist.x_test),
                "entropy_and_seconds": [overlap, perf_counter() - start],
            }

        return self.saved.get(f"{name}-{labels}-{seed}", model, run)
