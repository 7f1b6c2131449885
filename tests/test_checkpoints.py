import shutil
from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from samples import NETWORK_METHODS, blobs, quick, stripes
from torch import nn

from fewlabel.errors import DivergenceError, InputError
from fewlabel.methods.graph import graph_distill
from fewlabel.methods.supervised import Supervised
from fewlabel.store.checkpoint import Checkpoint, checkpoints
from fewlabel.training import loop, tuning

X, Y, _ = blobs()
FIXTURE = Path(__file__).parent / "fixtures" / "checkpoint-1"


@pytest.fixture
def fit(monkeypatch, tmp_path):
    """Fit with checkpoints, perhaps stopping after some steps. Gives the steps that it made."""
    monkeypatch.setattr(loop, "MOST_TIME_SAVING", np.inf)
    advance, write = loop._Run.advance, Checkpoint.write

    def fit(model, x=X, y=Y, stop_at=None):
        made = []

        def counted(run, progress):
            if len(made) == stop_at:
                raise KeyboardInterrupt
            advance(run, progress)
            made.append((run.steps, run.minimizers[0].optimizer.param_groups[0]["lr"]))

        def write_the_last_few(checkpoint, tree):
            if stop_at and len(made) > stop_at - 5:
                write(checkpoint, tree)

        monkeypatch.setattr(loop._Run, "advance", counted)
        monkeypatch.setattr(Checkpoint, "write", write_the_last_few)
        try:
            with checkpoints(tmp_path / "kept", every=0):
                model.fit(x, y)
        except KeyboardInterrupt:
            assert len(made) == stop_at
        return made

    return fit


def assert_resumes(fit, make, x=X, y=Y, stop_at=10):
    straight = fit(unbroken := make(), x, y)
    before, after = fit(make(), x, y, stop_at), fit(resumed := make(), x, y)
    assert before + after == straight
    np.testing.assert_array_equal(resumed.label_distributions_, unbroken.label_distributions_)
    for name in resumed.saved_modules:
        weights = (getattr(model, f"{name}_").state_dict() for model in (resumed, unbroken))
        torch.testing.assert_close(*weights, rtol=0, atol=0)


@pytest.mark.parametrize("name", NETWORK_METHODS)
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(fit, name, tmp_path, monkeypatch):
    monkeypatch.setattr(graph_distill, "FEWEST_STEPS_PER_ROUND", 4)
    assert_resumes(fit, lambda: quick(name, max_steps=20))
    assert not (tmp_path / "kept").exists()


@pytest.mark.parametrize(
    ("name", "settings", "stop_at"),
    [
        ("pseudo-label", {"optimizer": "lee", "averaging": 0}, 10),
        ("fixmatch", {"optimizer": "sgd", "strong_augment": lambda u: u + torch.randn_like(u)}, 10),
        ("pi-model", {"target": "frozen", "batch_size": 2}, 10),
        ("mean-teacher", {"separate_teacher": True}, 10),
        ("supervised", {"pretrain_steps": 8}, 4),
        ("supervised", {"pretrain_steps": 8}, 10),
        ("vae", {"variant": "m1+m2"}, 22),
    ],
)
def test_so_does_one_with_other_settings_or_several_stages(fit, name, settings, stop_at):
    assert_resumes(fit, lambda: quick(name, max_steps=20, **settings), stop_at=stop_at)


@pytest.mark.parametrize("precision", [None, torch.float16])
def test_so_does_a_convolutional_network_in_any_precision(fit, precision, monkeypatch):
    monkeypatch.setattr(tuning, "low_precision", lambda _: precision)
    images, y, _ = stripes(shape=(12, 12))
    settings = {"max_steps": 6, "batch_size": 2, "unlabeled_ratio": 1}
    assert_resumes(fit, lambda: quick("flexmatch", **settings), images, y, stop_at=3)


