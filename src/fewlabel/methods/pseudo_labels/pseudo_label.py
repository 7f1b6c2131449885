"""Pseudo-Label (Lee 2013)."""

from functools import partial
from typing import Any, ClassVar, Self

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.encode.items import is_image_stack
from fewlabel.errors import InputError
from fewlabel.methods.network import Loss
from fewlabel.methods.parameters import Count, Share, Weight, check_parameters
from fewlabel.methods.tunable import TunableMethod
from fewlabel.runtime.processes import from_first
from fewlabel.store.checkpoint import has_checkpoints
from fewlabel.training.augment.names import AugmentationSetting
from fewlabel.training.batches import Step
from fewlabel.training.schedules import linear_ramp

FORMER_DEFAULTS = {"clean_guesses": False, "augment": "auto", "usual_steps": (1000, 3000)}
"""Those of 0.3.0, whose checkpoints are named after them."""
FINE_TUNING = {"clean_guesses": False, "augment": "auto"}
"""A second pass through an encoder is too dear."""
LEE_2013 = {
    "network": "dense",
    "hidden": (5000,),
    "dropout": (0.2, 0.5),
    "outputs": "sigmoid",
    "augment": "none",
    "optimizer": "lee",
    "learning_rate": 0.4,  # Lee's 1.5 can collapse a run of a few thousand updates.
    "max_steps": 3000,
    "averaging": 0.0,
    "batch_size": 32,
    "unlabeled_ratio": 8,
    "alpha": 3.0,
    "clean_guesses": True,
    "ramp_start": 0.1,
    "ramp_end": 0.6,
}


class PseudoLabel(TunableMethod):
    """Train on unlabelled items as if the network's own best guess were their label.

        y' = argmax f(u), redone at every update
        L = mean CE(y, f(x)) + alpha(t) * mean CE(y', f(u))

    Parameters
    ----------
    alpha
        The final value of the weight alpha(t): Lee's alpha_f.
    ramp_start
        The share of the run until which alpha(t) is 0: Lee's T1.
    ramp_end
        The share of the run at which alpha(t), rising in a straight line, reaches `alpha`: Lee's
        T2.
    threshold
        A guess less probable than this adds no loss. Lee has none; Oliver (2018) uses 0.95.
    clean_guesses
        Guess in a pass of its own, with no dropout or augmentation. A step takes up to half as
        long again. None does so for images, which gain, and not for vectors, which may lose.

    References
    ----------
    Lee (2013). Pseudo-Label: The Simple and Efficient Semi-Supervised Learning Method for Deep
    Neural Networks. ICML Workshop on Challenges in Representation Learning.
    """

    alpha: Weight = 1.0
    ramp_start: Share = 0.1
    ramp_end: Share = 0.6
    threshold: Share = 0.0
    clean_guesses: bool | None = None
    augment: AugmentationSetting = "distort"
    usual_steps: tuple[Count, Count] = (1000, 2000)

    presets: ClassVar[dict[str, dict[str, Any]]] = {
        "fine-tune": TunableMethod.presets["fine-tune"] | FINE_TUNING,
        "lee2013": LEE_2013,
        "lee2013-dae": LEE_2013 | {"pretrain_steps": 1000, "ramp_start": 0.2, "ramp_end": 0.8},
    }

    def loss(self, step: Step) -> Loss:
        alpha = self.alpha * linear_ramp(step.progress, self.ramp_start, self.ramp_end)
        if alpha == 0:  # Until T1 the unlabelled items need no pass.
            return Loss(self.labeled_loss(step.logits(step.x)[0], step))

        x_logits, u_logits = step.logits(step.x, step.u)
        is_clean = is_image_stack(step.u) if self.clean_guesses is None else self.clean_guesses
        guesses = step.predict(step.u) if is_clean else u_logits.detach()
        confidence, pseudo_labels = self.probabilities(guesses).max(1)
        confident = confidence >= self.threshold
        unlabeled = (confident * self.cross_entropy(u_logits, pseudo_labels)).mean()
        return Loss(self.labeled_loss(x_logits, step), alpha * unlabeled, u_logits)

    def fit(self, X: Any, y: Any) -> Self:
        check_parameters(self)
        if self.ramp_start > self.ramp_end:
            raise InputError("ramp_start must not come after ramp_end.")
        return super().fit(X, y)

    def _fit_seeded(self, x: Array, codes: Ints, seed: int) -> Floats:
        """A run that was stopped under the former defaults ends under them."""
        unset = {n: v for n in FORMER_DEFAULTS if (v := getattr(self, n)) == getattr(type(self), n)}
        try:
            self.set_params(**{name: FORMER_DEFAULTS[name] for name in unset})
            if not from_first(partial(has_checkpoints, partial(self._run_name, x, codes, seed))):
                self.set_params(**unset)
            return super()._fit_seeded(x, codes, seed)
        finally:
            self.set_params(**unset)
