"""The parameters that all network methods share, and what "auto" stands for in each."""

from typing import Any, Literal

from torch import Tensor, nn

from fewlabel.methods.base import Method
from fewlabel.methods.parameters import BelowOne, Count, CountOrZero, Positive, Weight
from fewlabel.training.augment.names import (
    Augmentation,
    AugmentationSetting,
    find_augmentation,
    for_colour,
)
from fewlabel.training.optimizers import OptimizerName
from fewlabel.training.schedules import Schedule


class NetworkParameters(Method):
    """How a network is built and trained.

    Parameters
    ----------
    network
        "dense", "strided-cnn", "whitened-cnn", "cnn", "cnn-13", "wrn-28-2", "wrn-28-10", or a
        module from a batch to logits, which is copied. "auto" is "whitened-cnn" for colour images,
        "strided-cnn" for other images, else "dense".
    hidden
        The widths of the dense network's hidden layers.
    activation
        The dense network's activation function.
    dropout
        The dropout rate on the (inputs, hidden units) of "dense", "strided-cnn" and "cnn-13".
    noise
        The standard deviation of Gaussian noise, in the same places as `dropout`.
    outputs
        "softmax", or Lee's independent "sigmoid" outputs.
    augment
        A name such as "flip+shift", "mask:0.3" or "none", a fixed policy, or a function from a
        batch to a batch. "auto" is "scaled-noise" for vectors and "affine" for images. For colour
        images it is "strong", with flips if the data allows, and targets come from a "weak" view.
    max_steps
        Training ends after this many updates, and every schedule scales to that.
    time_budget
        Training ends after this many seconds, and every schedule scales to that.
    usual_steps
        Updates for (vectors, images) without `max_steps` or `time_budget`. Small data gets fewer.
    batch_size
        Labelled items a step. Processes share the step.
    unlabeled_ratio
        Unlabelled items a step, for each labelled one.
    optimizer
        "auto" is "muon" for "whitened-cnn", else "adamw".
        "lee" is SGD with the schedules of Lee (2013) for the learning rate and the momentum.
    learning_rate
        None takes the optimiser's own default.
    weight_decay
        None takes the optimiser's own default.
    momentum
        The momentum of "sgd", or beta 1 of "adamw" and "muon".
    schedule
        How the learning rate of all but "lee" changes. "cosine" begins with a warm-up.
    averaging
        The decay of the running average of weights that predicts; 0 turns it off.
    entropy_weight
        Adds the mean entropy of the unlabelled items' outputs to any method's loss.
    pretrain_steps
        Updates of denoising auto-encoder training for each hidden layer of a dense network.
    pretrain_masking
        The share of (inputs, hidden units) that pre-training zeroes.
    precision
        "auto" trains large networks in 16 bits where the hardware gains and the network takes it.
    """

    network: str | nn.Module = "auto"
    hidden: tuple[Count, ...] = (256, 256)
    activation: Literal["relu", "sigmoid"] = "relu"
    dropout: tuple[BelowOne, BelowOne] = (0.0, 0.25)
    noise: tuple[Weight, Weight] = (0.0, 0.0)
    outputs: Literal["softmax", "sigmoid"] = "softmax"
    augment: AugmentationSetting = "auto"
    max_steps: Count | None = None
    time_budget: Positive | None = None
    usual_steps: tuple[Count, Count] = (1000, 3000)
    batch_size: Count = 32
    unlabeled_ratio: Positive = 4
    optimizer: Literal["auto", "adamw", "muon", "sgd", "lee"] = "auto"
    learning_rate: Positive | None = None
    weight_decay: Weight | None = None
    momentum: BelowOne = 0.9
    schedule: Schedule = "cosine"
    averaging: BelowOne = 0.999
    entropy_weight: Weight = 0.0
    pretrain_steps: CountOrZero = 0
    pretrain_masking: tuple[BelowOne, BelowOne] = (0.5, 0.5)
    precision: Literal["auto", "float32"] = "auto"

    # As in the models that were saved without these.
    is_colour_ = flips_ = mirrors_ = False

    def _has_colour_defaults(self) -> bool:
        return self.is_colour_ and self.network == "auto"

    def _network_name(self) -> Any:
        return "whitened-cnn" if self._has_colour_defaults() else self.network

    def _optimizer_name(self) -> OptimizerName:
        usual: OptimizerName = "muon" if self._network_name() == "whitened-cnn" else "adamw"
        return usual if self.optimizer == "auto" else self.optimizer

    def _augmentation(self, setting: AugmentationSetting, sample: Tensor) -> Augmentation:
        return find_augmentation(
            for_colour(setting, self.flips_) if self.is_colour_ else setting, sample
        )

    def _milder_augmentation(self, sample: Tensor) -> Augmentation | None:
        is_harsh = self.is_colour_ and self.augment == "auto"
        return self._augmentation("weak", sample) if is_harsh else None
