"""Interpolation consistency training (Verma 2019), which is mixup on unlabelled items."""

from torch import Tensor

from fewlabel.methods.consistency.base import Consistency
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import BelowOne, Weight
from fewlabel.training.batches import Step
from fewlabel.training.losses import one_hot, squared_error
from fewlabel.training.mixing import draw_shares, mix, shuffled


class Mixup(Consistency):
    """A blend of two items should give the same blend of their answers.

        mix(a, b) = l a + (1 - l) b,  l ~ Beta(alpha, alpha) once a batch;  q = sg teacher
        L = mean CE(mix(y, y'), p(mix(x, x'))) + w(t) * mean MSE(p(mix(u, u')), mix(q(u), q(u')))

    Parameters
    ----------
    alpha
        Near 0 a blend is mostly one item; at 1 every share is as likely.
    teacher
        False takes q from the network itself, not from its running average.
    mix_labeled
        False leaves the labelled items as they are.

    References
    ----------
    Verma et al. (2019). Interpolation Consistency Training for Semi-Supervised Learning. IJCAI.
    """

    alpha: Weight = 0.3
    teacher: bool = True
    mix_labeled: bool = True
    averaging: BelowOne = 0.98

    weight_per_class = (0.5, 4)

    def loss(self, step: Step) -> Loss:
        guess = step.teach if self.teacher else step.guess
        q = self.probabilities(guess(step.weak(step.u)))
        y = one_hot(step.y, step.data.classes)
        x, y = blend(step.augment(step.x), y, self.alpha * self.mix_labeled)
        u, q = blend(step.weak(step.u), q, self.alpha)
        x_logits, u_logits = step.forward(x, u)
        unlabeled = squared_error(self.probabilities(u_logits), q).mean()
        return Loss(self.cross_entropy(x_logits, y).mean(), self.w(step) * unlabeled)


def blend(items: Tensor, targets: Tensor, alpha: float) -> tuple[Tensor, Tensor]:
    """Items and targets must share the partners and the share."""
    partners, share = shuffled(items), draw_shares(alpha, 1, items.device)
    return mix(items, partners, share), mix(targets, partners, share)
