import numpy as np
import pytest
import torch
from samples import blobs, quick, stripes
from scipy.special import log_softmax, logsumexp, softmax
from scipy.stats import norm
from torch import nn

import fewlabel
from fewlabel.methods.generative import ospot_vae
from fewlabel.methods.generative.bad_gan import Density
from fewlabel.training.batches import Step, TrainingSet
from fewlabel.training.networks.generators import Decoder, Gaussian

GENERATIVE = ["gan", "bad-gan", "vae", "ospot-vae"]
X, Y = np.array([[2.0, 0, 0], [0.5, 0, -1]]), np.array([0, 2])
U = np.array([[3.0, 0, 0], [0, 2.5, 0], [0.2, 0, 0.6], [0, 1, 4]])
FAKES = np.array([[1.0, 1, 0], [0, -2, 1], [3, 0, 0], [-6, -1, -1]])
LABELED = -log_softmax(X, 1)[[0, 1], Y].mean()


def tensor(array):
    return torch.tensor(array, dtype=torch.float32)


def array(value):
    return value.detach().numpy()


def at_the_last_step(name, **parameters):
    """A method and a step whose network is the identity, so that an item is its own logits."""
    torch.manual_seed(0)
    method, network = fewlabel.create(name, **parameters), nn.Linear(3, 3, bias=False)
    method.input_shape_, method.classes_, network.weight.data = (3,), np.arange(3), torch.eye(3)
    data = TrainingSet(tensor(np.vstack([X, U])), torch.tensor([*Y, -1, -1, -1, -1]), 2, 4)
    step = Step(network, network, method.state(data, network), lambda batch: batch, 1.0, data)
    step.x_rows, step.u_rows = torch.arange(2), torch.arange(2, 6)
    return method, step


def with_fakes(name, **parameters):
    method, step = at_the_last_step(name, latent=2, **parameters)
    method._fakes = lambda _: (tensor(FAKES[:, :2]), tensor(FAKES))
    return method, step


@pytest.fixture
def _no_noise(monkeypatch):
    monkeypatch.setattr(Gaussian, "draw", lambda q: q.mean)


@pytest.mark.parametrize("power", [1, 2])
def test_gan_losses(power):
    method, step = with_fakes("gan", weight=0.5, power=power, fake_logit="zero")
    real, fake = (np.exp(logsumexp(rows, 1)) for rows in (U, FAKES))
    unlabeled = -np.log(real / (real + 1)).mean() - np.log(1 / (fake + 1)).mean()
    assert [t.item() for t in method.terms(step)] == pytest.approx([LABELED, 0.5 * unlabeled])
    matching = (np.abs(U.mean(0) - FAKES.mean(0)) ** power).mean()
    assert method.generator_loss(step).item() == pytest.approx(matching)


def test_the_fake_logit_can_follow_the_runner_up():
    method, logits = fewlabel.create("gan"), np.array([4.0, 1, -2])
    p_fake = softmax([*logits, 1 + np.log(3) + 1])[-1]
    for offset in (0, 50):
        found = torch.sigmoid(-method.real_log_odds(tensor(logits[None] + offset)))
        assert found.item() == pytest.approx(p_fake, rel=1e-4)


def test_bad_gan_terms():
    def regularizer(**weights):
        off = {"pull_away": 0, "inference_weight": 0, "density_weight": 0}
        method, step = with_fakes("bad-gan", **off | weights)
        matching = ((U.mean(0) - FAKES.mean(0)) ** 2).mean()
        return method.generator_loss(step).item() - matching, step.state

    unit = FAKES / np.linalg.norm(FAKES, axis=1, keepdims=True)
    cosines = (unit @ unit.T)[~np.eye(4, dtype=bool)]
    assert regularizer(pull_away=0.8)[0] == pytest.approx(0.8 * (cosines**2).mean(), rel=1e-4)

    found, state = regularizer(inference_weight=2)
    mean, deviation = map(array, Gaussian.from_outputs(state.encoder(tensor(FAKES))))
    surprise = -norm.logpdf(FAKES[:, :2], mean, deviation).mean() - np.log(2 * np.pi) / 2
    assert found == pytest.approx(2 * surprise, rel=1e-4)

    found, state = regularizer(density_weight=3)
    excess = array(state.density(tensor(FAKES)))
    assert 0 < (excess > 0).sum() < 4
    assert found == pytest.approx(3 * excess[excess > 0].mean(), rel=1e-4)


