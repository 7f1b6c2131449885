"""Mean Teacher (Tarvainen & Valpola 2017)."""

from dataclasses import replace

import torch
from torch import nn

from fewlabel.methods.consistency.base import Consistency
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import BelowOne
from fewlabel.training.batches import Step, TrainingSet
from fewlabel.training.loop import Plan
from fewlabel.training.losses import squared_error


class MeanTeacher(Consistency):
    """The student should agree with a teacher whose weights are the running average of its own.

        L = mean CE(y, p(x)) + w(t) * mean MSE(p(a), teacher(a)),  a = x and u

    Each draws its own augmentation, dropout and noise. The teacher, whose decay is `averaging`,
    makes the predictions.

    Parameters
    ----------
    separate_teacher
        Start the teacher from random weights of its own. The decay is then not capped, so
        it must suit the run's length.

    References
    ----------
    Tarvainen and Valpola (2017). Mean Teachers Are Better Role Models. NeurIPS.
    """

    averaging: BelowOne = 0.98
    separate_teacher: bool = False

    weight_per_class = (0.5, 6)

    def loss(self, step: Step) -> Loss:
        x_logits, u_logits = step.logits(step.x, step.u)
        student = self.probabilities(torch.cat([x_logits, u_logits]))
        teacher = self.probabilities(step.teach(step.weak(torch.cat([step.x, step.u]))))
        disagreement = squared_error(student, teacher).mean()
        return Loss(self.labeled_loss(x_logits, step), self.w(step) * disagreement, u_logits)

    def _plan(self, data: TrainingSet, network: nn.Module) -> Plan:
        return replace(super()._plan(data, network), separate_teacher=self.separate_teacher)
