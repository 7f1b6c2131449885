"""From the trial of the learners to every item's label, and to one small model for new items."""

from dataclasses import replace

import numpy as np

from fewlabel.arrays import Floats, Ints, one_hot
from fewlabel.auto.extend import extend
from fewlabel.auto.finish import Finish
from fewlabel.auto.learner import StandaloneLearner
from fewlabel.auto.samples import graph_rows, require_memory_for, trial_rows
from fewlabel.auto.saved import DistilledEnsemble, SupervisedPart
from fewlabel.auto.settings import COMPARED_ROWS, DISTILLED_ROWS, FEWEST_COUNTED
from fewlabel.auto.task import Solution, Task
from fewlabel.auto.trial import Trial
from fewlabel.auto.tuned.learner import fine_tune
from fewlabel.diagnostics.outliers import DistanceToLabels, tempered
from fewlabel.encode.reduce import sample_rows
from fewlabel.labels import UNLABELED
from fewlabel.runtime.progress import stage


class Ensemble(StandaloneLearner):
    """All the supervised and semi-supervised learners, blended. It suits any items."""

    name = "ensemble"

    def solve(self, task: Task) -> Solution:
        if task.has_pixels:
            task = replace(task, x=task.encoder.switch_to_vectors(task.x))
        x, codes, is_tabular = task.x, task.codes, task.encoder.is_tabular
        tried, graphed = trial_rows(codes), graph_rows(codes)
        require_memory_for(x, task.classes, len(tried), len(graphed))
        with stage("Trying the learners"):
            trial = Trial(replace(task, x=x[tried], codes=codes[tried], groups=task.groups[tried]))
        if (tuned := fine_tune(trial, task, tried)) is not None:
            x = tuned  # The distilled model labels any further items, from these vectors.
        has_more = len(tried) < len(x) and tuned is None
        extends = has_more and _has_time_for_all(task, len(tried), len(graphed))
        if extends:
            trial.retest(task, tried)
        finish = Finish(trial, task, tried)

        rows, blend, kept, models = tried, trial.blend, trial.kept, trial.models
        if extends:
            with stage("Labelling every item") as done:
                rows = np.arange(len(x))
                blend, kept, models = extend(trial, task, tried, graphed, done)
                finish.follow(blend, codes)

        def targets(some: Ints | slice) -> Floats:
            given = codes[rows[some]]
            result, known = tempered(finish.scores(blend[some]), kept[some]), given != UNLABELED
            result[known] = tempered(
                one_hot(given[known], task.classes), np.array([1 - finish.doubt])
            )
            return result

        with stage("Distilling the model"):
            taught = sample_rows(np.arange(len(rows)), DISTILLED_ROWS)
            # The supervised models know the labelled items by heart, so the others are the test.
            others = np.flatnonzero(codes[rows] == UNLABELED)
            some = sample_rows(others if len(others) >= FEWEST_COUNTED else taught, COMPARED_ROWS)
            # The learned distance keeps only what parts the classes as wholes. A blend from many
            # items may follow clusters within them, which the plain distance still shows.
            choices = [trial.axes, *[np.eye(len(trial.axes), dtype=np.float32)] * extends]
            copies = [DistilledEnsemble(trial.projection, axes, is_tabular) for axes in choices]
            for copy in copies:
                copy.learn(x, rows[taught], targets(taught), task.seed)
            model = copies[0]
            if extends:
                model = min(copies, key=lambda copy: copy.misfit(x[rows[some]], targets(some)))
            if models:
                model.mix_in(SupervisedPart(models, finish), x[rows[some]], targets(some))
            if finish.decision_weights is not None and len(others) >= FEWEST_COUNTED:
                model.keep_counts(x[rows[some]], targets(some))
            model.distance = DistanceToLabels(x[graphed[codes[graphed] != UNLABELED]], x)
            guesses = model.tempered(x, targets) if len(rows) == len(x) else model(x, task.device)
        return Solution(
            model,
            guesses,
            trial.shares,
            finish.held_out,
            tried,
            0.0,
            finish.decision_weights,
            tuned,
        )


def _has_time_for_all(task: Task, tried: int, graphed: int) -> bool:
    # One more run costs about a third of the trial's six, which ran side by side, and an item
    # outside the graphs a fifth of one inside.
    runs = (graphed + (len(task.x) - graphed) / 5) / tried
    return task.seconds_spent * (1 + runs / 3) < (task.time_budget or np.inf)
