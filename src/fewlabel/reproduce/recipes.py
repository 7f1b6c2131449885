"""Each paper's settings for CIFAR and SVHN, beside the test error that was published for them.

The errors of `uda`, `bad-gan` and USB's four methods were checked in the repositories below. The
others are quoted from the papers. Each recipe was checked against these files on GitHub, and still
differs from them as said:

- pseudo-label: brain-research/realistic-ssl-evaluation (train_model.py, build_tfrecords.py; in
  lib/: hparams.py, ssl_framework.py, networks.py, data_provider.py, dataset_utils.py). The weight
  rises in a straight line, not along a Gaussian curve.
- pi-model, temporal-ensembling: s-laine/tempens (config.py, train.py, zca_bn.py). Each batch has
  the same number of labels. The two passes of pi-model are mirrored independently. The SVHN
  settings there are for 500 labels.
- mean-teacher: CuriousAI/mean-teacher (in tensorflow/: experiments/cifar10_final_eval.py,
  experiments/svhn_final_eval.py, mean_teacher/model.py, datasets/preprocess_cifar10.py). On SVHN
  the learning rate's ramps are a fifth longer, and the teacher's decay and Adam's beta 2 do not
  start at 0.99.
- vat: takerum/vat_tf (README.md, train_semisup.py, cnn.py, cifar10.py, svhn.py, dataset_utils.py).
  The entropy term is ramped up, and the probe is longer. On SVHN the logits have no batch norm.
- mixup: vikasverma1077/ICT (README.md, main.py, utils.py, cifar10_zca.py, networks/lenet.py).
  Probabilities are blended, not logits. Images are whitened before they are shifted.
- mixmatch: google-research/mixmatch (mixmatch.py, runs/table5.sh, runs/table6.sh, libml/data.py).
  Batch norm sees one batch of 192, not three of 64.
- uda: google-research/uda (in image/: scripts/run_cifar10_gpu.sh, scripts/run_svhn_gpu.sh, main.py,
  data.py, randaugment/policies.py). RandAugment and Cutout are FixMatch's. The authors apply each
  operation only half of the time.
- fixmatch, flexmatch, freematch, softmatch: microsoft/Semi-supervised-learning, which is USB
  (config/classic_cv/METHOD/METHOD_cifar10_4000_0.yaml and METHOD_svhn_1000_0.yaml; for
  fixmatch-svhn, scripts/config_generator_classic_cv.py; results/classic_cv.csv; in semilearn/:
  datasets/cv_datasets/cifar.py and svhn.py, core/utils/build.py). USB also trains on SVHN's 531,131
  extra images, which the recipes lack. Its softmatch files give no unlabelled ratio: 7 is that of
  the other three.
- bad-gan: kimiyoung/ssl_bad_gan (README.md, config.py, cifar_trainer.py, svhn_trainer.py, model.py,
  data.py). The authors' classifier is smaller, and drops whole channels. Their generator has a beta
  1 of 0, and on CIFAR-10 half the learning rate. On SVHN their rate stops falling at a tenth. The
  entropy term is ramped up here.
- ospot-vae: FengHZ/SHOT-VAE (README.md, main_shot_vae.py, lib/dataloader.py). On CIFAR-10 the
  authors raise the bound's weight fivefold at epoch 400. On CIFAR-100 they rebuild under squared
  error, and have other ramps and slightly later drops of the rate.

All recipes report the last step, and hold no labels out. They use this library's layers and
optimisers: batch norm for weight norm, mirrored edges in a shift, Nesterov momentum in every SGD, a
constant beta 1 in Adam, and no weight decay on biases. Pixels are scaled or whitened as in the
source, except that `uda`, `bad-gan` and USB's four keep them from 0 to 1, and that `vat` and
`mixup` whiten as Laine and Aila do.
"""

from typing import Any, NamedTuple

from fewlabel.reproduce.pixels import Pixels


