"""Given labels that the other labels speak against."""

import math
from typing import NamedTuple

import numpy as np

from fewlabel.arrays import Floats, Ints
from fewlabel.auto.labels_only import labels_only
from fewlabel.encode.encoder import Encoder
from fewlabel.labels import FOLDS, held_out_folds, hide

LISTED_SHARE, FEWEST_LISTED = 0.1, 3


class Doubt(NamedTuple):
    row: int
    guess: int


def doubtful_labels(rows: Ints, guesses: Floats, codes: Ints) -> list[Doubt]:
    """Those that were guessed otherwise while hidden, by how strongly; at most one in ten."""
    lead = guesses.max(1) - guesses[np.arange(len(rows)), codes[rows]]
    listed = np.argsort(-lead)[: max(FEWEST_LISTED, math.ceil(LISTED_SHARE * len(rows)))]
    return [Doubt(int(rows[at]), int(guesses[at].argmax())) for at in listed[lead[listed] > 0]]


def second_opinion(x: Floats, rows: Ints, codes: Ints, classes: int) -> tuple[Ints, Floats]:
    """Quick held-out guesses, for a method that made none. `x` holds the labelled `rows`."""
    present, local = np.unique(codes[rows], return_inverse=True)
    folds = held_out_folds(local, FOLDS, 0) if len(present) > 1 else []
    encoder = Encoder(None, scale=False, keep_images=False)
    x = encoder.fit_transform(x, "cpu")
    guesses = np.zeros((len(rows), classes))
    for fold in folds:
        learners = labels_only(x, hide(local, fold), encoder, 0).values()
        guesses[np.ix_(fold, present)] = np.mean([guess[fold] for guess in learners], axis=0)
    checked = guesses.any(1)
    return rows[checked], guesses[checked]