def test_a_tenth_of_real_items_lie_below_the_densitys_zero():
    torch.manual_seed(0)
    density = Density(torch.randn(1000, 4))
    assert (density(torch.randn(2000, 4)) < 0).float().mean() == pytest.approx(0.1, abs=0.04)
    assert (density(torch.randn(50, 4) + 5) < 0).all()


@pytest.mark.parametrize("shape", [(5,), (1, 2, 3)])
def test_a_decoders_surprise_is_a_negative_log_likelihood(shape):
    torch.manual_seed(0)
    decoder, items, codes = Decoder([2, 8], shape, "dense"), torch.rand(9, *shape), torch.rand(9, 2)
    decoder.calibrate(items)
    x, mean = array(items.flatten(1)), array(decoder(codes).flatten(1))
    bernoulli = len(shape) == 3
    log_p = (
        x * np.log(mean) + (1 - x) * np.log(1 - mean)
        if bernoulli
        else norm.logpdf(x, mean, 1.1 * x.std(0))
    )
    assert array(decoder.surprise(codes, items)) == pytest.approx(-log_p.sum(1), rel=1e-4)


def bound(model, item, y, conditional=True):
    item, y = tensor(item[None]), tensor(y[None])
    mean, deviation = model.posterior(item, y if conditional else None)
    mu, variance = array(mean), array(deviation) ** 2
    divergence = 0.5 * (mu**2 + variance - np.log(variance) - 1).sum()
    return model.decoder.surprise(torch.cat([y, mean], 1), item).item() + divergence


@pytest.mark.usefixtures("_no_noise")
@pytest.mark.parametrize("variant", ["m2", "independent"])
def test_vae_loss(variant):
    method, step = at_the_last_step("vae", variant=variant, alpha=0.1)
    nn.init.normal_(step.state.from_class)
    q, m2 = softmax(U, 1), variant == "m2"
    j = np.mean(
        [bound(step.state, x, np.eye(3)[y], m2) for x, y in zip(X, Y, strict=True)]
    ) + np.log(3)
    if m2:
        by_class = np.array([[bound(step.state, u, y) + np.log(3) for y in np.eye(3)] for u in U])
        unlabeled = (q * by_class + q * np.log(q)).sum(1)
    else:
        rebuilt = [bound(step.state, u, y, False) for u, y in zip(U, q, strict=True)]
        unlabeled = rebuilt + (q * np.log(3 * q)).sum(1)
    expected = [2 / 6 * j + 0.1 * LABELED, 4 / 6 * unlabeled.mean()]
    assert [t.item() for t in method.terms(step)] == pytest.approx(expected, rel=1e-4)


@pytest.mark.usefixtures("_no_noise")
def test_ospot_vae_loss(monkeypatch):
    monkeypatch.setattr(ospot_vae, "shuffled", lambda rows: torch.arange(len(rows)).flip(0))
    monkeypatch.setattr(ospot_vae, "draw_shares", lambda alpha, *_: torch.tensor([alpha]))
    monkeypatch.setattr(ospot_vae.F, "gumbel_softmax", lambda logits, _: logits.softmax(1))
    settings = {
        "alpha": (0.9, 0.3),
        "weight": 2,
        "elbo_weight": 0.1,
        "beta": 0.5,
        "entropy_weight": 0,
    }
    method, step = at_the_last_step("ospot-vae", **settings)

    def side(items, y, share, weight):
        def mixed(rows):
            return share * rows + (1 - share) * rows[::-1]

        def posterior(rows):
            return map(array, Gaussian.from_outputs(step.state.posterior(tensor(rows))))

        (mu, sigma), (mixed_mu, mixed_sigma), q = (
            posterior(items),
            posterior(mixed(items)),
            softmax(items, 1),
        )
        r = array(step.state.decoder.surprise(tensor(np.hstack([y, mu])), tensor(items)))
        kl_z = 0.5 * (mu**2 + sigma**2 - np.log(sigma**2) - 1).sum(1)
        kl_y = np.abs((q * np.log(3 * q)).sum(1) - np.log(3))
        m = ((mixed_mu - mixed(mu)) ** 2 + (mixed_sigma - mixed(sigma)) ** 2).sum(1)
        ce = -(mixed(y) * log_softmax(mixed(items), 1)).sum(1)
        return (0.1 * (r + 0.5 * (kl_z + kl_y + m)) + weight * ce).mean()

    expected = [side(X, np.eye(3)[Y], 0.9, 1), side(U, softmax(U, 1), 0.3, 2)]
    assert [t.item() for t in method.terms(step)] == pytest.approx(expected, rel=1e-4)


def test_optimal_match_pairs_the_nearest_posteriors():
    q = Gaussian(tensor([[0], [5], [0.2], [1]]), tensor([[1], [1], [0.01], [1]]))
    assert ospot_vae.nearest_other(q).tolist() == [3, 3, 0, 0]


