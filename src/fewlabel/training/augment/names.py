"""Augmentations by name. "a+b" is a and then b; "a:0.3" sets the strength of a."""

import re
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor

from fewlabel.errors import InputError, unknown_name
from fewlabel.training.augment import colour, geometry, policies, vectors, words

Augmentation = Callable[[Tensor], Tensor]
AugmentationSetting = str | Augmentation | tuple[Any, ...] | None
"""A name, a function from a batch to a batch, or a fixed policy."""

FOR_ANY_ITEMS: dict[str, Callable[..., Tensor]] = {
    "noise": vectors.noise,
    "scaled-noise": vectors.scaled_noise,
    "mask": vectors.mask,
    "swap": vectors.swap,
}
FOR_IMAGES: dict[str, Callable[..., Tensor]] = {
    "affine": geometry.affine,
    "elastic": geometry.elastic,
    "jitter": geometry.jitter,
    "shift": geometry.shift,
    "flip": geometry.flip,
    "tint": colour.tint,
    "cutout": geometry.cutout,
    "randaugment": policies.randaugment,
    "randaugment-3": partial(policies.randaugment, operations=3),
    "mixmatch": policies.mixmatch,
    "autoaugment": policies.FixedPolicy(),
}
FOR_TEXTS: dict[str, Callable[..., Tensor]] = {"drop-words": words.drop_words}
VECTORS, TEXTS, IMAGES = 2, 3, 4
"""The dimensions of a batch of each. Texts are vectors too, unless their encoder is fine-tuned."""
# For (vectors, texts, images). None flips, since a mirrored glyph may belong to another class.
ALIASES = {
    "auto": ("scaled-noise", "drop-words", "affine"),
    "distort": ("scaled-noise", "drop-words", "elastic"),
    "weak": ("scaled-noise", "", "shift"),
    "strong": ("swap+scaled-noise", "drop-words", "affine+randaugment+cutout"),
    "none": ("", "", ""),
}
FOR_COLOUR = dict.fromkeys(["auto", "distort", "strong"], "shift+randaugment:0.5+cutout") | {
    "weak": "shift"
}
"""What the aliases mean for colour images. Under milder changes a network soon knows its labels and
its own guesses by heart, and a short run learns too slowly from harsher ones."""


def for_colour(setting: AugmentationSetting, flips: bool) -> AugmentationSetting:
    """`setting` with its aliases spelled out for colour images."""
    if not isinstance(setting, str):
        return setting
    parts = setting.replace(" ", "").split("+")
    flip = ["flip"] * (flips and any(part in FOR_COLOUR for part in parts))
    return "+".join([*flip, *(FOR_COLOUR.get(part, part) for part in parts)])


def unchanged(batch: Tensor) -> Tensor:
    return batch


def find_augmentation(setting: AugmentationSetting, sample: Tensor) -> Augmentation:
    """The function that `setting` stands for, once it has been tried on a `sample` batch."""
    steps: list[Augmentation]
    if callable(setting):  # It may change its batch in place, or its type.
        steps = [lambda batch: torch.as_tensor(setting(batch.clone())).to(batch)]
    elif isinstance(setting, list | tuple):
        _require_images("A policy", sample.ndim)
        steps = [policies.FixedPolicy(setting)]
    else:
        steps = _parse(setting or "none", sample.ndim)

    def augment(batch: Tensor) -> Tensor:
        return reduce(lambda changed, step: step(changed), steps, batch)

    described = f"The augmentation {getattr(setting, '__name__', setting)!r}"
    try:
        result = augment(sample)
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{described} cannot take a batch of shape {tuple(sample.shape)}: {error}"
        ) from error
    if result.shape != sample.shape:
        raise InputError(
            f"{described} must give a changed copy of each item, of the same shape. "
            f"It turns {tuple(sample.shape)} into {tuple(result.shape)}."
        )
    return augment


def _parse(names: str, kind: int) -> list[Augmentation]:
    known = FOR_TEXTS if kind == TEXTS else FOR_ANY_ITEMS | FOR_IMAGES
    steps: list[Augmentation] = []
    for part in filter(None, names.replace(" ", "").split("+")):
        name, _, strength = part.partition(":")
        if strength and name in (*ALIASES, "autoaugment"):
            raise InputError(
                f"The {name!r} augmentation takes no strength. Leave out ':{strength}'."
            )
        if name in ALIASES:
            steps += _parse(ALIASES[name][kind - VECTORS], kind)
            continue
        if name not in known:
            raise unknown_name("augmentation", name, [*ALIASES, *known])
        if name in FOR_IMAGES:
            _require_images(f"The {name!r} augmentation", kind)
        steps.append(_with_strength(known[name], part, strength) if strength else known[name])
    return steps


def _with_strength(change: Callable[..., Tensor], part: str, strength: str) -> Augmentation:
    if not re.fullmatch(r"(\d+\.?\d*|\.\d+)(e-?\d)?", strength):
        raise InputError(f"In {part!r}, the strength must be a number, as in 'noise:0.3'.")
    return lambda batch: change(batch, float(strength))


def _require_images(described: str, kind: int) -> None:
    if kind != IMAGES:
        raise InputError(
            f"{described} needs images, and these items are vectors. "
            "Use 'noise', 'mask' or 'swap', or for photos encoder='pixels'."
        )
