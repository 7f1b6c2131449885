"""Whether fine-tuning is likely to pay, and whether there is time for it."""

import numpy as np

from fewlabel.arrays import Floats, Ints, one_hot
from fewlabel.auto.task import Task
from fewlabel.auto.trial import Trial
from fewlabel.encode.tunable import TunableColumn
from fewlabel.labels import UNLABELED

FEWEST_UNLABELED, FEWEST_HELD_OUT = 1000, 20
"""The gain comes from many pseudo-labels, and fewer labels could not show that it has failed."""
LEAST_ERROR = 0.1
"""Of the held-out labels. Below this there is too little to gain."""
USUAL_SECONDS, OTHER_SECONDS = 75, 25
"""The time for all of `auto` if no budget is given, and the part of it that is not encoding."""
TOKENS_A_SECOND = {"cpu": 3000, "gpu": 60_000}
"""On two slow cores, and at least on any GPU. With a clock, a busy machine would change results."""


def is_promising(trial: Trial, task: Task, column: TunableColumn) -> bool:
    """Whether the classes show more in the texts' wording than in their embeddings.

    An embedding holds mostly the topic. Classes such as the kind of a question hang on a few words,
    which its mean drowns. Where the classes are topics or moods, it holds them already.
    """
    truth, unlabeled = trial.folds.truth, np.count_nonzero(task.codes == UNLABELED)
    if len(task.encoder.widths) > 1 or unlabeled < FEWEST_UNLABELED or len(truth) < FEWEST_HELD_OUT:
        return False
    if np.mean(trial.held_out_blend.argmax(1) != truth) < LEAST_ERROR:
        return False
    predicted = trial.blend.argmax(1)
    meaning, *spellings = (
        variance_explained(task.x[:, span], predicted) for span in (column.span, *column.spelling)
    )
    return bool(np.mean(spellings) > meaning)


def variance_explained(x: Floats, classes: Ints) -> float:
    """The share of the variance of `x` that lies between the classes' means."""
    members, centred = one_hot(classes, classes.max() + 1), x - x.mean(0)
    between = ((members.T @ centred) ** 2).sum(1) @ (1 / members.sum(0).clip(min=1))
    return float(between / ((centred**2).sum() or 1))


def spare_seconds(time_budget: float | None) -> float:
    """For a second encoder: half of what a budget gives beyond the usual time."""
    return max(0, (time_budget or 0) - USUAL_SECONDS) / 2


def fits_budget(task: Task, column: TunableColumn) -> bool:
    """Most of the time goes into encoding the texts once more."""
    seconds = (task.time_budget or USUAL_SECONDS) - OTHER_SECONDS
    if (seconds := seconds - bool(column.texts.second) * spare_seconds(task.time_budget)) <= 0:
        return False
    # These load PyTorch.
    from fewlabel.runtime.devices import find_device
    from fewlabel.training.fine_tuning.networks import TunableBert

    speed = TOKENS_A_SECOND["cpu" if find_device(task.device).type == "cpu" else "gpu"]
    return TunableBert.tokens_in(column.embedder.model.files(), column.cells) <= speed * seconds
