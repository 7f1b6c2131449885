from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fewlabel
from fewlabel.io.named import NamedSet
from fewlabel.methods.base import Method
from fewlabel.reproduce.pixels import prepare
from fewlabel.reproduce.recipes import RECIPES
from fewlabel.reproduce.runs import SavedRuns


@pytest.fixture
def _small_sets(tmp_path, monkeypatch):
    """Noise in the place of each data set, at a quarter of the side."""
    rng = np.random.default_rng(0)
    for name, classes in {"cifar10": 10, "svhn": 10, "cifar100": 20}.items():
        x, y = rng.integers(0, 256, (40, 8, 8, 3), np.uint8), np.arange(40) % classes
        np.savez(tmp_path / f"{name}.npz", x_train=x, y_train=y, x_test=x[:10], y_test=y[:10])
    monkeypatch.setenv("FEWLABEL_DATA", str(tmp_path))


@pytest.mark.usefixtures("_small_sets")
@pytest.mark.parametrize("name", RECIPES)
def test_each_recipe_runs_for_a_few_steps(run, name):
    is_huge = RECIPES[name].parameters.get("network") == "wrn-28-10"  # 36 million weights
    printed = run("reproduce", name, "--quick", *["--set=network=wrn-28-2"] * is_huge).out
    assert f"Published: {RECIPES[name].published:.2f}%" in printed
    assert "not the recipe" in printed
    (runs,) = Path(f"fewlabel-{name}").glob(f"{name}-quick*.csv")
    assert 0 <= pd.read_csv(runs)["error"].item() <= 100


@pytest.mark.usefixtures("_small_sets")
def test_a_finished_run_is_not_made_again(run, monkeypatch):
    arguments = "reproduce", "fixmatch-svhn", "--quick", "--set", "network=cnn"
    printed = run(*arguments).out
    monkeypatch.setattr(Method, "fit", lambda *_: pytest.fail("It was run again."))
    assert run(*arguments).out == printed


def test_with_no_paper_all_are_listed(run):
    printed = run("reproduce").out
    assert all(name in printed for name in ["lee2013", "fixmatch-cifar10", "ospot-vae-cifar100"])


@pytest.mark.usefixtures("_small_sets")
def test_a_run_on_other_pixels_is_not_taken_for_this_one(run, monkeypatch):
    arguments = "reproduce", "mixmatch-svhn", "--quick", "--set", "network=cnn"
    run(*arguments)
    monkeypatch.setitem(RECIPES, "mixmatch-svhn", RECIPES["mixmatch-svhn"]._replace(pixels="plain"))
    run(*arguments)
    assert len(list(Path("fewlabel-mixmatch-svhn/runs").iterdir())) == 2


def test_a_run_of_release_0_3_is_not_made_again():
    saved = SavedRuns(Path(__file__).parents[1] / "fixtures/run-1", NamedSet(*np.zeros((4, 1))))
    then = {"augment": "jitter", "dropout": (0.2, 0.5), "learning_rate": 0.4, "max_steps": 3000}
    then |= {"batch_size": 32, "unlabeled_ratio": 8, "ramp_start": 0.1, "ramp_end": 0.6}
    model = fewlabel.create("pseudo-label", "lee2013", usual_steps=(1000, 3000), **then)
    assert saved.get("run", model, lambda: pytest.fail("It was run again.")) == {"error": 2.5}


def test_only_usb_flips_house_numbers():
    for recipe in RECIPES.values():
        settings = str(fewlabel.create(recipe.method, **recipe.parameters).get_params())
        may_flip = recipe.data != "svhn" or recipe.source == "USB"
        assert ("flip" in settings) == (may_flip and recipe.method != "bad-gan")


@pytest.mark.parametrize(
    ("pixels", "wanted"),
    [("centered", [-0.5, -0.3]), ("signed", [-1, -0.6]), ("contrast", [-1, 1])],
)
def test_pixels_come_at_the_papers_scale(pixels, wanted):
    images = np.array([[[0, 51]], [[7, 7]]], np.uint8)
    train, test = prepare(images, images[::-1], pixels)
    assert train[0, 0] == pytest.approx(wanted)
    assert np.isfinite(train).all()
    assert (test == train[::-1]).all()


def test_whitening_leaves_no_correlation_between_pixels():
    rng = np.random.default_rng(0)
    images = (rng.integers(0, 128, (3000, 1, 1, 1)) + rng.integers(0, 128, (3000, 2, 2, 3))).astype(
        np.uint8
    )
    train, test = prepare(images, images[:5], "whitened")
    assert np.cov(train.reshape(3000, -1).T) == pytest.approx(np.eye(12), abs=0.02)
    assert test == pytest.approx(train[:5], abs=1e-4)

    # Images of mean 0 and variance 1 span 11 directions, each with a variance of 12 / 11.
    train, _ = prepare(images, images[:5], "contrast-whitened")
    assert train.var(0).sum() == pytest.approx(11 * (12 / 11) / (12 / 11 + 0.1), rel=0.01)
