"""The learners that use the unlabelled items. Each proposes class probabilities for every item.

No one of them is safe: graphs fail where neighbours differ in class, and mixtures where classes
are not clouds. `weigh` decides how far to believe each.
"""

from collections.abc import Callable, Collection, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats, Ints, normalize_rows, sharpen, softmax
from fewlabel.auto.sizes import harden, likely_sizes, match_sizes
from fewlabel.encode.reduce import Projection, unit_rows
from fewlabel.gaussians import Gaussians, expectation_maximization
from fewlabel.graph.knn import Graph
from fewlabel.graph.metric import discriminant_axes
from fewlabel.graph.propagation import smooth
from fewlabel.graph.solve import spreading
from fewlabel.methods.margin.s3vm import S3VM
from fewlabel.methods.shares import label_shares

COMPONENTS = 128
NEIGHBORS = 12


Model = Callable[[Floats], Floats]
"""From principal components to class probabilities."""


class Proposals(NamedTuple):
    by_learner: dict[str, Floats]
    flow: Floats
    """How much of the labels' diffusion reaches each item."""
    axes: Floats
    """The learned distance, as a map from principal components."""
    learned_graph: Graph | None
    models: dict[str, Model]
    """The learners that need no graph to label other items."""


class Proposer:
    """Holds what no label affects, so that the folds share it."""

    def __init__(self, x: Floats, is_tabular: bool, device: str = "cpu") -> None:
        self.is_tabular, self.device = is_tabular, device
        self.projection = Projection(x, COMPONENTS)
        self.z = self.projection(x)
        # Among very few items, the usual number of neighbours would join each to all others.
        self.neighbors = min(NEIGHBORS, max(2, len(x) // 4))
        self.graph = Graph(self.z, self.neighbors, device)

    def __call__(
        self, codes: Ints, first_guess: Floats, wanted: Collection[str] | None = None
    ) -> Proposals:
        """`first_guess` holds the probabilities from the labels alone.

        Learners that are not `wanted` run only if others build on them. None wants all.
        """
        labels = Labels(codes)
        classes = len(labels.shares)
        proposals: dict[str, Floats] = {}
        models: dict[str, Model] = {}

        def wants(name: str) -> bool:
            return wanted is None or name in wanted

        proposals["smoothing"] = labels.smooth(self.graph, sharpen(first_guess, 2), 0.8)
        proposals["diffusion"], flow = labels.diffuse(self.graph, 0.98)
        # A class with few labels is under-predicted, which repeated smoothing would compound.
        evened = labels.smooth(self.graph, sharpen(first_guess / np.sqrt(labels.shares), 2), 0.85)
        proposals["clustering"] = labels.settle(self.graph, evened, 0.85, 3)

        consensus = np.mean([harden(p, codes) for p in proposals.values()], axis=0)
        sizes = likely_sizes(consensus, codes)
        guide = match_sizes(sharpen(consensus, 2), sizes)
        ridge = 0.1 if self.is_tabular else 0.5
        axes = discriminant_axes(self.z, guide, ridge, count=max(40, classes + 10))
        graph = None
        if wanted is None or any(map(uses_learned_distance, wanted)):
            graph = Graph(self.learned(self.z, axes), self.neighbors, self.device)
            smoothed = labels.smooth(graph, sharpen(first_guess, 2), 0.9)
            diffused, _ = labels.diffuse(graph, 0.97)
            proposals["smoothing, learned distance"] = smoothed
            proposals["diffusion, learned distance"] = diffused
            clustered = labels.settle(graph, (smoothed + diffused) / 2, 0.8, 2, sizes)
            proposals["clustering, learned distance"] = clustered

        def add_mixture(name: str, view: Model, guesses: Floats, rounds: int) -> None:
            gaussians, proposals[name] = labels.mixture(view(self.z), guesses, rounds)
            models[name] = lambda z: softmax(gaussians.log_joint(view(z)))

        # With more classes, each Gaussian costs more and has too few items.
        if classes <= 12 and wants("mixture"):
            add_mixture("mixture", lambda z: z[:, : classes + 1], proposals["smoothing"], 15)
        if classes <= 30 and wants(name := "mixture, learned distance"):
            add_mixture(name, lambda z: self.learned(z, axes)[:, :30], clustered, 2)
        # In an embedding, a plane can part classes that are not its main clusters.
        if classes <= 12 and not self.is_tabular and wants("wide margin"):
            machines = S3VM(kernel="linear", stages=3, scale=False).fit(self.z, codes)
            proposals["wide margin"] = machines.label_distributions_.astype(np.float32)
            models["wide margin"] = machines.predict_proba
        return Proposals(proposals, flow, axes, graph, models)

    def learned(self, z: Floats, axes: Floats) -> Floats:
        return in_learned_space(z, axes, self.is_tabular)

    def head_starts(self, proposals: Mapping[str, Floats]) -> dict[str, float]:
        """Evidence that needs no labels, as logs of prior weights.

        If diffusion's boundaries cross far fewer edges than smoothing's, it has found a real gap
        between the classes, which a handful of held-out labels might never show.
        """
        smoothing, diffusion = (
            self.graph.cut(proposals[name].argmax(1)) + 5e-4 for name in ("smoothing", "diffusion")
        )
        return {"diffusion": 2 * max(0.0, float(np.log(smoothing / diffusion)))}


class Labels:
    """The given labels, and the ways to carry them to the other items."""

    def __init__(self, codes: Ints) -> None:
        self.codes, self.shares = codes, label_shares(codes).astype(np.float32)

    def smooth(self, graph: Graph, guesses: Floats, alpha: float) -> Floats:
        return smooth(graph, self.codes, guesses, alpha)

    def diffuse(self, graph: Graph, alpha: float) -> tuple[Floats, Floats]:
        """The labels alone, spread far: each item's guess, and how much flow reached it."""
        seeds = graph.seeds(self.codes, len(self.shares))
        scores = spreading(graph, seeds, graph.far_alpha(seeds, alpha), 1e-3)
        scores = np.maximum(scores, 0) + 1e-9
        guesses = normalize_rows(scores * (self.shares / scores.sum(0)))
        flow = scores.sum(1) / np.sqrt(graph.degrees)
        return guesses[graph.node_of_row], flow[graph.node_of_row]

    def settle(
        self, graph: Graph, guesses: Floats, alpha: float, rounds: int, sizes: Floats | None = None
    ) -> Floats:
        """Sharpen and smooth in turn, which moves the boundaries to where the graph is thin."""
        for _ in range(rounds):
            guesses = sharpen(guesses, 2)
            guesses = guesses if sizes is None else match_sizes(guesses, sizes)
            guesses = self.smooth(graph, guesses, alpha)
        return guesses

    def mixture(self, x: Floats, guesses: Floats, rounds: int) -> tuple[Gaussians, Floats]:
        """A Gaussian for each class, refined by EM from `guesses`, and their own guesses."""
        x = np.asfortranarray(x)  # EM works along the columns.
        ridge = 0.02 * float(x.var(0).mean() or 1) * len(x) / len(self.shares) / x.shape[1]
        steps = expectation_maximization(
            x,
            self.codes,
            harden(guesses, self.codes),
            covariance="full",
            ridge=ridge,
            ridge_rows=x.shape[1],
        )
        return next(islice(steps, rounds - 1, None))[:2]


def in_learned_space(z: Floats, axes: Floats, is_tabular: bool) -> Floats:
    """`z` holds principal components. Between embeddings, only the angle has a meaning."""
    return z @ axes if is_tabular else unit_rows(z @ axes)


def uses_learned_distance(learner: str) -> bool:
    return learner.endswith("learned distance")
