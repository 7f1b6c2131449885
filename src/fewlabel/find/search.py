"""Score every item for the wanted class, and the labelled ones as if they had no label."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from fewlabel.arrays import Array, Floats, Ints, normalize_rows
from fewlabel.auto.ensemble import Ensemble
from fewlabel.auto.samples import trial_rows
from fewlabel.auto.task import Predictor, Solution, Task
from fewlabel.find.evidence import Evidence
from fewlabel.find.ranker import CENTRES, Ranker, Space, Views
from fewlabel.labels import NEVER_TESTED, TRAINING_ONLY, UNLABELED
from fewlabel.runtime.parallel import blocks, parallel_map, stack_blocks
from fewlabel.runtime.progress import stage
from fewlabel.store.model import Stored

SUREST = 1e-4
"""`auto`'s probabilities mean nothing nearer than this to 0 or 1."""


class Scorer(Stored, tag="Scorer"):
    """The ranker's score, and `auto`'s log odds if other classes have labels, standardised."""

    def __init__(self, space: Space, ranker: Ranker, auto: Predictor | None, wanted: int) -> None:
        self.space, self.ranker, self.auto, self.wanted = space, ranker, auto, wanted
        self.weights, self.offset = np.ones(2), 0.0

    def ranked(self, x: Floats) -> Floats:
        parts = blocks(len(x), x.shape[1] + CENTRES, 2**22)
        return stack_blocks(lambda part: self.ranker(self.space(x[part])), parts)

    def blend(self, ranked: Floats, guesses: Floats) -> Floats:
        return self._voices(ranked, guesses) @ self.weights - self.offset

    def standardise(self, ranked: Floats, guesses: Floats, trust: float) -> None:
        """`trust`, from 0 to 1, is `auto`'s weight beside the ranker's."""
        voices = self._voices(ranked, guesses)
        self.weights = np.array([1, trust]) / (voices.std(0) + 1e-9)
        self.weights /= (voices @ self.weights).std() + 1e-9
        self.offset = float(voices.mean(0) @ self.weights)

    def __call__(self, x: Floats, device: str) -> tuple[Floats, Floats]:
        """New items' scores, and `auto`'s probability of each class."""
        guesses = self.auto(x, device) if self.auto else _no_guesses(len(x))
        return self.blend(self.ranked(x), guesses), guesses

    def _voices(self, ranked: Floats, guesses: Floats) -> Floats:
        chances = guesses[:, self.wanted].astype(float).clip(SUREST, 1 - SUREST)
        return np.column_stack([ranked, logit(chances)])


class Search(NamedTuple):
    scorer: Scorer
    scores: Floats
    guesses: Floats
    """`auto`'s score for each class. Like `scores`, they are held out for the tested labels."""
    evidence: Evidence
    auto: Solution | None


def search(task: Task, wanted: int, picked: Array) -> Search:
    x, codes = task.x, task.codes
    members, others = codes == wanted, (codes != wanted) & (codes != UNLABELED)
    rows = trial_rows(np.select([members, others], [0, 1], UNLABELED))
    tested = np.isin(np.arange(len(x)), rows) & (members | others)
    # A class that has nothing but corrections must make do with those.
    is_chosen = np.isin(picked, NEVER_TESTED)
    tested &= ~is_chosen | (members & is_chosen[members].all())
    groups = np.where(task.groups == TRAINING_ONLY, task.groups.max() + 1, task.groups)
    evidence = Evidence(members, others, picked, np.where(tested, groups, TRAINING_ONLY), tested)

    guesses, auto = _no_guesses(len(x)), Ensemble().solve(task) if others.any() else None
    if auto:
        guesses, known = auto.probabilities.copy(), np.flatnonzero(members | others)
        guesses[known] = auto.predictor(x[known], task.device)
        held_out, weights = auto.held_out.guesses, auto.decision_weights
        scaled = held_out if weights is None else normalize_rows(held_out * weights)
        guesses[auto.tried[auto.held_out.rows]] = scaled  # As the other items' are.

    with stage("Ranking the items"):
        space = Space(x[rows], task.encoder.is_tabular)
        views = space(x[rows])

        def learn(hidden: Ints) -> Ranker:
            shown = ~np.isin(np.arange(len(rows)), hidden)
            sides = members[rows] & shown, others[rows] & shown
            return Ranker(views, *sides, space.is_tabular, task.seed)

        folds = evidence.folds(rows, task.seed)
        ranker, *blind = parallel_map(learn, [rows[:0], *folds])
        scorer = Scorer(space, ranker, auto.predictor if auto else None, wanted)
        ranked = scorer.ranked(x)
        for fold, one in zip(folds, blind, strict=True):
            ranked[rows[fold]] = one(Views(*(view[fold] for view in views)))
    # `auto` knows the other classes only as far as they have labels that were not hunted.
    scorer.standardise(ranked, guesses, min(1, (others & evidence.fair).sum() / members.sum()))
    return Search(scorer, scorer.blend(ranked, guesses), guesses, evidence, auto)


def _no_guesses(count: int) -> Floats:
    return np.full((count, 2), 0.5)
