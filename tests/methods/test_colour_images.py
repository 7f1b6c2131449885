from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.nn import functional as F

import fewlabel
from fewlabel.auto.learners import small_photos
from fewlabel.evaluate.draws import draw_labels
from fewlabel.methods import network
from fewlabel.methods.graph import graph_distill, self_taught_bank
from fewlabel.methods.pseudo_labels.pseudo_label import FORMER_DEFAULTS
from fewlabel.store.checkpoint import checkpoints
from fewlabel.training import colour_images, loop, observer
from fewlabel.training.augment.mirrors import may_be_mirrored
from fewlabel.training.augment.names import for_colour
from fewlabel.training.muon import Muon
from fewlabel.training.networks import classifiers, whitened
from fewlabel.training.networks.winograd import SmallMapConvolution


@pytest.fixture(autouse=True)
def _small_runs(monkeypatch):
    for module in (whitened, classifiers):
        monkeypatch.setattr(module, "WIDTHS", (24, 24, 24))
    monkeypatch.setattr(colour_images, "FIRST_BATCH", 16)


@pytest.fixture
def _as_photos(monkeypatch):
    for module in (graph_distill, small_photos):
        monkeypatch.setattr(module, "edges_show_classes", lambda *_: False)


def waves(count, angles=(0, 90)):
    """Coloured stripes in noise, whose class is their angle's place among `angles`."""
    rng, truth = np.random.default_rng(0), np.arange(count) % len(angles)
    turn = np.deg2rad(np.take(angles, truth) + rng.normal(0, 5, count))[:, None, None]
    y, x = np.mgrid[:16, :16]
    wave = np.sin(x * np.cos(turn) + y * np.sin(turn) + rng.uniform(0, 7, (count, 1, 1)))
    images = wave[..., None] * rng.uniform(20, 80, (count, 1, 1, 3))
    return (128 + images + rng.uniform(-30, 30, images.shape)).astype(np.uint8), truth


def short(name, **parameters):
    return fewlabel.create(
        name, **{"max_steps": 5, "batch_size": 4, "random_state": 0} | parameters
    )


@pytest.mark.parametrize("sides", [(1, 1), (2, 2), (3, 5), (8, 8)])
def test_the_quick_convolution_has_the_plain_ones_outputs_and_gradients(sides):
    layer, maps = SmallMapConvolution(5, 7), torch.randn(3, 5, *sides, requires_grad=True)
    quick, plain = (
        [out, *torch.autograd.grad(out.sin().sum(), [maps, layer.weight])]
        for out in (layer(maps), F.conv2d(maps, layer.weight, padding=1))
    )
    torch.testing.assert_close(quick, plain, atol=2e-3, rtol=0)


def test_whitened_patches_are_uncorrelated():
    images = torch.tensor(waves(100)[0]).permute(0, 3, 1, 2) / 255
    (layer := whitened.Whitening(3, 2)).calibrate(images)
    positive, negative = layer(images).transpose(0, 1).flatten(1).chunk(2)
    components = positive - negative  # gelu(x) - gelu(-x) = x
    torch.testing.assert_close(components @ components.T / 6400, torch.eye(12), atol=0.03, rtol=0)


def test_muon_steps_about_equally_far_in_a_weak_and_a_strong_direction():
    kernel, bias = torch.zeros(2, 2, 1, 1), torch.zeros(2)
    kernel.grad, bias.grad = torch.tensor([[0, 10.0], [-1, 0]]).view(2, 2, 1, 1), torch.ones(2)
    Muon([kernel, bias], lr=0.1).step()
    (still, strong), (weak, _) = kernel.view(2, 2).tolist()
    assert still == 0
    assert strong < 0 < weak
    assert 0.5 < -weak / strong < 2
    assert bias.tolist() == pytest.approx([-0.1, -0.1])


@pytest.mark.parametrize(
    ("angles", "labels", "expected"),
    [
        ((0, 90), 20, True),
        ((45, 135), 20, False),  # Each class is the other's mirror image.
        ((0, 90, 0, 90, 0, 90, 45, 135), 160, False),  # Only two of the classes are.
        ((30, 60), 4, False),  # No image leans the other way.
        ((0, 90), 2, False),  # One label a class shows nothing.
    ],
)
def test_flips_are_found_from_the_data(angles, labels, expected):
    images, places = waves(240, angles)
    truth = np.unique(angles, return_inverse=True)[1][places]
    codes = draw_labels(truth, labels, 0)
    assert may_be_mirrored(torch.tensor(images).permute(0, 3, 1, 2), codes) == expected


