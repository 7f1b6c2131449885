"""Strong augmentation: for each image, a few operations drawn from a list."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from fewlabel.errors import InputError, unknown_name
from fewlabel.runtime.devices import sent_to
from fewlabel.training.augment import colour, geometry


class Operation(NamedTuple):
    """A change to images, whose value goes from `mild` to `harsh` with the strength.

    One that is `two_sided` goes as far the other way for a negative strength.
    """

    change: Callable[[Tensor, Tensor], Tensor]
    mild: float = 0
    harsh: float = 0
    two_sided: bool = False

    def __call__(self, images: Tensor, strength: Tensor) -> Tensor:
        strength = strength if self.two_sided else strength.abs()
        return self.change(images, self.mild + strength * (self.harsh - self.mild))


OPERATIONS = {
    "identity": Operation(colour.identity),
    "autocontrast": Operation(colour.autocontrast),
    "equalize": Operation(colour.equalize),
    "invert": Operation(colour.invert),
    "solarize": Operation(colour.solarize, 1, 0),
    "posterize": Operation(colour.posterize, 8, 4),
    "color": Operation(colour.color, 1, 0.1, two_sided=True),
    "contrast": Operation(colour.contrast, 1, 0.1, two_sided=True),
    "brightness": Operation(colour.brightness, 1, 0.1, two_sided=True),
    "sharpness": Operation(colour.sharpness, 1, 0.1, two_sided=True),
    "rotate": Operation(geometry.rotate, 0, 30, two_sided=True),
    "shear-x": Operation(geometry.shear_x, 0, 0.3, two_sided=True),
    "shear-y": Operation(geometry.shear_y, 0, 0.3, two_sided=True),
    "translate-x": Operation(geometry.translate_x, 0, 0.3, two_sided=True),
    "translate-y": Operation(geometry.translate_y, 0, 0.3, two_sided=True),
}

# FixMatch's list has no inversion, and only ever takes colour, contrast, light or edges away.
FADING = ("color", "contrast", "brightness", "sharpness")
RANDAUGMENT = [
    Operation(operation.change, 0.95, 0.05) if name in FADING else operation
    for name, operation in OPERATIONS.items()
    if name != "invert"
]

MIXMATCH = [
    Operation(lambda images, _: images.flip(3)),
    Operation(colour.blur, 0.1, 1),
    Operation(colour.contrast, 1, 0.5, two_sided=True),
    Operation(colour.grain, 0, 0.05),
    Operation(colour.gain, 0, 0.2),
    Operation(lambda images, _: geometry.affine(images)),
]

Policy = Sequence[Sequence[tuple[str, float, float]]]
"""Sub-policies, each two steps of (operation, probability, magnitude from 0 to 9)."""

# In the form of AutoAugment's (Cubuk 2019), but not the outcome of any search.
POLICY: Policy = (
    (("rotate", 0.7, 4), ("translate-x", 0.4, 7)),
    (("shear-y", 0.6, 7), ("translate-y", 0.6, 6)),
    (("shear-x", 0.7, 6), ("equalize", 0.5, 0)),
    (("autocontrast", 0.6, 0), ("equalize", 0.7, 0)),
    (("color", 0.6, 6), ("brightness", 0.6, 5)),
    (("sharpness", 0.7, 8), ("brightness", 0.5, 6)),
    (("contrast", 0.6, 6), ("sharpness", 0.6, 4)),
    (("posterize", 0.5, 7), ("rotate", 0.6, 7)),
    (("solarize", 0.4, 4), ("autocontrast", 0.8, 0)),
    (("translate-y", 0.8, 7), ("color", 0.6, 8)),
    (("invert", 0.1, 0), ("contrast", 0.4, 5)),
    (("equalize", 0.6, 0), ("translate-x", 0.7, 6)),
)


def randaugment(images: Tensor, strength: float = 1.0, operations: int = 2) -> Tensor:
    """Random operations, each with a random share of `strength` (Sohn 2020)."""
    for _ in range(operations):
        images = _draw_and_apply(images, RANDAUGMENT, strength)
    return images


def mixmatch(images: Tensor, strength: float = 1.0) -> Tensor:
    """One of a flip, blur, contrast, noise, channel gain and an affine change."""
    return _draw_and_apply(images, MIXMATCH, strength)


class FixedPolicy:
    """Each image gets one of the sub-policies, drawn at random."""

    def __init__(self, policy: Policy = POLICY) -> None:
        names = list(OPERATIONS)
        try:
            steps = [[(str(n), float(p), float(m)) for n, p, m in sub] for sub in policy]
        except TypeError, ValueError:
            steps = []
        if {len(sub) for sub in steps} != {2} or not all(
            0 <= chance <= 1 and 0 <= magnitude <= 9
            for sub in steps
            for _, chance, magnitude in sub
        ):
            raise InputError(
                "A policy is a list of pairs of steps. A step is (operation, probability, "
                f"magnitude from 0 to 9), as in [{POLICY[0]}]."
            )
        for name in {name for sub in steps for name, _, _ in sub} - set(names):
            raise unknown_name("operation", name, names)
        self.table = torch.tensor([[(names.index(n), p, m / 9) for n, p, m in s] for s in steps])

    def __call__(self, images: Tensor) -> Tensor:
        drawn = self.table[torch.randint(len(self.table), (len(images),))]
        for operation, chance, strength in drawn.permute(1, 2, 0):
            choices = (operation * (torch.rand(len(images)) < chance)).long()  # 0 is identity.
            signs = torch.randint(2, (len(images),)) * 2 - 1
            images = _apply(images, list(OPERATIONS.values()), choices, signs * strength)
        return images


def _draw_and_apply(images: Tensor, operations: list[Operation], strength: float) -> Tensor:
    choices = torch.randint(len(operations), (len(images),))
    return _apply(images, operations, choices, strength * (torch.rand(len(images)) * 2 - 1))


def _apply(
    images: Tensor, operations: list[Operation], choices: Tensor, strengths: Tensor
) -> Tensor:
    """Each operation runs once, on all the images that drew it.

    The draws are made on the CPU, so that counting them never makes a GPU wait.
    """
    order = choices.argsort(stable=True)
    sizes = choices.bincount(minlength=len(operations)).tolist()
    strengths, order = sent_to(images.device, strengths[order]), sent_to(images.device, order)
    # Pixels outside 0 to 1, such as standardised ones, are brought there and back.
    low, high = images.aminmax()
    low, span = low.clamp(max=0), high.clamp(min=1) - low.clamp(max=0)
    groups = images[order].sub_(low).div_(span).split(sizes)
    changed = [
        operation(group, strength)
        for operation, group, strength in zip(
            operations, groups, strengths.split(sizes), strict=True
        )
        if len(group)
    ]
    return torch.cat(changed)[order.argsort()].mul_(span).add_(low)