class Recipe(NamedTuple):
    method: str
    data: str
    published: float
    """In percent."""
    source: str
    parameters: dict[str, Any]
    pixels: Pixels = "plain"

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
    pixels: tuple[Pixels, Pixels] = ("plain", "plain"),
) -> list[Recipe]:
    """The recipes for CIFAR-10 and for SVHN."""
    return [
        Recipe(method, data, error, source, shared | (own or {}), scale)
        for data, error, own, scale in zip(
            ("cifar10", "svhn"), published, (cifar10, svhn), pixels, strict=True
        )
    ]


# A recipe leaves none of its training to the defaults, which follow the data and not a paper.
ADAM = {"optimizer": "adamw", "momentum": 0.9, "weight_decay": 0, "averaging": 0}
SGD = {"optimizer": "sgd", "momentum": 0.9, "weight_decay": 5e-4, "averaging": 0}
TWO_PIXELS = "shift:0.0625"
MIRRORED = {"augment": f"flip+{TWO_PIXELS}"}
CNN_13 = {"network": "cnn-13", "dropout": (0, 0.5), "augment": TWO_PIXELS}

OLIVER = ADAM | {
    "network": "wrn-28-2",
    "augment": TWO_PIXELS,
    "batch_size": 50,
    "unlabeled_ratio": 1,
    "learning_rate": 3e-4,
    "schedule": "steps",
    "max_steps": 500_000,
    "alpha": 1,
    "threshold": 0.95,
    "clean_guesses": False,
    "ramp_start": 0,
    "ramp_end": 0.4,
}
# A step draws 100 items from all the data: 8 have a label on CIFAR-10, and about 1 on SVHN.
LAINE = (ADAM | CNN_13) | {
    "noise": (0.15, 0),
    "batch_size": 8,
    "unlabeled_ratio": 11.5,
    "learning_rate": 0.003,
    "schedule": "ramps",
    "max_steps": 300 * 500,
    "weight": 100,
    "ramp": "gaussian",
    "ramp_end": 80 / 300,
}
LAINE_SVHN = {"batch_size": 1, "unlabeled_ratio": 99, "max_steps": 300 * 732}
VAT = (ADAM | CNN_13) | {
    "batch_size": 32,
    "unlabeled_ratio": 4,
    "learning_rate": 0.001,
    "weight": 1,
    "ramp_end": 0,
    "entropy_weight": 1,
}
ICT = (SGD | CNN_13) | {
    "dropout": (0, 0),
    "batch_size": 100,
    "unlabeled_ratio": 1,
    "learning_rate": 0.1,
    "weight_decay": 1e-4,
    "schedule": "long-cosine",
    "averaging": 0.999,
    "weight": 100,
    "ramp": "gaussian",
    "ramp_end": 0.25,
}
MIXMATCH = ADAM | {
    "network": "wrn-28-2",
    "augment": "shift",
    "batch_size": 64,
    "unlabeled_ratio": 1,
    "learning_rate": 0.002,
    "weight_decay": 0.02,
    "schedule": "constant",
    "averaging": 0.999,
    "max_steps": 2**20,
    "alpha": 0.75,
    "ramp": "linear",
    "ramp_end": 16_384 / 2**20,
}
USB = SGD | {
    "network": "wrn-28-2",
    "augment": "flip+shift",  # USB mirrors house numbers too.
    "strong_augment": "flip+shift+randaugment-3+cutout",
    "batch_size": 64,
    "unlabeled_ratio": 7,
    "learning_rate": 0.03,
    "schedule": "part-cosine",
    "averaging": 0.999,
    "max_steps": 2**20,
    "weight": 1,
    "ramp_end": 0,
}
UDA = USB | {"averaging": 0.9999, "max_steps": 500_000, "threshold": 0.8, "temperature": 0.4}
BAD_GAN = (ADAM | CNN_13) | {
    "noise": (0.025, 0),  # The authors' 0.05 is for pixels from -1 to 1.
    "augment": "none",
    "generator": "convolutional",
    "unlabeled_ratio": 1,
    "momentum": 0.5,
    "schedule": "late-linear",
    "weight": 0.5,
    "fake_logit": "zero",
    "warm_up": 0,
    "power": 1,
    "density_weight": 0,
}
BAD_GAN_CIFAR10 = {
    "dropout": (0.2, 0.5),
    "batch_size": 100,
    "learning_rate": 6e-4,
    "max_steps": 1200 * 500,
    "inference_weight": 0.01,
    "pull_away": 0,
    "entropy_weight": 0,
}
BAD_GAN_SVHN = {
    "dropout": (0.15, 0.5),
    "batch_size": 64,
    "learning_rate": 1e-3,
    "max_steps": 900 * 1145,
    "pull_away": 0.8,
    "entropy_weight": 0.1,
}
SHOT_VAE = SGD | {
    "network": "wrn-28-10",
    "augment": "flip+shift",
    "generator": "convolutional",
    "batch_size": 768,
    "unlabeled_ratio": 1,
    "learning_rate": 0.1,
    "schedule": "tenfold-steps",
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
        {"augment": f"flip+{TWO_PIXELS}+noise:0.15"},
        pixels=("contrast-whitened", "signed"),
    ),
    *_both(
        "pi-model",
        "Laine & Aila 2017",
        (12.36, 4.82),
        LAINE,
        MIRRORED,
        LAINE_SVHN,
        ("whitened", "contrast"),
    ),
    *_both(
        "temporal-ensembling",
        "Laine & Aila 2017",
        (12.16, 4.42),
        LAINE | {"weight": 30, "decay": 0.6},
        MIRRORED,
        LAINE_SVHN | {"learning_rate": 0.001},
        ("whitened", "contrast"),
    ),
    *_both(
        "mean-teacher",
        "Tarvainen & Valpola 2017",
        (12.31, 3.95),
        LAINE | {"averaging": 0.999},
        MIRRORED,
        LAINE_SVHN | {"max_steps": 180_000, "ramp_end": 40 / 180},
        ("contrast-whitened", "contrast"),
    ),
    *_both(
        "vat",
        "Miyato 2018, with entropy",
        (10.55, 3.86),
        VAT,
        MIRRORED | {"epsilon": 8, "max_steps": 500 * 400, "schedule": "last-linear"},
        {"epsilon": 3.5, "max_steps": 120 * 400, "schedule": "late-linear"},
        ("whitened", "centered"),
    ),
    *_both(
        "mixup",
        "Verma 2019",
        (7.29, 3.89),
        ICT,
        MIRRORED | {"alpha": 1, "max_steps": 400 * 450},
        {"alpha": 0.1, "max_steps": 400 * 723},
        ("whitened", "signed"),
    ),
    *_both(
        "mixmatch",
        "Berthelot 2019",
        (6.24, 3.27),
        MIXMATCH,
        {"augment": "flip+shift", "weight": 75},
        {"weight": 250},
        ("signed", "signed"),
    ),
    *_both(
        "uda",
        "Xie 2020",
        (4.32, 2.23),
        UDA,
        {"strong_augment": "randaugment+cutout+flip+shift"},
        {"strong_augment": "randaugment+cutout+shift", "augment": "shift"},
    ),
    *_both("fixmatch", "USB", (4.29, 2.00), USB | {"threshold": 0.95}),
    *_both("flexmatch", "USB", (4.28, 5.43), USB | {"threshold": 0.95}),
    *_both("freematch", "USB", (4.14, 4.31), USB, None, {"max_threshold": 0.95}),
    *_both("softmatch", "USB", (4.27, 2.08), USB),
    *_both("bad-gan", "Dai 2017", (14.41, 4.25), BAD_GAN, BAD_GAN_CIFAR10, BAD_GAN_SVHN),
    Recipe("ospot-vae", "cifar10", 6.11, "Feng 2021", SHOT_VAE | {"max_steps": 600 * 59}),
    Recipe("ospot-vae", "cifar100", 25.30, "Feng 2021", SHOT_VAE | {"max_steps": 700 * 59}),
]
RECIPES = {f"{recipe.method}-{recipe.data}": recipe for recipe in _ALL}
