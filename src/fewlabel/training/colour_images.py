"""What sets the training on colour images apart: which they are, and how it starts."""

import math
from copy import copy
from dataclasses import replace

import numpy as np
from torch import nn

from fewlabel.arrays import Array
from fewlabel.encode.reduce import sample_rows
from fewlabel.training.batches import TrainingSet
from fewlabel.training.loop import Plan, train
from fewlabel.training.networks.whitened import MAP_SIDE, Whitening
from fewlabel.training.optimizers import Objective, Optimizer

SAMPLED_IMAGES, SAMPLED_VALUES = 500, 10**7
FIRST_BATCH, FIRST_EPOCHS, FEWEST_FIRST_STEPS = 128, 100, 400
"""By then the labels have taught most of what they can."""
FIRST_OPTIMIZER = Optimizer("muon", learning_rate=0.015, weight_decay=0.3)
"""A fresh network and sure labels bear longer steps than guesses do, and few labels need decay."""
MOST_FIRST_SHARE = 0.8
"""Until the labels are learned, a step on them teaches more than one on guesses."""
PASSES_AN_UPDATE = 4
"""Training on an item takes about as long as predicting so many."""


def is_colour(x: Array) -> bool:
    """Whether these are colour images with room for the network. Grey ones may be stored as RGB."""
    fits = x.ndim == 4 and x.shape[1] == 3 and min(x.shape[2:]) >= MAP_SIDE
    return fits and bool(np.ptp(sample_rows(x, SAMPLED_IMAGES), axis=1).any())


def fit_whitening(network: nn.Module, data: TrainingSet) -> None:
    for layer in network.modules():
        if isinstance(layer, Whitening):
            count = min(SAMPLED_IMAGES, math.ceil(SAMPLED_VALUES / data.items[0].numel()))
            layer.calibrate(data.sample(count))


def learn_labels_first(
    network: nn.Module, loss: Objective, data: TrainingSet, plan: Plan, seconds_a_pass: float
) -> tuple[nn.Module, Plan]:
    """Train on the labels alone. Gives what that has learned, and the rest of the `plan`.

    A young network's guesses are mostly wrong, and taught those it stays little better than them.
    `seconds_a_pass` is what predicting all the items takes.
    """
    steps = max(FEWEST_FIRST_STEPS, FIRST_EPOCHS * len(data.labeled_rows) // FIRST_BATCH)
    needed = steps * FIRST_BATCH * PASSES_AN_UPDATE * seconds_a_pass / len(data.items)
    first = replace(
        plan,
        steps=plan.steps and max(1, min(steps, int(MOST_FIRST_SHARE * plan.steps))),
        seconds=plan.seconds and min(needed, MOST_FIRST_SHARE * plan.seconds),
        optimizer=FIRST_OPTIMIZER if plan.optimizer.name == "muon" else plan.optimizer,
        separate_teacher=False,
        description="Learning the labels",
    )
    labeled = copy(data)
    labeled.batch_size = FIRST_BATCH
    return train(network, loss, labeled, first), _gentler_if_short(plan.after(first), first)


def _gentler_if_short(rest: Plan, first: Plan) -> Plan:
    """Long steps undo what was learned, and a stage shorter than the first cannot win it back."""
    pairs = (rest.steps, first.steps), (rest.seconds, first.seconds)
    share = min([1.0, *(own / before for own, before in pairs if own and before)])
    rate = share * rest.optimizer.peak_rate
    return replace(rest, optimizer=replace(rest.optimizer, learning_rate=rate))
