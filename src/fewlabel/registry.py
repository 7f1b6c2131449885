"""The methods by name. A method's module is imported only when it is used."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fewlabel.errors import InputError, unknown_name

if TYPE_CHECKING:
    from collections.abc import Sequence

    from torch import nn

    from fewlabel.methods.base import Method

VECTORS = "tables, texts, images (as vectors)"
PIXELS = "tables, texts, images (as pixels)"
WRAPPED = "whatever the classifier takes"


class Entry(NamedTuple):
    path: str
    family: str
    assumption: str
    data: str


METHODS = {
    "auto": Entry(
        "auto.classifier.AutoClassifier",
        "default",
        "None: it tries several and keeps what the labels bear out",
        VECTORS,
    ),
    "supervised": Entry(
        "methods.supervised.Supervised", "baseline", "None: it uses the labels alone", PIXELS
    ),
    "pseudo-label": Entry(
        "methods.pseudo_labels.pseudo_label.PseudoLabel",
        "pseudo-labels",
        "Class boundaries lie where items are few",
        PIXELS,
    ),
    "self-training": Entry(
        "methods.pseudo_labels.self_training.SelfTraining",
        "pseudo-labels",
        "A classifier's surest guesses are right",
        WRAPPED,
    ),
    "entropy-min": Entry(
        "methods.pseudo_labels.entropy_min.EntropyMin",
        "pseudo-labels",
        "Classes overlap little",
        PIXELS,
    ),
    "fixmatch": Entry(
        "methods.pseudo_labels.fixmatch.FixMatch",
        "pseudo-labels",
        "A confident guess holds when the item is strongly changed",
        PIXELS,
    ),
    "flexmatch": Entry(
        "methods.pseudo_labels.flexmatch.FlexMatch",
        "pseudo-labels",
        "As fixmatch; the classes are of one size, but not equally hard",
        PIXELS,
    ),
    "freematch": Entry(
        "methods.pseudo_labels.freematch.FreeMatch",
        "pseudo-labels",
        "As fixmatch; the network's own confidence sets the bar",
        PIXELS,
    ),
    "softmatch": Entry(
        "methods.pseudo_labels.softmatch.SoftMatch",
        "pseudo-labels",
        "As fixmatch; less sure guesses are worth a little too",
        PIXELS,
    ),
    "pi-model": Entry(
        "methods.consistency.pi_model.PiModel",
        "consistency",
        "Small random changes keep an item's class",
        PIXELS,
    ),
    "temporal-ensembling": Entry(
        "methods.consistency.temporal_ensembling.TemporalEnsembling",
        "consistency",
        "An item's past outputs, averaged, are better than its latest",
        PIXELS,
    ),
    "mean-teacher": Entry(
        "methods.consistency.mean_teacher.MeanTeacher",
        "consistency",
        "Past weights, averaged, are better than the latest",
        PIXELS,
    ),
    "vat": Entry(
        "methods.consistency.vat.VAT",
        "consistency",
        "No small push in any direction changes an item's class",
        PIXELS,
    ),
    "uda": Entry(
        "methods.consistency.uda.UDA", "consistency", "Strong changes keep an item's class", PIXELS
    ),
    "mixup": Entry(
        "methods.consistency.mixup.Mixup",
        "consistency",
        "Between two items, the class changes gradually",
        PIXELS,
    ),
    "mixmatch": Entry(
        "methods.consistency.mixmatch.MixMatch",
        "consistency",
        "As mixup, and classes overlap little",
        PIXELS,
    ),
    "mixture": Entry(
        "methods.generative.mixture.Mixture",
        "generative",
        "Each class is one or a few Gaussian clouds",
        VECTORS,
    ),
    "gan": Entry(
        "methods.generative.gan.GAN",
        "generative",
        "Made-up items fall in the gaps between classes",
        PIXELS,
    ),
    "bad-gan": Entry(
        "methods.generative.bad_gan.BadGAN",
        "generative",
        "As gan, with the made-up items steered to those gaps",
        PIXELS,
    ),
    "vae": Entry(
        "methods.generative.vae.VAE", "generative", "An item is its class in a style", PIXELS
    ),
    "ospot-vae": Entry(
        "methods.generative.ospot_vae.OspotVAE",
        "generative",
        "As vae; between two items, both change gradually",
        PIXELS,
    ),
    "harmonic": Entry(
        "methods.graph.harmonic.Harmonic",
        "graph",
        "Neighbours share a class, and the given labels are right",
        VECTORS,
    ),
    "spreading": Entry(
        "methods.graph.spreading.Spreading",
        "graph",
        "Neighbours share a class; a few given labels may be wrong",
        VECTORS,
    ),
    "poisson": Entry(
        "methods.graph.poisson.Poisson",
        "graph",
        "Neighbours share a class; made for very few labels",
        VECTORS,
    ),
    "mincut": Entry(
        "methods.graph.mincut.Mincut", "graph", "Few edges join items of different classes", VECTORS
    ),
    "instance-knn": Entry(
        "methods.graph.instance_knn.InstanceKNN",
        "graph",
        "Items that are hard to tell apart share a class",
        PIXELS,
    ),
    "graph-distill": Entry(
        "methods.graph.graph_distill.GraphDistill",
        "graph",
        "Neighbours share a class, and small distortions keep it",
        PIXELS,
    ),
    "s3vm": Entry(
        "methods.margin.s3vm.S3VM", "margin", "A wide, empty margin parts the classes", VECTORS
    ),
    "co-training": Entry(
        "methods.disagreement.co_training.CoTraining",
        "disagreement",
        "Each view of an item is enough, and they err apart",
        WRAPPED,
    ),
    "tri-training": Entry(
        "methods.disagreement.tri_training.TriTraining",
        "disagreement",
        "Where two classifiers agree, they are right",
        WRAPPED,
    ),
}


USUAL_COMPARISON = ("auto", "poisson", "mixture", "self-training", "pseudo-label")


def list_methods() -> list[str]:
    """The names that `create` and `--method` take."""
    return list(METHODS)


def method_class(name: str) -> "type[Method]":
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    module, _, class_name = METHODS[name].path.rpartition(".")
    return getattr(import_module(f"fewlabel.{module}"), class_name)


def listed_name(cls: type) -> str | None:
    """None for a class of the user's own."""
    names = {f"fewlabel.{entry.path}": name for name, entry in METHODS.items()}
    return names.get(f"{cls.__module__}.{cls.__name__}")


