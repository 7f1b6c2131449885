"""Which items each stage of `auto` works on, and the memory that it needs."""

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.auto import settings
from fewlabel.encode.reduce import sample_rows
from fewlabel.labels import FOLDS, UNLABELED
from fewlabel.runtime.memory import require_memory
from fewlabel.runtime.parallel import cores


def trial_rows(codes: Ints) -> Ints:
    return _sample(codes, settings.TRIAL_UNLABELED, settings.TRIAL_LABELED)


def graph_rows(codes: Ints) -> Ints:
    most = min(
        settings.GRAPH_ITEMS,
        max(settings.GRAPH_GUESSES // (codes.max() + 1), settings.TRIAL_UNLABELED),
    )
    return _sample(codes, most, most)


def require_memory_for(x: Floats, classes: int, tried: int, graphed: int) -> None:
    """The stages run in turn, so the largest counts. The figures are bytes, from measured peaks."""
    components = min(x.shape[1], settings.COMPONENTS)
    an_item = 4 * x.shape[1] + 24 * components + 1800
    trial = tried * (an_item + 4 * x.shape[1] + classes * (100 + 60 * min(cores(), 1 + FOLDS)))
    following = min(len(x) - graphed, settings.NUMBERS_AT_ONCE // max(settings.COMPONENTS, classes))
    graphs = graphed * (an_item + 70 * classes) + 4 * len(x) * classes + 8 * following * components
    results = len(x) * (60 + 16 * classes)
    require_memory(
        1e8 + max(trial, graphs, results),
        f"Labelling {len(x):,} items with {classes:,} classes",
        "Fit on fewer of the unlabelled items and label the rest with `predict`, or merge classes.",
    )


def _sample(codes: Ints, most_unlabeled: int, most_labeled: int) -> Ints:
    """Rows in order. The labelled ones keep the shares of their classes, and no class is lost."""
    labeled, unlabeled = np.flatnonzero(codes != UNLABELED), np.flatnonzero(codes == UNLABELED)
    given, share = codes[labeled], most_labeled / len(labeled)
    by_class = np.split(labeled[given.argsort(kind="stable")], np.bincount(given).cumsum()[:-1])
    kept = [
        sample_rows(rows, max(settings.FEWEST_A_CLASS, int(share * len(rows)))) for rows in by_class
    ]
    return np.sort(np.concatenate([*kept, sample_rows(unlabeled, most_unlabeled)]))