def test_instance_discrimination_loss_and_bank():
    method = fewlabel.create("instance-knn", dimensions=3, temperature=0.5)
    rows = np.vstack([X, U]) / np.linalg.norm(np.vstack([X, U]), axis=1, keepdims=True)
    data = TrainingSet(tensor(rows), torch.tensor([*Y, -1, -1, -1, -1]), 2, 4)
    step = Step(nn.Identity(), None, method.state(data, None), lambda batch: batch, 1.0, data)
    step.u_rows, step.draw_unlabeled_from = torch.arange(2, 6), lambda rows: None
    bank = array(step.state.bank).copy()
    expected = -log_softmax(rows[2:] @ bank.T / 0.5, 1)[range(4), range(2, 6)].mean()
    assert method.terms(step)[1].item() == pytest.approx(expected, rel=1e-5)
    updated = (bank + rows)[2:]
    assert array(step.state.bank[2:]) == pytest.approx(
        updated / np.linalg.norm(updated, axis=1, keepdims=True), abs=1e-6
    )


def test_instance_knn_votes_in_the_embedding_that_it_gives():
    x, y, _ = blobs()
    model = quick("instance-knn", temperature=0.3).fit(x, y)
    v = model.transform(x)
    votes = np.exp(v @ v[:9].T / 0.3) @ np.eye(3)[y[:9]]
    assert model.predict_proba(x) == pytest.approx(votes / votes.sum(1, keepdims=True), abs=1e-4)


@pytest.mark.parametrize("name", GENERATIVE)
def test_samples_have_the_form_and_units_of_the_items_and_survive_saving(name, tmp_path):
    x, y, _ = blobs()
    x = np.column_stack([x[:, :2], 1e6 + x[:, 2], np.full(len(x), 7.0)])
    model = quick(name).fit(x, y)
    samples = model.sample(200, random_state=0)
    assert samples.shape == (200, 4)
    assert samples.mean(0) == pytest.approx(x.mean(0), abs=4)
    model.save(tmp_path)
    assert (fewlabel.load(tmp_path).sample(200, random_state=0) == samples).all()


@pytest.mark.parametrize("generator", ["dense", "convolutional"])
@pytest.mark.parametrize("name", ["gan", "vae"])
def test_samples_of_images_are_images(name, generator):
    images, y, _ = stripes(shape=(12, 16, 3))
    samples = quick(name, max_steps=2, batch_size=4, generator=generator).fit(images, y).sample(3)
    assert samples.shape == (3, 12, 16, 3)
    assert 0 <= samples.min() < 100 < samples.max() <= 255


@pytest.mark.parametrize("variant", ["m2", "m1+m2"])
def test_a_saved_vae_still_takes_its_pixels_as_bernoulli(variant, tmp_path):
    images, y, _ = stripes()
    model = quick("vae", variant=variant, max_steps=3, network="dense").fit(images, y)
    model.save(tmp_path)
    loaded = fewlabel.load(tmp_path)
    assert (loaded.predict_proba(images) == model.predict_proba(images)).all()
    assert (loaded.sample(3, random_state=0) == model.sample(3, random_state=0)).all()


@pytest.mark.parametrize("variant", ["m2", "m1+m2", "independent", "m1"])
def test_a_vae_draws_the_class_that_is_asked_for(variant, tmp_path):
    x, y, truth = blobs()
    names = np.array(["a", "b", "c", None])
    quick("vae", variant=variant, max_steps=150, latent=4, learning_rate=3e-3).fit(
        x, names[y]
    ).save(tmp_path)
    model = fewlabel.load(tmp_path)
    assert model.score(x, names[truth]) > 0.95
    if variant == "m1":
        assert len(set(model.predict(model.sample(50, random_state=0)))) == 3
        with pytest.raises(fewlabel.InputError, match="M1 knows no classes"):
            model.sample(1, "b")
        return
    assert (model.sample(50, "b", random_state=0)[:, :3].argmax(1) == 1).mean() > 0.8
    with pytest.raises(fewlabel.InputError, match="class"):
        model.sample(1, "d")


@pytest.mark.parametrize("name", GENERATIVE)
def test_a_huge_learning_rate_never_leaves_nan(name):
    x, y, _ = blobs(size=14)
    try:
        model = quick(name, learning_rate=1e6).fit(np.column_stack([x, 1e6 + x[:, 0], 0 * y]), y)
    except fewlabel.errors.DivergenceError:
        return
    assert np.isfinite(model.label_distributions_).all()
