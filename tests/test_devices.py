"""Each runs on the CPU, which checks the test, and on this machine's GPU if it has one."""

import numpy as np
import pytest
import torch
from samples import NETWORK_METHODS, blobs, quick, stripes

import fewlabel
from fewlabel import memory
from fewlabel.devices import draws_so_far, find_device, resume_draws, same_draws, seed_draws
from fewlabel.errors import InputError
from fewlabel.store.checkpoint import checkpoints
from fewlabel.training import loop, tuning
from fewlabel.training.augment.names import FOR_ANY_ITEMS, FOR_IMAGES

GPU = find_device("auto").type
NO_GPU = pytest.mark.skipif(GPU == "cpu", reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param(GPU, id="gpu", marks=NO_GPU)])
def device(request):
    return request.param


@pytest.mark.parametrize("name", NETWORK_METHODS)
def test_a_method_learns_there_and_its_model_opens_on_a_cpu(name, device, tmp_path):
    x, y, truth = blobs()
    model = quick(name, device=device).fit(x, y)
    assert next(model.network_.parameters()).device.type == device
    assert model.score(x, truth) > 0.9
    model.save(tmp_path)
    on_cpu = fewlabel.load(tmp_path).set_params(device="cpu")
    np.testing.assert_allclose(on_cpu.predict_proba(x), model.predict_proba(x), atol=1e-2)


@pytest.mark.parametrize("name", ["fixmatch", "gan", "graph-distill"])
def test_float16_learns_images(name, device, monkeypatch):
    monkeypatch.setattr(tuning, "low_precision", lambda _: torch.float16)
    scalers, advance = set(), loop._Run.advance

    def watched(run, progress):
        scalers.update(player.scaler.is_enabled() for player in run.players)
        advance(run, progress)

    monkeypatch.setattr(loop._Run, "advance", watched)
    images, y, truth = stripes(shape=(12, 12))
    model = quick(name, device=device, network="dense", batch_size=8, unlabeled_ratio=1)
    assert model.fit(images, y).score(images, truth) > 0.9
    assert scalers == {True}


@pytest.mark.parametrize("name", FOR_ANY_ITEMS | FOR_IMAGES)
def test_an_augmentation_stays_on_the_device(name, device):
    images = torch.rand(64, 3, 16, 16, device=device)
    changed = (FOR_ANY_ITEMS | FOR_IMAGES)[name](images)
    assert (changed.device, changed.shape) == (images.device, images.shape)
    assert changed.isfinite().all()
    assert not torch.equal(changed, images)


def test_random_numbers_can_be_seeded_and_resumed(device):
    device = find_device(device)
    with same_draws(device):
        seed_draws(device, 1)
        saved, first = draws_so_far(device), torch.rand(9, device=device)
        resume_draws(device, saved)
        again = torch.rand(9, device=device)
        seed_draws(device, 1)
        assert torch.rand(9, device=device).tolist() == again.tolist() == first.tolist()


def test_a_run_begun_there_can_end_on_a_cpu(device, tmp_path, monkeypatch):
    x, y, truth = blobs()
    advance, steps = loop._Run.advance, []

    def stopping_once(run, progress):
        steps.append(run.steps)
        if len(steps) == 50:
            raise KeyboardInterrupt
        advance(run, progress)

    monkeypatch.setattr(loop._Run, "advance", stopping_once)
    monkeypatch.setattr(loop, "MOST_TIME_SAVING", np.inf)
    with pytest.raises(KeyboardInterrupt), checkpoints(tmp_path, every=0):
        quick("softmatch", device=device).fit(x, y)
    with checkpoints(tmp_path):
        assert quick("softmatch", device="cpu").fit(x, y).score(x, truth) > 0.9
    assert steps == [*range(50), *range(49, 60)]


@pytest.mark.parametrize(
    ("name", "settings", "cure"),
    [
        ("supervised", {"hidden": (10**6, 10**6)}, "Lower the widths in hidden"),
        ("gan", {"latent": 10**10}, "generator_hidden or latent"),
        ("vae", {"generator_hidden": (10**10,)}, "generator_hidden or latent"),
        ("fixmatch", {"batch_size": 10**10}, "Lower batch_size or unlabeled_ratio"),
    ],
)
def test_training_that_cannot_fit_in_memory_is_refused(name, settings, cure, device):
    with pytest.raises(InputError, match=cure):
        quick(name, device=device, **settings).fit(*blobs()[:2])


def test_a_containers_limit_counts_as_the_memory_there_is(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "CONTAINER_LIMIT", tmp_path / "memory.max")
    memory.CONTAINER_LIMIT.write_text("max\n")
    assert memory.free_memory() > 0
    memory.CONTAINER_LIMIT.write_text("1000\n")
    assert memory.free_memory() == 0