def test_only_an_alias_gains_flips():
    assert for_colour("weak+noise", flips=True) == "flip+shift+noise"
    assert for_colour("weak", flips=False) == for_colour("shift", flips=True) == "shift"


def test_only_colour_images_get_the_whitened_network_and_it_is_saved(tmp_path):
    images, truth = waves(60)
    codes = draw_labels(truth, 20, 0)
    model = short("fixmatch", max_steps=20).fit(images, codes)
    assert model.mirrors_
    assert model.score(images, truth) > 0.9
    model.save(tmp_path)
    np.testing.assert_array_equal(
        fewlabel.load(tmp_path).predict_proba(images), model.predict_proba(images)
    )
    twin, grey = model.twin().set_params(max_steps=1), images[..., [0, 0, 0]]
    assert isinstance(twin.fit(images, codes).network_[1], whitened.Whitening)
    assert isinstance(twin.fit(grey, codes).network_[1], torch.nn.Conv2d)


@pytest.mark.parametrize("name", ["gan", "vae", "ospot-vae", "instance-knn", "vat"])
def test_methods_that_look_inside_the_network_take_it_too(name):
    images, truth = waves(24)
    model = short(name, max_steps=2).fit(images, draw_labels(truth, 8, 0))
    assert any(isinstance(layer, whitened.Whitening) for layer in model.network_.modules())


def stopped(monkeypatch, steps, work):
    """Run `work`, and stop it after so many steps."""
    advance, made = loop._Run.advance, iter(range(steps))

    def counted(run, progress):
        if next(made, None) is None:
            raise KeyboardInterrupt
        advance(run, progress)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop._Run, "advance", counted)
        work()


@pytest.mark.usefixtures("_as_photos")
@pytest.mark.parametrize("is_from_an_older_release", [False, True])
def test_a_stopped_run_ends_as_it_began(tmp_path, monkeypatch, is_from_an_older_release):
    images, truth = waves(40)

    def fit():
        with checkpoints(tmp_path, every=0):
            return short("graph-distill", max_steps=15).fit(images, draw_labels(truth, 10, 0))

    monkeypatch.setattr(loop, "MOST_TIME_SAVING", np.inf)
    with monkeypatch.context() as patch:
        if is_from_an_older_release:
            patch.setattr(network, "is_colour", lambda _: False)
        unbroken = fit()
        stopped(monkeypatch, 13, fit)
    np.testing.assert_array_equal(fit().label_distributions_, unbroken.label_distributions_)


def test_pseudo_label_ends_a_stopped_run_under_the_defaults_it_began_with(tmp_path, monkeypatch):
    images, truth = waves(40)

    def fit(**parameters):
        with checkpoints(tmp_path, every=0):
            model = short("pseudo-label", **parameters)
            return model.fit(images[..., 0], draw_labels(truth, 10, 0))

    monkeypatch.setattr(loop, "MOST_TIME_SAVING", np.inf)
    former, fresh = fit(**FORMER_DEFAULTS), fit()
    stopped(monkeypatch, 3, lambda: fit(**FORMER_DEFAULTS))
    resumed = fit()
    np.testing.assert_array_equal(resumed.label_distributions_, former.label_distributions_)
    assert not np.array_equal(fresh.label_distributions_, former.label_distributions_)
    assert resumed.get_params() == fresh.get_params()


@pytest.mark.parametrize(("augment", "is_milder"), [("auto", True), ("strong", False)])
def test_targets_come_from_a_mere_shift_unless_an_augmentation_is_named(augment, is_milder):
    images, truth = waves(24)
    model, views = short("fixmatch", augment=augment, max_steps=2), []
    own_views = model.views
    model.views = lambda step: views.append((step.u, step.weak(step.u))) or own_views(step)
    model.fit(images, draw_labels(truth, 8, 0))
    assert all(torch.isin(weak, plain).all() for plain, weak in views) == is_milder


