"""FlexMatch (Zhang 2021)."""

import torch
from torch import Tensor, nn

from fewlabel.methods.pseudo_labels.fixmatch import FixMatch
from fewlabel.training.batches import Step, TrainingSet
from fewlabel.training.exchange import record


class FlexMatch(FixMatch):
    """FixMatch with a lower threshold for the classes that it has learned least.

        n_k = the items whose latest guess with max q >= threshold was k
        b_k = n_k / max(max_j n_j, the items with no such guess yet)
        threshold_k = threshold * b_k / (2 - b_k)

    It takes the classes to be of about one size.

    References
    ----------
    Zhang et al. (2021). FlexMatch: Boosting Semi-Supervised Learning with Curriculum Pseudo
    Labeling. NeurIPS.
    """

    def mask(self, confidence: Tensor, guess: Tensor, step: Step) -> Tensor:
        b = step.state(step.u_rows, guess, confident=super().mask(confidence, guess, step))
        return confidence >= (self.threshold * b / (2 - b))[guess]

    def state(self, data: TrainingSet, network: nn.Module) -> nn.Module:
        return Curriculum(data)


class Curriculum(nn.Module):
    def __init__(self, data: TrainingSet) -> None:
        super().__init__()
        self.classes = data.classes
        # The code K stands for no confident guess yet, and K + 1 for a labelled item.
        self.latest = nn.Buffer(torch.full_like(data.codes, data.classes + 1))
        self.latest[data.unlabeled_rows] = data.classes

    def forward(self, rows: Tensor, guess: Tensor, confident: Tensor) -> Tensor:
        """b from the guesses so far; then the confident ones of this batch are recorded."""
        ones = torch.ones_like(self.latest)  # bincount would make a GPU wait.
        counts = ones.new_zeros(self.classes + 2).scatter_add_(0, self.latest, ones)[:-1]
        record(self.latest, rows, torch.where(confident, guess, self.latest[rows]))
        return counts[:-1] / counts.max()
