"""What the consistency and FixMatch families share: the weight of the unlabelled term."""

from dataclasses import replace
from typing import ClassVar

from torch import Tensor, nn

from fewlabel.encode.items import is_image_stack
from fewlabel.methods.parameters import Count, Share, Weight
from fewlabel.methods.tunable import TunableMethod
from fewlabel.training.augment.names import AugmentationSetting
from fewlabel.training.batches import Step, TrainingSet, statistics_kept
from fewlabel.training.loop import Plan
from fewlabel.training.schedules import RAMPS, Ramp


class Consistency(TunableMethod):
    """A method whose loss is the labelled cross-entropy + w(t) * an unlabelled term.

    Parameters
    ----------
    weight
        The peak of w, the weight of the unlabelled term. None is 1, or for a squared error a
        multiple of the number of classes, since that error is a mean over them.
    ramp
        The curve along which w rises.
    ramp_end
        The share of the run at which w peaks.
    """

    weight: Weight | None = None
    ramp: Ramp = "gaussian"
    ramp_end: Share = 0.4
    usual_steps: tuple[Count, Count] = (500, 3000)

    weight_per_class: ClassVar[tuple[float, float] | None] = None
    """The usual weight of a squared error, for (vectors, images), divided by the classes."""

    def w(self, step: Step) -> float:
        peak = 1.0 if self.weight is None else self.weight
        if self.weight is None and self.weight_per_class:
            peak = step.data.classes * self.weight_per_class[is_image_stack(step.data.items)]
        rising = step.progress < self.ramp_end
        return peak * RAMPS[self.ramp](step.progress / self.ramp_end) if rising else peak


class WeakToStrong(Consistency):
    """A method that teaches a strongly changed item the answer for a weakly changed one.

    Parameters
    ----------
    strong_augment
        As `augment`, which gives the weak view. "strong" is RandAugment and Cutout on top of
        "affine" for images, and "swap+scaled-noise" for vectors.
    """

    strong_augment: AugmentationSetting = "strong"
    ramp_end: Share = 0.0

    def views(self, step: Step) -> tuple[Tensor, Tensor, Tensor]:
        """The logits of the labelled batch, the weak view (with no gradient) and the strong one."""
        weak = step.guess(step.weak(step.u))
        # New items look like the weak view, so only that sets batch norm's running statistics.
        with statistics_kept(step.network):
            labeled, strong = step.forward(step.augment(step.x), step.strong(step.u))
        return labeled, weak, strong

    def _plan(self, data: TrainingSet, network: nn.Module) -> Plan:
        strong = self._augmentation(self.strong_augment, data.sample(2))
        return replace(super()._plan(data, network), strong=strong)
