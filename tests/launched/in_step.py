"""Run by torchrun. Each process saves what it held at the end of each training run."""

import os
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
import torch

from fewlabel.errors import DivergenceError, InputError
from fewlabel.methods.graph import graph_distill
from fewlabel.runtime.processes import distributed, team_at_work, together
from fewlabel.store.checkpoint import checkpoints
from fewlabel.training import batches, loop, tuning

sys.path.append(str(Path(__file__).parent.parent))
from samples import NETWORK_METHODS, blobs, quick, stripes

RANK = int(os.environ["RANK"])
runs = []
advance, draw = loop._Run.advance, batches._draw


def watched_advance(run, progress):
    if not runs or runs[-1]["run"] is not run:
        runs.append({"run": run, "first step": run.steps, "batches": []})
    advance(run, progress)


def watched_draw(rows, size):
    runs[-1]["batches"].append(drawn := draw(rows, size))
    return drawn


def program():
    x, y, _ = blobs()
    for name in NETWORK_METHODS:
        quick(name, max_steps=8, random_state=None).fit(x, y)
    quick("pi-model", max_steps=8, target="frozen").fit(x, y)
    quick("fixmatch", max_steps=None, time_budget=0.3, augment=lambda u: u + 1).fit(x, y)
    quick("softmatch", max_steps=3, batch_size=4).fit(*stripes()[:2])
    try:
        quick("supervised", optimizer="sgd", learning_rate=1e12).fit(x, y)
    except DivergenceError:
        print("diverged")

    unbroken = quick("flexmatch").fit(x, y)
    save, loop.MOST_TIME_SAVING = loop._Saver._save, np.inf
    loop._Saver._save = lambda saver: save(saver) if saver.run.steps == 50 else None
    with suppress(KeyboardInterrupt), checkpoints("kept", every=0):
        quick("flexmatch").fit(x, y)
        raise KeyboardInterrupt  # So that the checkpoint of step 50 stays.
    with checkpoints("kept"):
        resumed = quick("flexmatch").fit(x, y)
    np.save("probabilities.npy", [model.label_distributions_ for model in (unbroken, resumed)])


loop._Run.advance, batches._draw = watched_advance, watched_draw
graph_distill.FEWEST_STEPS_PER_ROUND = 4
tuning._own_precision = lambda *_: torch.float16 if RANK else None  # As on unlike machines.
with checkpoints(f"around-{RANK}", every=0) if RANK else nullcontext():
    distributed(program)
    assert not Path("around-1").exists()
held = [entry | {"run": entry["run"].state_dict()} for entry in runs]
torch.save(held, f"process-{RANK}.pt")


def fail_alone():
    if team_at_work().rank == 0:
        raise InputError("Only here.")


def go_on_regardless():
    with suppress(InputError):
        together(fail_alone)
    together(lambda: print("out of step"))


try:
    distributed(go_on_regardless)
except InputError as error:
    Path(f"stopped-{RANK}.txt").write_text(str(error))
