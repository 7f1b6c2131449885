"""The fine-tuned encoder, cross-validated on the trial's folds and blended with its learners."""

from dataclasses import replace
from itertools import chain

import numpy as np

from fewlabel.arrays import Floats, Ints, one_hot, power_for, sharpen
from fewlabel.auto import settings
from fewlabel.auto.task import Task
from fewlabel.auto.trial import Trial
from fewlabel.auto.tuned.refine import refined
from fewlabel.auto.tuned.sign import fits_budget, is_promising
from fewlabel.auto.weigh import EnsembleWeights
from fewlabel.encode.encoder import Encoder
from fewlabel.encode.items import Items
from fewlabel.encode.reduce import Projection
from fewlabel.encode.text.pooling import CHARACTERS_READ, LONGEST_TEXT
from fewlabel.encode.tunable import TunableColumn, require_tunable_column, tunable_column
from fewlabel.errors import warn
from fewlabel.graph.metric import discriminant_axes
from fewlabel.runtime.progress import stage

NAME, FROZEN = "fine-tuned encoder", "frozen"
LEAD = 2.0
"""Its log prior where it is promising, and minus this elsewhere. Few labels decide little."""
LEAST_WEIGHT = 0.2
"""With less, the saved model is better off on the frozen encoder's vectors."""
NOT_FOR_PHOTOS = (
    "The default method fine-tunes only the encoder of texts, so that of the photos stayed frozen. "
    "To train it, add --method pseudo-label."
)


def column_to_tune(encoder: Encoder, items: Items, asked: bool | None) -> TunableColumn | None:
    """Unasked, only texts that are all there is to learn from. The learner sees nothing else."""
    if asked:
        return require_tunable_column(encoder, items)
    is_texts = len(encoder.widths) == 1 and encoder.columns_of("text")
    return tunable_column(encoder, items) if asked is None and is_texts else None


def fine_tune(trial: Trial, task: Task, tried: Ints) -> Floats | None:
    """Add the learner to the `trial`, which ran on the `tried` rows, if it earns a place there.

    The encoder then gives the new vectors, and the task's items are returned as those.
    """
    column, is_asked = task.column, task.fine_tune
    if column is None:
        return None
    if not column.has_texts:
        if is_asked:
            warn(NOT_FOR_PHOTOS)
        return None
    tried_task = replace(task, x=task.x[tried], codes=task.codes[tried])
    rows = tried[tried < len(column.cells)]  # The classes' names come last, and are no texts.
    if not all(
        np.isin(range(task.classes), run.codes[: len(rows)]).all() for run in trial.folds.runs
    ):
        if is_asked:
            warn("The encoder was not fine-tuned: that needs two labels of each class.")
        return None
    promising = is_promising(trial, tried_task, column)
    if not is_asked and not (promising and fits_budget(task, column)):
        return None
    with stage("Fine-tuning the encoder"):
        tuned = TunedLearner(trial, task, column, rows)
    weights = EnsembleWeights(
        {FROZEN: trial.held_out_blend, NAME: tuned.held_out},
        trial.folds.truth,
        trial.importance,
        {NAME: LEAD if promising else -LEAD},
    )
    if (weight := weights.by_learner[NAME]) < LEAST_WEIGHT:
        if is_asked:
            warn("The fine-tuned encoder did no better than the frozen one, which was kept.")
        return None
    guesses = np.vstack([tuned.guesses, one_hot(tried_task.codes[len(rows) :], task.classes)])
    trial.blend = weights.blend({FROZEN: trial.blend, NAME: guesses})
    trial.held_out_blend = weights.held_out_blend(trial.folds.groups)
    trial.shares = {name: (1 - weight) * w for name, w in trial.shares.items()} | {NAME: weight}
    column.texts.use_pooling(tuned.pooling, tuned.known_vectors)
    x = column.encoded_again(task.x, task.device)
    _move_to(trial, x[tried])
    return x


class TunedLearner:
    """A run for each fold, whose held-out labels teach neither it nor its pseudo-labels.

    Attributes
    ----------
    guesses, pooling
        From all the labels. The guesses are for the `rows`.
    held_out
        The guesses for the folds' held-out items.
    known_vectors
        What the pooling gives for the texts that training read to their ends.
    """

    def __init__(self, trial: Trial, task: Task, column: TunableColumn, rows: Ints) -> None:
        # These load PyTorch, which tables never wait for.
        from fewlabel.auto.tuned.self_training import Learned, self_train
        from fewlabel.training.fine_tuning.pooling import Tokens

        texts, count = column.at(rows), len(rows)
        tokens = Tokens(column.texts.model.token_vectors(texts, task.device))
        x = task.x[rows]

        def learn(number: int) -> Learned:
            codes = trial.folds.runs[number].codes[:count]
            run = self_train(tokens, codes, trial.smoothed(number)[:count], task.seed)
            guesses = refined(replace(task, x=x, codes=codes), run.vectors, run.probabilities)
            return run._replace(probabilities=guesses)

        runs = map(learn, range(len(trial.folds.runs)))
        whole = next(runs)
        held_out = trial.folds.held_out(
            chain([whole.probabilities], (r.probabilities for r in runs))
        )
        # A blend follows its boldest learner, whatever the weights.
        confidence = float(trial.blend.max(1).mean())
        power = power_for(whole.probabilities, confidence, settings.LEARNER_POWERS)
        self.guesses, self.held_out = sharpen(whole.probabilities, power), sharpen(held_out, power)
        self.pooling = whole.pooling
        lengths = enumerate(zip(tokens.lengths.tolist(), map(len, texts), strict=True))
        read_whole = (
            at for at, (n, size) in lengths if n < LONGEST_TEXT and size < CHARACTERS_READ
        )
        self.known_vectors = {texts[at]: whole.vectors[at] for at in read_whole}


def _move_to(trial: Trial, x: Floats) -> None:
    """Learn the saved model's distance on the new vectors. The frozen models cannot read those."""
    trial.projection, trial.models = Projection(x, settings.COMPONENTS), []
    count = max(settings.FEWEST_AXES, trial.blend.shape[1] + settings.SPARE_AXES)
    votes = sharpen(trial.blend, settings.SHARPENING)
    trial.axes = discriminant_axes(trial.projection(x), votes, settings.EMBEDDING_RIDGE, count)
