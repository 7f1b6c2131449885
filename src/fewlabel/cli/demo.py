"""`fewlabel demo`: the main job, on the handwritten digits that come with scikit-learn."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from sklearn.datasets import load_digits

from fewlabel.auto.classifier import AutoClassifier
from fewlabel.cli.fit import run_fit
from fewlabel.cli.terminal import say
from fewlabel.dataset.dataset import read_dataset
from fewlabel.evaluate.draws import draw_labels
from fewlabel.labels import UNLABELED

LABELS = 50


def run_demo(out: Path, seed: int) -> None:
    pixels, digits = load_digits(return_X_y=True, as_frame=True)
    truth = digits.to_numpy()
    codes = draw_labels(truth, LABELS, seed)
    hidden = codes == UNLABELED
    say(f"A table of {len(truth):,} handwritten digits, with all but {LABELS} labels hidden.")
    say()
    model = AutoClassifier(random_state=seed)
    with TemporaryDirectory() as scratch:
        table = Path(scratch, "digits.csv")
        labels = pd.Series(codes, dtype="Int64").mask(hidden)
        pixels.astype(int).assign(label=labels).to_csv(table, index=False)
        dataset = read_dataset(table)
    dataset.pictures = 16 - pixels.to_numpy().reshape(-1, 8, 8)  # Dark ink on white.
    run_fit(model, lambda: dataset, [], out)

    alone = model.twin().fit(pixels, codes).transduction_
    right, right_alone = (
        (g.astype(int) == truth)[hidden].mean() for g in (model.transduction_, alone)
    )
    say()
    say(
        f"Checked against the hidden labels: {right:.1%} right, and {right_alone:.1%} from the "
        "labels alone.",
        "bold",
    )
    say("Now try your own data: fewlabel fit FILE")