def test_an_unseeded_run_carries_on_too(fit):
    fit(quick("vat", max_steps=20, random_state=None), stop_at=15)
    assert len(fit(quick("vat", max_steps=20, random_state=None))) == 5


def test_two_unseeded_runs_in_one_block_are_two_runs(tmp_path):
    with checkpoints(tmp_path, every=0):
        one, other = (quick("vat", max_steps=3, random_state=None).fit(X, Y) for _ in range(2))
    assert (one.label_distributions_ != other.label_distributions_).any()


def test_a_run_on_a_time_budget_carries_on_with_the_sample_that_it_began_with(fit, monkeypatch):
    monkeypatch.setattr(graph_distill, "NODES_PER_SECOND", 0.1)
    fit(quick("graph-distill", max_steps=20, time_budget=400), stop_at=15)
    model = quick("graph-distill", max_steps=20, time_budget=600)
    assert len(fit(model)) == 5
    assert model.score(X, blobs()[2]) > 0.9


def test_any_change_that_would_change_the_weights_starts_afresh(fit):
    def steps(x=X, y=Y, name="fixmatch", **changes):
        return len(fit(quick(name, **{"max_steps": 4} | settings | changes), x, y))

    settings = {"augment": lambda batch: batch * 1.01, "network": nn.Linear(4, 3)}
    fit(quick("fixmatch", max_steps=4, **settings), stop_at=3)
    assert steps(x=X[::-1]) == steps(y=np.roll(Y, 3)) == steps(name="uda") == 4
    assert steps(threshold=0.5) == steps(random_state=1) == 4
    assert steps(augment=lambda batch: batch * 1.02) == steps(network=nn.Linear(4, 3)) == 4
    frozen = deepcopy(settings["network"])
    frozen.bias.requires_grad_(False)
    assert steps(network=frozen) == 4
    assert steps() == 1


def test_a_method_of_your_own_carries_on_too(fit):
    class Mine(Supervised):
        pass

    assert_resumes(fit, lambda: Mine(max_steps=20, hidden=(8,), random_state=0))
    fit(Mine(max_steps=20), stop_at=2)
    Mine.state = lambda *_: nn.Linear(1, 1)
    with pytest.raises(InputError, match=r"Mine-.* does not fit this method"):
        fit(Mine(max_steps=20))


def test_a_diverged_run_fails_again_and_is_not_taken_for_a_finished_one(tmp_path):
    for _ in range(2):
        with pytest.raises(DivergenceError), checkpoints(tmp_path, every=0):
            quick("supervised", optimizer="sgd", learning_rate=1e12, max_steps=15).fit(X, Y)


def rewrite(file, **metadata):
    with safe_open(file, "pt") as opened:
        metadata = opened.metadata() | metadata
    save_file({key: tensor.clone() for key, tensor in load_file(file).items()}, file, metadata)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda file: file.write_bytes(b""), "is damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:-9]), "is damaged"),
        (lambda file: file.write_bytes(file.read_bytes()[:-1] + b"?"), "checksum does not match"),
        (lambda file: rewrite(file, tree="{}"), "checksum does not match"),
        (lambda file: rewrite(file, fewlabel_checkpoint="99"), "newer fewlabel"),
    ],
)
def test_a_damaged_or_newer_checkpoint_is_named(fit, tmp_path, harm, message):
    fit(quick("supervised"), stop_at=2)
    (file,) = (tmp_path / "kept").glob("*.safetensors")
    harm(file)
    with pytest.raises(InputError, match=message) as refusal:
        fit(quick("supervised"))
    assert file.name in str(refusal.value)


def test_a_checkpoint_of_format_1_is_still_carried_on(fit, tmp_path):
    shutil.copytree(FIXTURE, tmp_path / "kept")
    model = quick("flexmatch", max_steps=40, hidden=(8,), scale=False)
    made = fit(model, [[0], [1], [9], [10]], [0, -1, -1, 1])
    assert [step for step, _ in made] == [39, 40]
    assert model.predict([[0], [10]]).tolist() == [0, 1]
