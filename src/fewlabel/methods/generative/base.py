"""What GANs and VAEs share: a second network that makes items, kept with the model.

Pixels from 0 to 1 are modelled as Bernoulli, and all else as Gaussian with a learned variance for
each column. That variance has a floor, so a constant column does no harm. Images and tables of
plain numbers are sampled in the form and units that they were given in, and other data as encoded
vectors.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, cast

import numpy as np
import torch
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from fewlabel.arrays import Array
from fewlabel.errors import InputError, unknown_name
from fewlabel.methods.network import NetworkMethod
from fewlabel.methods.parameters import Count
from fewlabel.runtime.devices import same_draws, seed_draws
from fewlabel.training.batches import TrainingSet
from fewlabel.training.losses import one_hot
from fewlabel.training.networks.generators import Body

CALIBRATION_ITEMS = 2000


class Generative(NetworkMethod):
    """A method whose `network` classifies, beside a generator that can draw new items.

    Parameters
    ----------
    latent
        The size of the code z that an item is made from.
    generator
        The generator's layers. "convolutional" is for images.
    generator_hidden
        The widths of a "dense" generator's hidden layers.

    Attributes
    ----------
    generator_
        The trained torch module that `sample` draws from.
    """

    latent: Count = 50
    generator: Body = "dense"
    generator_hidden: tuple[Count, ...] = (256,)

    saved_modules: ClassVar[tuple[str, ...]] = ("network", "generator")

    @abstractmethod
    def _new_generator(self, network: nn.Module) -> nn.Module:
        """A module with a `decoder`. Training gets it as `step.state`."""

    def state(self, data: TrainingSet, network: nn.Module) -> nn.Module:
        self.generator_ = cast(Any, self._new_generator(network).to(data.items.device))
        self.generator_.decoder.calibrate(self._modelled(network, data.sample(CALIBRATION_ITEMS)))
        return self.generator_

    def _modelled(self, network: nn.Module, items: Tensor) -> Tensor:
        """What the generator is to make."""
        return items

    def _new_modules(self) -> list[nn.Module]:
        network = self._new_network()
        return [network, self._new_generator(network)]

    def _draw(self, count: int, seed: Any, decode: Callable[[Tensor], Tensor]) -> Array:
        """`decode` turns codes z from N(0, I) into items."""
        check_is_fitted(self, "transduction_")
        if not (isinstance(count, int | np.integer) and count > 0):
            raise InputError(f"count must be a whole number of 1 or more, not {count!r}.")
        self.generator_.cpu().eval()
        self.network_.cpu()
        with torch.no_grad(), same_draws(cpu := torch.device("cpu")):
            seed_draws(cpu, check_random_state(seed).randint(2**31 - 1))
            return self.encoder_.decode(decode(torch.randn(count, self.latent)).numpy())


class ClassConditional(Generative):
    """A generative method whose decoder takes a class beside z."""

    def sample(self, count: int, label: Any = None, random_state: Any = None) -> Array:
        """New items of the class `label`, or of random classes."""
        check_is_fitted(self, "transduction_")
        classes = self.classes_.tolist()
        if label is not None and label not in classes:
            raise unknown_name("class", str(label), map(str, classes))

        def decode(z: Tensor) -> Tensor:
            codes = torch.randint(len(classes), (count,))
            if label is not None:
                codes.fill_(self.class_codes_[classes.index(label)])
            return self._decode(one_hot(codes, len(classes)), z)

        return self._draw(count, random_state, decode)

    def _decode(self, y: Tensor, z: Tensor) -> Tensor:
        return self.generator_.decoder(torch.cat([y, z], 1))