@pytest.mark.parametrize(("steps", "rate"), [(100, 0.002), (800, 0.008), (5000, 0.008)])
def test_a_stage_shorter_than_the_start_takes_shorter_steps(steps, rate):
    rest = loop.Plan(steps=steps, optimizer=loop.Optimizer("muon", 0.008))
    gentler = colour_images._gentler_if_short(rest, loop.Plan(steps=400))
    assert gentler.optimizer.learning_rate == pytest.approx(rate)


def test_balancing_helps_a_shrunken_class_but_forces_no_sizes():
    guesses = torch.tensor([[0.99, 0.01]] * 8 + [[0.6, 0.4], [0.1, 0.9]])
    balanced = self_taught_bank._balanced(guesses, torch.tensor([0.5, 0.5]))
    assert balanced.argmax(1).tolist() == [0] * 8 + [1, 1]


@pytest.mark.usefixtures("_as_photos")
def test_auto_tests_the_network_for_photos_on_labels_that_it_never_saw(monkeypatch, tmp_path):
    monkeypatch.setattr(graph_distill.GraphDistill, "_plan", few_steps)
    seen, fit = [], graph_distill.GraphDistill.fit
    monkeypatch.setattr(
        graph_distill.GraphDistill, "fit", lambda m, x, y: seen.append(y) or fit(m, x, y)
    )
    images, truth = waves(500)
    codes = draw_labels(truth, 100, 0)
    model = fewlabel.AutoClassifier(random_state=0).fit(images, codes)
    assert model.weights_ == {"graph-distill": 1}
    assert model.held_out_.rows.tolist() == np.flatnonzero((codes >= 0) & (seen[0] < 0)).tolist()
    assert len(model.held_out_.rows) == 20
    assert 0.7 < model.estimate_.low < model.score(images, truth)
    model.save(tmp_path)
    assert (
        fewlabel.load(tmp_path).predict_proba(images[:9]) == model.predict_proba(images[:9])
    ).all()


def few_steps(method, data, module):
    return replace(network.NetworkMethod._plan(method, data, module), steps=30)


def test_the_labels_set_aside_are_fair_and_in_whole_groups_and_test_every_class():
    codes, groups = np.r_[[0] * 60, [1] * 36, [2] * 4, [-1] * 10], np.arange(110) // 2
    aside = small_photos._set_aside(codes, np.arange(20), groups, seed=0)
    assert set(codes[aside]) == set(np.delete(codes, aside)) - {-1} == {0, 1, 2}
    assert aside.min() >= 20
    assert not set(groups[aside]) & set(np.delete(groups, aside))


def test_reproduce_cifar10_carries_on_after_a_stop(run, tmp_path, monkeypatch):
    x, y = waves(40)
    np.savez(tmp_path / "cifar10.npz", x_train=x, y_train=y, x_test=x[:10], y_test=y[:10])
    monkeypatch.setenv("FEWLABEL_DATA", str(tmp_path))
    command = "reproduce", "cifar10", "--quick", "--time-budget", "500", "--methods"
    run(*command, "supervised")
    fitted, fit = [], network.NetworkMethod.fit
    monkeypatch.setattr(
        network.NetworkMethod, "fit", lambda m, *on: fitted.append(m) or fit(m, *on)
    )
    assert "5.27" in run(*command, "supervised,uda").out
    assert [(type(m).__name__, m.time_budget) for m in fitted] == [("UDA", 500)]
    out = Path("fewlabel-cifar10")
    assert pd.read_csv(out / "cifar10-quick.csv")["method"].tolist() == ["supervised", "uda"]
    assert (out / "cifar10-quick-error-against-time.png").exists()


def test_an_observers_time_is_not_taken_from_the_budget(monkeypatch):
    clock, seen = [0.0], []

    def look(_, seconds):
        seen.append(seconds)
        clock[0] += 100

    for module in (loop, observer):
        monkeypatch.setattr(module, "perf_counter", lambda: clock[0])
    with observer.observed(look):
        short("supervised", time_budget=50).fit([[0], [1], [9]], [0, -1, 1])
    assert seen == [0] * 5
