"""Each paper's settings for CIFAR and SVHN, beside the test error that was published for them."""

from typing import Any, Literal, NamedTuple


class Recipe(NamedTuple):
    method: str
    data: str
    published: float
    """In percent."""
    source: str
    parameters: dict[str, Any]
    pixels: Literal["plain", "standardized", "whitened"] = "plain"

    @property
    def labels(self) -> int:
        return {"cifar10": 4000, "svhn": 1000, "cifar100": 10_000}[self.data]


def _both(
    method: str,
    source: str,
    published: tuple[float, float],
    shared: dict[str, Any],
    cifar10: dict[str, Any] | None = None,
    svhn: dict[str, Any] | None = None,
    whitened: bool = False,
) -> list[Recipe]:
    """The recipes for CIFAR-10, whose images may be mirrored, and for SVHN, whose may not."""
    flipped = {key: f"flip+{value}" for key, value in shared.items() if key.endswith("augment")}
    on_cifar10, on_svhn = shared | flipped | (cifar10 or {}), shared | (svhn or {})
    return [
        Recipe(
            method, "cifar10", published[0], source, on_cifar10, "whitened" if whitened else "plain"
        ),
        Recipe(
            method, "svhn", published[1], source, on_svhn, "standardized" if whitened else "plain"
        ),
    ]


FIXMATCH = {
    "network": "wrn-28-2",
    "augment": "shift",
    "strong_augment": "shift+randaugment+cutout",
    "batch_size": 64,
    "unlabeled_ratio": 7,
    "optimizer": "sgd",
    "schedule": "part-cosine",
    "max_steps": 2**20,
    "weight": 1,
    "ramp_end": 0,
}
MIXMATCH = {
    "network": "wrn-28-2",
    "augment": "shift",
    "batch_size": 64,
    "unlabeled_ratio": 1,
    "learning_rate": 0.002,
    "weight_decay": 0.02,
    "schedule": "constant",
    "max_steps": 2**20,
    "alpha": 0.75,
    "ramp_end": 16_384 / 2**20,
}
CNN_13 = {"network": "cnn-13", "dropout": (0, 0.5), "augment": "shift:0.0625", "weight_decay": 0}
# A step draws 100 items from all the data: 8 have a label on CIFAR-10, and about 1 on SVHN.
LAINE = CNN_13 | {
    "noise": (0.15, 0),
    "batch_size": 8,
    "unlabeled_ratio": 11.5,
    "schedule": "ramps",
    "averaging": 0,
    "max_steps": 150_000,
    "weight": 100,
    "ramp_end": 80 / 300,
}
LAINE_SVHN = {"batch_size": 1, "unlabeled_ratio": 99, "max_steps": 220_000}
VAT = CNN_13 | {
    "learning_rate": 0.001,
    "schedule": "late-linear",
    "averaging": 0,
    "weight": 1,
    "ramp_end": 0,
    "entropy_weight": 1,
}
ICT = {
    "network": "wrn-28-2",
    "augment": "shift:0.0625",
    "batch_size": 100,
    "unlabeled_ratio": 1,
    "optimizer": "sgd",
    "learning_rate": 0.1,
    "weight_decay": 1e-4,
    "averaging": 0.999,
    "weight": 100,
    "ramp_end": 0.25,
}
OLIVER = {
    "network": "wrn-28-2",
    "augment": "shift:0.0625",
    "batch_size": 50,
    "unlabeled_ratio": 1,
    "learning_rate": 3e-4,
    "weight_decay": 0,
    "schedule": "steps",
    "averaging": 0,
    "max_steps": 500_000,
    "threshold": 0.95,
    "ramp_start": 0,
    "ramp_end": 0.4,
}
BAD_GAN = CNN_13 | {
    "dropout": (0.2, 0.5),
    "noise": (0.05, 0),
    "augment": "none",
    "generator": "convolutional",
    "unlabeled_ratio": 1,
    "schedule": "late-linear",
    "weight": 0.5,
    "fake_logit": "zero",
    "warm_up": 0,
    "power": 1,
    "density_weight": 0,
}
BAD_GAN_CIFAR10 = {
    "augment": "none",
    "batch_size": 100,
    "learning_rate": 6e-4,
    "max_steps": 1200 * 500,
    "inference_weight": 0.01,
    "pull_away": 0,
    "entropy_weight": 0,
}
BAD_GAN_SVHN = {
    "batch_size": 64,
    "learning_rate": 1e-3,
    "max_steps": 900 * 1144,
    "pull_away": 0.8,
    "entropy_weight": 0.1,
}
SHOT_VAE = {
    "network": "wrn-28-10",
    "augment": "flip+shift",
    "generator": "convolutional",
    "batch_size": 768,
    "unlabeled_ratio": 1,
    "optimizer": "sgd",
    "learning_rate": 0.1,
    "schedule": "steps",
    "averaging": 0,
    "weight": 1,
    "alpha": (0.1, 2),
    "entropy_weight": 0,
}

_ALL = [
    *_both(
        "pseudo-label",
        "Oliver 2018",
        (17.78, 7.62),
        OLIVER,
        {"augment": "flip+shift:0.0625+noise:0.15"},
        whitened=True,
    ),
    *_both("pi-model", "Laine & Aila 2017", (12.36, 4.82), LAINE, None, LAINE_SVHN, whitened=True),
    *_both(
        "temporal-ensembling",
        "Laine & Aila 2017",
        (12.16, 4.42),
        LAINE | {"weight": 30, "decay": 0.6},
        None,
        LAINE_SVHN,
        whitened=True,
    ),
    *_both(
        "mean-teacher",
        "Tarvainen & Valpola 2017",
        (12.31, 3.95),
        LAINE | {"averaging": 0.999},
        None,
        LAINE_SVHN | {"max_steps": 180_000, "ramp_end": 40 / 180},
        whitened=True,
    ),
    *_both(
        "vat",
        "Miyato 2018, with entropy",
        (10.55, 3.86),
        VAT,
        {"epsilon": 8, "max_steps": 200_000},
        {"epsilon": 3.5, "max_steps": 48_000},
        whitened=True,
    ),
    *_both(
        "mixup",
        "Verma 2019",
        (7.66, 3.53),
        ICT,
        {"alpha": 1, "max_steps": 400 * 500},
        {"alpha": 0.1, "max_steps": 400 * 733},
        whitened=True,
    ),
    *_both("mixmatch", "Berthelot 2019", (6.24, 3.27), MIXMATCH, {"weight": 75}, {"weight": 250}),
    *_both("uda", "Xie 2020", (4.32, 2.23), FIXMATCH),
    *_both("fixmatch", "USB", (4.29, 2.00), FIXMATCH),
    *_both("flexmatch", "USB", (4.28, 5.43), FIXMATCH),
    *_both("freematch", "USB", (4.14, 4.31), FIXMATCH, None, {"max_threshold": 0.95}),
    *_both("softmatch", "USB", (4.27, 2.08), FIXMATCH),
    *_both("bad-gan", "Dai 2017", (14.41, 4.25), BAD_GAN, BAD_GAN_CIFAR10, BAD_GAN_SVHN),
    Recipe("ospot-vae", "cifar10", 6.11, "Feng 2021", SHOT_VAE | {"max_steps": 600 * 65}),
    Recipe("ospot-vae", "cifar100", 25.30, "Feng 2021", SHOT_VAE | {"max_steps": 700 * 65}),
]
RECIPES = {f"{recipe.method}-{recipe.data}": recipe for recipe in _ALL}
