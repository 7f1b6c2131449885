"""Temporal ensembling (Laine & Aila 2017)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fewlabel.methods.consistency.base import Consistency
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import BelowOne
from fewlabel.training.batches import Queue, Step, TrainingSet
from fewlabel.training.exchange import record
from fewlabel.training.losses import squared_error


class TemporalEnsembling(Consistency):
    """Each item's target is the running average of its own earlier outputs z.

        Z <- decay * Z + (1 - decay) * z,  target = Z / (1 - decay^visits)
        L = mean CE(y, p(x)) + w(t) * mean MSE(p(a), target(a)),  a = x and u

    An item has no target, and adds no loss, until its second visit; in the very first step a
    second pass stands in. Items join in only as fast as they can be revisited.

    Parameters
    ----------
    decay
        The decay of the running average Z: the paper's alpha.
    normalize
        Store Z rescaled to sum to 1, in place of the correction for the visits.

    References
    ----------
    Laine and Aila (2017). Temporal Ensembling for Semi-Supervised Learning. ICLR.

    >>> X, y = [[0], [1], [9], [10]], [0, -1, -1, 1]  # -1 marks an unlabelled item
    >>> model = TemporalEnsembling(random_state=0)
    >>> model.fit(X, y).transduction_
    array([0, 0, 1, 1])
    """

    decay: BelowOne = 0.6
    normalize: bool = False

    weight_per_class = (1, 4)

    def loss(self, step: Step) -> Loss:
        step.state.queue(step)
        x_logits, u_logits = step.logits(step.x, step.u)
        z = self.probabilities(torch.cat([x_logits, u_logits]))
        target = step.state(torch.cat([step.x_rows, step.u_rows]), z.detach())
        if step.number == 0:
            target = self.probabilities(step.guess(step.weak(torch.cat([step.x, step.u]))))
        disagreement = (target.any(1) * squared_error(z, target)).mean()
        return Loss(self.labeled_loss(x_logits, step), self.w(step) * disagreement, u_logits)

    def state(self, data: TrainingSet, network: nn.Module) -> nn.Module:
        return Ensemble(data, self.decay, self.normalize)


class Ensemble(nn.Module):
    def __init__(self, data: TrainingSet, decay: float, normalize: bool) -> None:
        super().__init__()
        self.decay, self.normalize = decay, normalize
        self.sums = nn.Buffer(torch.zeros(len(data.items), data.classes))
        self.queue = Queue(data.unlabeled_rows)

    def forward(self, rows: Tensor, z: Tensor) -> Tensor:
        """The rows' targets from their earlier visits; then this visit is added."""
        earlier = self.sums[rows]
        updated = earlier.lerp(z, 1 - self.decay)
        record(self.sums, rows, F.normalize(updated, p=1) if self.normalize else updated)
        return F.normalize(earlier, p=1)  # A row of Z sums to 1 - decay^visits.
