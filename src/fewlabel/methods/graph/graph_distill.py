"""Label propagation on a graph and a small network, each improving the other."""

from time import perf_counter

import numpy as np
import torch
from torch import nn

from fewlabel.arrays import Array, Floats
from fewlabel.encode.reduce import sample_rows
from fewlabel.labels import UNLABELED
from fewlabel.methods.graph.pseudo_label_bank import NEIGHBORS, PseudoLabelBank
from fewlabel.methods.graph.self_taught_bank import SelfTaughtBank, edges_show_classes
from fewlabel.methods.network import Loss, NetworkMethod
from fewlabel.methods.parameters import BelowOne, Count, Positive, Weight
from fewlabel.runtime.processes import team_at_work
from fewlabel.runtime.progress import stage
from fewlabel.training.augment.names import AugmentationSetting
from fewlabel.training.batches import Step, TrainingSet
from fewlabel.training.exchange import follow_first
from fewlabel.training.inference import outputs_and_features
from fewlabel.training.loop import Plan

MOST_NODES, NODES_PER_SECOND = 100_000, 1500
"""The graph holds a sample of the unlabelled items if they are too many, or time is short."""
FEWEST_STEPS_PER_ROUND = 100
LABELS_FOR_PHOTOS = 2
"""A factor on the labelled batch, where nothing else corrects the network."""


class GraphDistill(NetworkMethod):
    """For small images that no pretrained model understands.

    1. Describe each image by its edges, and run Poisson learning on a graph of neighbours.
    2. Train the network, under augmentation, on the given labels and the surest pseudo-labels q:
           L = labeled_weight * mean CE(y, p(x)) + mean CE(q, p(u))
    3. Build a new graph on its last hidden layer, redo q there, and go on with 2.

    Among photos, a graph carries labels no better than the network does. So where the edges of
    colour images do not show their classes, q is the averaged network's own guess.

    Parameters
    ----------
    neighbors
        How many nearest items each item is joined to in the graphs.
    epochs_a_round
        How long step 2 lasts. The rounds end with the run, or once the labels stop moving.
    labeled_weight
        The weight of the given labels' loss, beside the pseudo-labels'.

    References
    ----------
    Calder, Cook, Thorpe and Slepcev (2020). Poisson Learning: Graph Based Semi-Supervised Learning
    at Very Low Label Rates. ICML.

    Iscen, Tolias, Avrithis and Chum (2019). Label Propagation for Deep Semi-supervised Learning.
    CVPR.
    """

    neighbors: Count = NEIGHBORS
    epochs_a_round: Positive = 2.0
    labeled_weight: Weight = 0.3
    augment: AugmentationSetting = "distort"
    batch_size: Count = 16
    unlabeled_ratio: Positive = 7
    learning_rate: Positive | None = 6e-3
    dropout: tuple[BelowOne, BelowOne] = (0.0, 0.1)
    usual_steps: tuple[Count, Count] = (500, 10_000)

    starts_from_labels = True

    def loss(self, step: Step) -> Loss:
        bank = step.state
        self._renew_if_due(bank, step)
        step.draw_unlabeled_from(bank.pool)
        # New items will come undistorted, so a growing share of the batch does too.
        plain = int(len(step.u) * 0.6 * step.progress**2)
        u = torch.cat([step.u[:plain], step.augment(step.u[plain:])])
        x_logits, u_logits = step.forward(step.augment(step.x), u)
        unlabeled = self.cross_entropy(u_logits, bank.targets[step.u_rows]).mean()
        return Loss(self.labeled_weight * self.labeled_loss(x_logits, step), unlabeled, u_logits)

    def state(self, data: TrainingSet, network: nn.Module) -> PseudoLabelBank | SelfTaughtBank:
        if self.is_colour_ and not edges_show_classes(data.items, data.codes.cpu().numpy()):
            return SelfTaughtBank(data, network, self.flips_)
        nodes = int(min(MOST_NODES, NODES_PER_SECOND * max(self.time_budget or np.inf, 1)))
        sampled = sample_rows(np.flatnonzero(data.codes.cpu() == UNLABELED), nodes)
        rows = np.union1d(data.labeled_rows.cpu(), sampled)
        with stage("Propagating the labels"):
            return PseudoLabelBank(data, rows, self.neighbors)

    def _train(self, network: nn.Module, data: TrainingSet, plan: Plan, x: Array) -> Floats:
        start = perf_counter()
        bank = self.state(data, network)
        if isinstance(bank, SelfTaughtBank):
            data.batch_size *= LABELS_FOR_PHOTOS
            self._run(network, data, plan.shortened(perf_counter() - start), bank)
            return self._predict_proba(x)
        # The last revision takes a little less than the first labels did.
        self._run(network, data, plan.shortened(1.6 * (perf_counter() - start)), bank)
        self._revise(bank, self.network_, progress=1)
        result = np.empty((len(x), data.classes))
        result[bank.rows] = bank.probabilities
        if len(others := np.setdiff1d(np.arange(len(x)), bank.rows)):
            result[others] = self._predict_proba(x[others])
        return result

    def _renew_if_due(self, bank: PseudoLabelBank | SelfTaughtBank, step: Step) -> None:
        steps = int(self.epochs_a_round * len(bank.rows) / step.data.unlabeled_size)
        if isinstance(bank, SelfTaughtBank):
            if step.number % max(steps, 1) == 0:
                bank.renew(step)
            return
        round_is_over = (step.number + 1) % max(steps, FEWEST_STEPS_PER_ROUND) == 0
        if round_is_over and step.progress < 0.93 and not bank.is_settled:
            self._revise(bank, step.teacher, step.progress)

    def _revise(self, bank: PseudoLabelBank, network: nn.Module, progress: float) -> None:
        logits, features = outputs_and_features(network, bank.items)
        if team_at_work().rank == 0:
            bank.revise(self.probabilities(logits).numpy(), features.numpy(), progress)
        follow_first(bank)