def method_name(cls: type) -> str:
    if name := listed_name(cls):
        return name
    raise InputError(f"A model folder cannot hold your own {cls.__name__}. Use pickle instead.")


def create(name: str, /, preset: str | None = None, **parameters: Any) -> "Method":
    """A new method. A `preset` is a named set of parameters, which `parameters` override.

    >>> create("spreading", alpha=0.9)
    Spreading(alpha=0.9)
    """
    cls = method_class(name)
    valid = cls().get_params(deep=False)
    for key in parameters.keys() - valid.keys():
        raise unknown_name(f"{name} parameter", key, valid)
    if preset is not None and str(preset) not in cls.presets:
        raise unknown_name(f"{name} preset", preset, cls.presets or ["(it has none)"])
    return cls(**(cls.presets[preset] if preset else {}) | parameters)


def load(
    path: str | Path, *, network: "nn.Module | None" = None, trusted: "Sequence[str]" = ()
) -> "Method":
    """Open a model folder. No code in it is run.

    `network` is a module like the one that the model was trained with, if that was your own.
    `trusted` names types that a stored classifier of yours may use; the error lists them.
    """
    from fewlabel.store.model import read_model

    inside = Path(path, "model")  # The output of `fewlabel fit` serves as well as the model in it.
    model = read_model(inside if inside.is_dir() else Path(path), method_class, trusted)
    if hasattr(model, "restore"):
        model.restore(network)
    return model
