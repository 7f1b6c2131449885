"""The learners of `auto`. A new one is a file here and a line in `LEARNERS`."""

from typing import Any

from fewlabel.auto.learner import Learner
from fewlabel.auto.learners.graph import CLUSTERING, DIFFUSION, FIRST_GUESS, SMOOTHING
from fewlabel.auto.learners.image_network import ImageNetwork
from fewlabel.auto.learners.learned_distance import (
    LEARNED_CLUSTERING,
    LEARNED_DIFFUSION,
    LEARNED_SMOOTHING,
)
from fewlabel.auto.learners.linear_head import LINEAR_HEAD
from fewlabel.auto.learners.mixtures import LearnedMixture, Mixture
from fewlabel.auto.learners.prototypes import Prototypes
from fewlabel.auto.learners.supervised import (
    BOOSTING,
    QUADRATIC,
    SHARP_KERNEL,
    SOFT_KERNEL,
    TREES,
    Linear,
    LinearByView,
)
from fewlabel.auto.learners.wide_margin import WideMargin
from fewlabel.auto.task import Task
from fewlabel.errors import InputError

LEARNERS: list[Learner] = [
    ImageNetwork(),
    Linear(),
    QUADRATIC,
    TREES,
    BOOSTING,
    SOFT_KERNEL,
    SHARP_KERNEL,
    LinearByView(),
    FIRST_GUESS,
    SMOOTHING,
    DIFFUSION,
    CLUSTERING,
    LEARNED_SMOOTHING,
    LEARNED_DIFFUSION,
    LEARNED_CLUSTERING,
    Mixture(),
    LearnedMixture(),
    WideMargin(),
    LINEAR_HEAD,
    Prototypes(),
]


def register_learner[Kind: Learner](kind: type[Kind]) -> type[Kind]:
    """A class decorator. From now on `auto` tries this learner too, in place of any of its name.

    A saved model holds only what the learners taught it, so it opens without them.
    """
    learner = kind()
    for other in [other for other in LEARNERS if other.name == learner.name]:
        if type(other).__module__.startswith(__name__):
            raise InputError(f"A built-in learner is called {learner.name!r}. Choose another name.")
        LEARNERS.remove(other)  # A notebook's cell has been run again.
    LEARNERS.append(learner)
    return kind


def learners_for(task: Task, kind: type) -> list[Any]:
    """Those of this kind that apply."""
    applying = (one for one in LEARNERS if isinstance(one, kind) and one.applies(task))
    return [variant for one in applying for variant in one.variants(task)]
