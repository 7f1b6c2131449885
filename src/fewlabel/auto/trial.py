"""Run every learner, on all the labels and with some held out, and blend them by the outcome."""

import numpy as np

from fewlabel.arrays import Floats, Ints, normalize_rows
from fewlabel.auto.labels_only import LABELS_ONLY, labels_only
from fewlabel.auto.novelty import kept_by_flow
from fewlabel.auto.propose import Proposals, Proposer
from fewlabel.auto.sizes import size_corrections, size_weights
from fewlabel.auto.weigh import Ballot
from fewlabel.diagnostics.folds import Folds, Run
from fewlabel.encode.encoder import Encoder
from fewlabel.runtime.parallel import parallel_map


class Trial:
    """The learners, weighed by cross-validation on the given labels.

    Attributes
    ----------
    blend, kept
        For every item, from all the labels: the blend, and how much of its confidence it may keep.
    held_out_blend
        The same blend for each held-out item of `folds`.
    importance
        How much each held-out item of `folds` counts.
    baseline, ballot
        The weighing of the labels-only learners, and that of all learners.
    projection, axes
        The learned distance.
    """

    def __init__(
        self, x: Floats, codes: Ints, groups: Ints, encoder: Encoder, seed: int, use_unlabeled: bool
    ) -> None:
        self.encoder, self.seed = encoder, seed
        self.folds = folds = Folds(x, codes, groups, seed)
        first_guesses = self._weigh_labels_only(x)
        proposer = Proposer(x, encoder.is_tabular)
        if use_unlabeled:
            whole, held_out = self._cross_validate(proposer, first_guesses)
        else:  # The saved model and the confidence still rest on how the items lie.
            whole, held_out = proposer(codes, first_guesses[0], wanted=()), {}

        predicted = whole.by_learner["smoothing"].argmax(1)
        self.importance = size_weights(folds.truth, predicted, codes.max() + 1)
        held_out = {LABELS_ONLY: folds.held_out(first_guesses), **held_out}
        head_starts = proposer.head_starts(whole.by_learner)
        self.ballot = Ballot(held_out, folds.truth, self.importance, head_starts)
        self.blend = self.ballot.blend({LABELS_ONLY: first_guesses[0], **whole.by_learner})
        self.held_out_blend = self.ballot.held_out_blend()
        self.corrects_sizes = use_unlabeled and encoder.is_tabular
        if self.corrects_sizes:
            corrections = size_corrections(self.blend, codes)
            self.blend = normalize_rows(self.blend * corrections)
            self.held_out_blend = normalize_rows(self.held_out_blend * corrections)
        self.kept = kept_by_flow(self.blend.argmax(1), whole.flow)
        self.projection, self.axes = proposer.projection, whole.axes

    def _weigh_labels_only(self, x: Floats) -> list[Floats]:
        """Sets `baseline`, and gives its blend in each run."""
        folds = self.folds
        runs = parallel_map(lambda r: labels_only(x, r.codes, self.encoder, self.seed), folds.runs)
        held_out = {name: folds.held_out(run[name] for run in runs) for name in runs[0]}
        self.baseline = Ballot(held_out, folds.truth, np.ones(len(folds.truth)))
        return [self.baseline.blend(guesses) for guesses in runs]

    def _cross_validate(
        self, proposer: Proposer, first_guesses: list[Floats]
    ) -> tuple[Proposals, dict[str, Floats]]:
        """What is proposed from all the labels, and each learner's held-out guesses."""

        def propose(run: Run, first_guess: Floats) -> Proposals:
            proposed = proposer(run.codes, first_guess)
            if not len(run.hidden):
                return proposed
            # With hundreds of classes, all guesses of all runs would take gigabytes.
            hidden = {name: p[run.hidden] for name, p in proposed.by_learner.items()}
            return proposed._replace(by_learner=hidden)

        tasks = zip(self.folds.runs, first_guesses, strict=True)
        whole, *folded = parallel_map(lambda task: propose(*task), tasks)
        return whole, {
            name: np.concatenate([guesses[:0], *(run.by_learner[name] for run in folded)])
            for name, guesses in whole.by_learner.items()
        }
