"""MixMatch (Berthelot 2019)."""

import torch

from fewlabel.methods.consistency.base import Consistency
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import Count, Positive, Weight
from fewlabel.training.batches import Step
from fewlabel.training.losses import one_hot, squared_error
from fewlabel.training.mixing import draw_shares, mix, shuffled
from fewlabel.training.schedules import Ramp


class MixMatch(Consistency):
    """Guess sharp labels from several views, then blend every item with a random other.

        q = sg normalise(mean over views of p(u)) ^ (1 / temperature)
        l = max(b, 1 - b),  b ~ Beta(alpha, alpha) for each item
        L = mean CE(mixed y, p(mixed x)) + w(t) * mean MSE(mixed q, p(mixed u))

    Parameters
    ----------
    views
        How many augmented copies of each unlabelled item are made.
    temperature
        Below 1, it sharpens the guess q.
    alpha
        Near 0 a blend is mostly one item; higher gives more even blends.

    References
    ----------
    Berthelot et al. (2019). MixMatch: A Holistic Approach to Semi-Supervised Learning. NeurIPS.

    >>> X, y = [[0], [1], [9], [10]], [0, -1, -1, 1]  # -1 marks an unlabelled item
    >>> model = MixMatch(views=3, random_state=0)
    >>> model.fit(X, y).transduction_
    array([0, 0, 1, 1])
    """

    views: Count = 2
    unlabeled_ratio: Positive = 2  # Half the usual, as each item has two views.
    temperature: Positive = 0.5
    alpha: Weight = 0.75
    ramp: Ramp = "linear"

    weight_per_class = (0.4, 2)

    def loss(self, step: Step) -> Loss:
        u = step.weak(torch.cat([step.u] * self.views))
        guess = self.probabilities(step.guess(u)).unflatten(0, (self.views, -1)).mean(0)
        q = (guess.log() / self.temperature).softmax(1)

        items = torch.cat([step.augment(step.x), u])
        targets = torch.cat([one_hot(step.y, step.data.classes), *[q] * self.views])
        partners, b = shuffled(items), draw_shares(self.alpha, len(items), items.device)
        shares = torch.maximum(b, 1 - b)  # So that an item stays nearest to its own target.
        sizes = [len(step.x), len(u)]
        x_logits, u_logits = step.forward(*mix(items, partners, shares).split(sizes))
        y, q = mix(targets, partners, shares).split(sizes)

        unlabeled = squared_error(self.probabilities(u_logits), q).mean()
        return Loss(self.cross_entropy(x_logits, y).mean(), self.w(step) * unlabeled)
