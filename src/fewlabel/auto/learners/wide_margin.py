"""In an embedding, a plane can part classes that are not its main clusters."""

import numpy as np

from fewlabel.auto.learner import Guess, SemiSupervisedLearner
from fewlabel.auto.propose import Propagation
from fewlabel.auto.settings import MARGIN_CLASSES, MARGIN_STAGES
from fewlabel.auto.task import Task
from fewlabel.methods.margin.s3vm import S3VM


class WideMargin(SemiSupervisedLearner):
    name = "wide margin"

    def applies(self, task: Task) -> bool:
        return task.classes <= MARGIN_CLASSES and not task.encoder.is_tabular

    def learn(self, run: Propagation) -> Guess:
        machines = S3VM(kernel="linear", stages=MARGIN_STAGES, scale=False)
        machines.fit(run.geometry.components, run.codes)
        return Guess(machines.label_distributions_.astype(np.float32), machines.predict_proba)
