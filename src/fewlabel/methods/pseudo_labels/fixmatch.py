"""FixMatch (Sohn 2020)."""

from typing import Any, ClassVar

from torch import Tensor

from fewlabel.methods.consistency.base import WeakToStrong
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import Share
from fewlabel.training.batches import Step

FINE_TUNING = {"threshold": 0.5, "augment": "weak", "ramp": "linear", "ramp_end": 0.5}
"""A head of prototypes seldom gets as sure as 0.95, and its first guesses are poor."""


class FixMatch(WeakToStrong):
    """Where a weak view's guess is confident, it is the label of a strong view.

        q = sg p(weak u)
        L = mean CE(y, p(x)) + w * mean [max q >= threshold] CE(argmax q, p(strong u))

    The second mean is over all the items, the unconfident too.

    Parameters
    ----------
    threshold
        The confidence that a guess needs to become a pseudo-label.

    References
    ----------
    Sohn et al. (2020). FixMatch: Simplifying Semi-Supervised Learning with Consistency and
    Confidence. NeurIPS.
    """

    threshold: Share = 0.95

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "fine-tune": WeakToStrong.presets["fine-tune"] | FINE_TUNING
    }

    def loss(self, step: Step) -> Loss:
        x_logits, weak, strong = self.views(step)
        confidence, guess = self.probabilities(weak).max(1)
        unlabeled = self.mask(confidence, guess, step) * self.cross_entropy(strong, guess)
        return Loss(self.labeled_loss(x_logits, step), self.w(step) * unlabeled.mean(), strong)

    def mask(self, confidence: Tensor, guess: Tensor, step: Step) -> Tensor:
        return confidence >= self.threshold
