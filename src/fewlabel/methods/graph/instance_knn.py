"""Instance discrimination, then a neighbour vote (Wu 2018)."""

from typing import Any

import numpy as np
import torch
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, TransformerTags
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn
from torch.nn import functional as F

from fewlabel.arrays import Array, Floats, normalize_rows
from fewlabel.encode.items import as_items
from fewlabel.errors import InputError
from fewlabel.graph.neighbors import nearest
from fewlabel.methods.base import Method
from fewlabel.methods.graph.spreading import Spreading
from fewlabel.methods.network import Loss, NetworkMethod
from fewlabel.methods.parameters import BelowOne, Count, Positive
from fewlabel.runtime.devices import find_device
from fewlabel.training.augment.names import AugmentationSetting
from fewlabel.training.batches import Queue, Step, TrainingSet
from fewlabel.training.exchange import record
from fewlabel.training.inference import logits_of
from fewlabel.training.loop import Plan
from fewlabel.training.networks.features import feature_width, logits_and_features


class InstanceKNN(TransformerMixin, NetworkMethod):
    """Learn with no labels to tell each item from all others; then the nearest labels vote.

        v = the unit-length embedding of augmented item i;  V = a bank with a row an item
        L = mean CE(i, softmax(V v / temperature));  V_i <- unit(decay V_i + (1 - decay) v)

    The embedding is a linear map of the network's last hidden layer. `transform` gives it.

    Parameters
    ----------
    dimensions
        The size of the embedding.
    temperature
        The paper's 0.07 spreads the items evenly. Higher lets like items stay together.
    decay
        The share of an item's row in the memory bank V that each visit keeps.
    negatives
        With more items than this, the softmax runs over a random sample of them.
    neighbors
        How many labelled items vote, each with the weight exp(cosine / temperature).

    References
    ----------
    Wu, Xiong, Yu and Lin (2018). Unsupervised Feature Learning via Non-Parametric Instance
    Discrimination. CVPR.

    >>> X, y = [[0], [1], [9], [10]], [0, -1, -1, 1]  # -1 marks an unlabelled item
    >>> model = InstanceKNN(random_state=0).fit(X, y)
    >>> model.transduction_, model.transform([[2]]).shape
    (array([0, 0, 1, 1]), (1, 128))
    """

    dimensions: Count = 128
    temperature: Positive = 0.4
    decay: BelowOne = 0.5
    negatives: Count = 4096
    neighbors: Count = 200
    augment: AugmentationSetting = "strong"

    def loss(self, step: Step) -> Loss:
        bank, rows = step.state.bank, step.state.queue(step)
        (v,) = step.logits(step.u)
        others = rows[torch.randperm(len(rows), device=rows.device)[: self.negatives]]
        own = (v * bank[step.u_rows]).sum(1, keepdim=True)
        rest = (v @ bank[others].T).float().masked_fill(step.u_rows[:, None] == others, -torch.inf)
        loss = -(torch.cat([own, rest], 1) / self.temperature).log_softmax(1)[:, 0].mean()
        record(bank, step.u_rows, F.normalize(bank[step.u_rows].lerp(v.detach(), 1 - self.decay)))
        return Loss(loss.new_zeros(()), loss)

    def state(self, data: TrainingSet, network: nn.Module) -> nn.Module:
        state = nn.ModuleDict({"queue": Queue(torch.arange(len(data.items)))})
        state.bank = nn.Buffer(F.normalize(torch.randn(len(data.items), self.dimensions)))
        return state

    def terms(self, step: Step) -> tuple[Tensor, Tensor | float]:
        if self.entropy_weight:
            raise InputError("instance-knn trains no classifier, so it has no entropy to weigh.")
        return super().terms(step)

    def transform(self, X: Any) -> Floats:
        """The embedding of each item: rows of length 1, to build a graph on or to choose from."""
        check_is_fitted(self, "transduction_")
        return self._embed(self._encode(as_items(X)))

    def twin(self) -> Method:
        """The nearest labelled item's class, with no learned embedding."""
        return Spreading(alpha=0, **self._shared_with(Method))

    def _train(self, network: nn.Module, data: TrainingSet, plan: Plan, x: Array) -> Floats:
        self._run(network, data, plan, self.state(data, network))
        labeled = data.labeled_rows.cpu().numpy()
        self.voters_ = self._embed(x[labeled])
        self.votes_ = data.codes.cpu().numpy()[labeled]
        return self._predict_proba(x)

    def _predict_proba(self, x: Array) -> Floats:
        rows, squared = nearest(self._embed(x), self.voters_, self.neighbors)
        # On the unit sphere, the cosine is 1 - d^2 / 2.
        weights = np.exp((squared[:, :1] - squared) / (2 * self.temperature))
        scores = np.zeros((len(x), len(self.classes_)))
        np.add.at(scores, (np.arange(len(x))[:, None], self.votes_[rows]), weights)
        return normalize_rows(scores)

    def _embed(self, x: Array) -> Floats:
        return logits_of(self.network_, x, find_device(self.device)).numpy()

    def _new_network(self, shape: tuple[int, ...] | None = None) -> nn.Module:
        return Embedding(super()._new_network(), self.input_shape_, self.dimensions)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=["float32"])
        return tags


class Embedding(nn.Module):
    def __init__(self, network: nn.Module, shape: tuple[int, ...], dimensions: int) -> None:
        super().__init__()
        self.network, self.head = network, nn.Linear(feature_width(network, shape), dimensions)

    def forward(self, batch: Tensor) -> Tensor:
        return F.normalize(self.head(logits_and_features(self.network, batch)[1]).float())
