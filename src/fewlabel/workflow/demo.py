"""The main job, on the handwritten digits that come with scikit-learn."""

from dataclasses import replace
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_digits

from fewlabel.auto.classifier import AutoClassifier
from fewlabel.evaluate.draws import draw_labels
from fewlabel.labels import UNLABELED
from fewlabel.workflow.fit import fit_into
from fewlabel.workflow.result import Result
from fewlabel.workflow.source import Source

LABELS = 50
NAME = Path("digits.csv")


def run_demo(out: Path, seed: int) -> tuple[Result, float, float]:
    """The result, its true accuracy, and that of the labels alone."""
    pixels, digits = load_digits(return_X_y=True, as_frame=True)
    truth = digits.to_numpy()
    codes = draw_labels(truth, LABELS, seed)
    hidden = codes == UNLABELED
    table = pixels.astype(int).assign(label=pd.Series(codes, dtype="Int64").mask(hidden))
    pictures = 16 - pixels.to_numpy().reshape(-1, 8, 8)  # Dark ink on white.
    dataset = replace(Source(table).read(), source=NAME, pictures=pictures)
    model = AutoClassifier(unlabeled=None, random_state=seed)
    result = fit_into(out, model, Source(table), lambda: dataset)
    alone = AutoClassifier(use_unlabeled=False, random_state=seed).fit(pixels, codes)
    right, right_alone = (m.transduction_.astype(int) == truth for m in (model, alone))
    return result, right[hidden].mean(), right_alone[hidden].mean()
