"""Each network method's loss against its formula, worked in NumPy on a batch of a few rows.

The network is the identity, so an item is its own logits.
"""

import numpy as np
import pytest
import torch
from scipy.special import softmax
from torch import nn

import fewlabel
from fewlabel.methods.consistency import mixmatch, mixup
from fewlabel.training.batches import Step, TrainingSet

X, Y = np.array([[2.0, 0, 0], [0.5, 0, -1]]), np.array([0, 2])
U = np.array([[5.0, 0, 0], [0, 2.5, 0], [0.2, 0, 0.6], [0, 1, 6]])
ALL = np.vstack([X, U])
TURN = [1, 2, 0]
"""The strong view halves an item and turns its columns."""
STRONG = U[:, TURN] / 2


def p(logits):
    return softmax(logits, axis=-1)


def ce(logits, targets):
    targets = np.eye(3)[targets] if np.ndim(targets) == 1 else targets
    return -(targets * np.log(p(logits))).sum(1)


def mse(a, b):
    return ((a - b) ** 2).mean()


def scaling(factor):
    layer = nn.Linear(3, 3, bias=False)
    layer.weight.data = factor * torch.eye(3)
    return layer


class Bench:
    def __init__(self, name, **parameters):
        self.method, self.network = fewlabel.create(name, **parameters), scaling(1)
        codes = torch.tensor([*Y, -1, -1, -1, -1])
        self.data = TrainingSet(torch.tensor(ALL, dtype=torch.float32), codes, 2, 4)
        self.state = self.method.state(self.data, self.network)

    def step(self, progress=1.0, number=10**9, augment=lambda batch: batch, teacher=None):
        parts = self.network, teacher or self.network, self.state, augment, progress, self.data
        step = Step(*parts, number, lambda batch: batch[:, TURN] / 2)
        step.x_rows, step.u_rows = torch.arange(2), torch.arange(2, 6)
        step.draw_unlabeled_from = lambda rows: None
        return step

    def terms(self, **options):
        return [term.item() for term in self.method.terms(self.step(**options))]


def scaled_in_turn(*factors):
    factors = iter(factors)
    return lambda batch: next(factors) * batch


def close(expected):
    return pytest.approx(expected, rel=1e-4, abs=1e-7)


LABELED = ce(X, Y).mean()


@pytest.mark.parametrize(
    ("ramp", "share"),
    [("gaussian", np.exp(-5 * 0.75**2)), ("linear", 0.25), ("exp", np.exp(5 * (0.25 - 1)))],
)
def test_the_weight_follows_its_ramp(ramp, share):
    bench = Bench("pi-model", weight=8, ramp=ramp, ramp_end=0.4)
    assert [bench.method.w(bench.step(t)) for t in (0.1, 0.4, 0.9)] == close([8 * share, 8, 8])


def test_pi_model():
    gradients = {}
    for target in ("live", "detached"):
        bench = Bench("pi-model", weight=7, target=target)
        labeled, unlabeled = bench.method.terms(bench.step(augment=scaled_in_turn(1, 0.5)))
        assert [labeled.item(), unlabeled.item()] == close([LABELED, 7 * mse(p(ALL), p(ALL / 2))])
        (gradients[target],) = torch.autograd.grad(unlabeled, bench.network.weight)
    assert not torch.allclose(*gradients.values())


def test_pi_model_with_targets_frozen_for_an_epoch():
    bench = Bench("pi-model", weight=1, target="frozen")
    assert bench.terms(number=3)[1] == close(0)
    bench.network = scaling(2)
    assert bench.terms(number=3)[1] == close(mse(p(2 * ALL), p(ALL)))
    assert bench.terms(number=4)[1] == close(0)


@pytest.mark.parametrize("normalize", [False, True])
def test_temporal_ensembling(normalize):
    bench = Bench("temporal-ensembling", weight=7, decay=0.6, normalize=normalize)
    passes = [scaled_in_turn(1, 3), scaled_in_turn(0.5), scaled_in_turn(2)]
    first, second, third = (bench.terms(augment=a, number=n)[1] for n, a in enumerate(passes))
    corrected = (0.6 * 0.4 * p(ALL) + 0.4 * p(ALL / 2)) / (1 - 0.6**2)
    target = 0.6 * p(ALL) + 0.4 * p(ALL / 2) if normalize else corrected
    assert [first, second, third] == close(
        [7 * mse(p(ALL), p(3 * ALL)), 7 * mse(p(ALL / 2), p(ALL)), 7 * mse(p(2 * ALL), target)]
    )


def test_mean_teacher():
    teacher, bench = scaling(3), Bench("mean-teacher", weight=7)
    labeled, unlabeled = bench.method.terms(
        bench.step(augment=scaled_in_turn(1, 0.5), teacher=teacher)
    )
    assert [labeled.item(), unlabeled.item()] == close([LABELED, 7 * mse(p(ALL), p(1.5 * ALL))])
    unlabeled.backward()
    assert teacher.weight.grad is None


def test_vat_finds_the_direction_that_moves_the_output_most():
    torch.manual_seed(0)
    bench = Bench("vat", epsilon=0.5, xi=0.02, iterations=30)
    bench.network.weight.data[2] = 0  # With the third logit fixed, the top direction stands clear.
    bench.data.items[2:] /= 4
    weight, lowest, highest = bench.network.weight.data.numpy(), [], []
    for logits in U / 4 @ weight.T:
        q = p(logits)
        d = np.linalg.eigh(weight.T @ (np.diag(q) - np.outer(q, q)) @ weight)[1][:, -1]
        both_ways = [(q * np.log(q / p(logits + weight @ (e * d)))).sum() for e in (0.5, -0.5)]
        lowest.append(min(both_ways)), highest.append(max(both_ways))
    assert 0.99 * np.mean(lowest) < bench.terms()[1] < 1.01 * np.mean(highest)


def test_vat_shares_its_dropout_mask_and_spares_batch_norm():
    bench = Bench("vat", epsilon=1e-4)
    bench.network = nn.Sequential(nn.BatchNorm1d(3), nn.Dropout(0.5))
    assert bench.terms()[1] < 1e-5
    assert bench.network[0].num_batches_tracked == 2  # The clean pass and the labelled one.


def test_uda():
    q = p(U / 0.4)
    divergences = (q * np.log(q / p(STRONG))).sum(1)
    # The second row passes 0.9 only once it is sharpened, so it must not count.
    assert Bench("uda", threshold=0.9).terms() == close([LABELED, divergences[[0, 3]].sum() / 4])


def test_uda_between_two_strong_views():
    bench = Bench("uda", distance="squared")
    step = bench.step()
    step.strong = scaled_in_turn(1, 0.5)
    assert bench.method.terms(step)[1].item() == close(((p(U) - p(U / 2)) ** 2).sum(1).mean())


@pytest.mark.parametrize(
    ("curve", "a"),
    [
        ("exp", lambda s: np.exp(5 * (s - 1))),
        ("linear", lambda s: s),
        ("log", lambda s: 1 - np.exp(-5 * s)),
    ],
)
def test_training_signal_annealing(curve, a):
    for s in np.linspace(0, 1, 21):
        kept = p(X)[[0, 1], Y] <= 1 / 3 + a(s) * 2 / 3
        assert Bench("uda", annealing=curve).terms(progress=s)[0] == close(ce(X, Y)[kept].mean())


def test_annealing_by_epoch_waits_for_the_epoch_to_end():
    bench = Bench("uda", annealing="linear", anneal_by_epoch=True)
    bench.data.unlabeled_size = 1
    assert bench.terms(progress=0.9, number=7)[0] == close(ce(X, Y)[1])
    assert bench.terms(progress=0.9, number=8)[0] == close(LABELED)


@pytest.fixture
def _fixed_mixing(monkeypatch):
    """Each row's partner is its mirror image in the batch, and every draw of Beta is 0.3."""
    for module in (mixup, mixmatch):
        monkeypatch.setattr(module, "shuffled", lambda rows: torch.arange(len(rows)).flip(0))
    monkeypatch.setattr(torch.distributions.Beta, "sample", lambda _, size: torch.full(size, 0.3))


def mixed(rows, share):
    return share * rows + (1 - share) * rows[::-1]


@pytest.mark.usefixtures("_fixed_mixing")
def test_mixup():
    labeled = ce(mixed(X, 0.3), mixed(np.eye(3)[Y], 0.3)).mean()
    taught, own = (7 * mse(p(mixed(U, 0.3)), mixed(p(f * U), 0.3)) for f in (2, 1))
    assert Bench("mixup", weight=7).terms(teacher=scaling(2)) == close([labeled, taught])
    plain = Bench("mixup", weight=7, teacher=False, mix_labeled=False)
    assert plain.terms(teacher=scaling(2)) == close([LABELED, own])


@pytest.mark.usefixtures("_fixed_mixing")
def test_mixmatch():
    def halve_the_second_view(batch):
        return torch.cat([batch[:4], batch[4:] / 2])

    q = ((p(U) + p(U / 2)) / 2) ** 2
    q /= q.sum(1, keepdims=True)
    items, targets = (
        mixed(np.vstack([X, U, U / 2]), 0.7),
        mixed(np.vstack([np.eye(3)[Y], q, q]), 0.7),
    )
    expected = [ce(items[:2], targets[:2]).mean(), 7 * mse(p(items[2:]), targets[2:])]
    assert Bench("mixmatch", weight=7).terms(augment=halve_the_second_view) == close(expected)


CONFIDENCE, GUESS = p(U).max(1), U.argmax(1)  # 0.987, 0.859, 0.451 and 0.991
ON_STRONG = ce(STRONG, GUESS)


def test_fixmatch():
    assert Bench("fixmatch").terms() == close([LABELED, ON_STRONG[[0, 3]].sum() / 4])
    assert Bench("fixmatch", threshold=0.8, weight=2).terms()[1] == close(
        ON_STRONG[[0, 1, 3]].sum() / 2
    )


def test_flexmatch():
    bench = Bench("flexmatch")
    assert bench.terms()[1] == close(ON_STRONG.mean())  # Every threshold starts at 0.
    # Now n = (1, 0, 1) with 2 unrecorded: b = 1/2, and the threshold 0.95 / 3 passes them all.
    assert bench.terms()[1] == close(ON_STRONG.mean())
    bench.state.latest[3] = 2  # n = (1, 0, 2) with 1 unrecorded: class 2 needs the full 0.95.
    assert bench.terms()[1] == close(ON_STRONG[[0, 1, 3]].sum() / 4)


@pytest.mark.parametrize("cap", [1, 0.4])
def test_freematch(cap):
    def running(value):
        return 0.2 / 3 + 0.8 * value

    g, mean_q = running(CONFIDENCE.mean()), running(p(U).mean(0))
    kept = (min(g, cap) * mean_q / mean_q.max())[GUESS] <= CONFIDENCE
    assert kept.sum() == (3 if cap == 1 else 4)
    a = mean_q / running(np.bincount(GUESS) / 4)
    b = p(STRONG)[kept].mean(0) / np.bincount(STRONG[kept].argmax(1))
    expected = (kept * ON_STRONG).mean() + 0.1 * (a / a.sum() * np.log(b / b.sum())).sum()
    assert Bench("freematch", decay=0.2, fairness=0.1, max_threshold=cap).terms()[1] == close(
        expected
    )


def test_softmatch():
    aligned = p(U) / (0.2 / 3 + 0.8 * p(U).mean(0))
    c = aligned.max(1) / aligned.sum(1)
    mu, v = 0.2 / 3 + 0.8 * c.mean(), 0.2 + 0.8 * c.var(ddof=1)
    weights = np.exp(-(np.minimum(c - mu, 0) ** 2) / (2 * v / 4))
    assert Bench("softmatch", decay=0.2).terms()[1] == close((weights * ON_STRONG).mean())


def test_running_statistics_keep_up_in_a_short_run():
    bench = Bench("freematch")
    for number in range(20):
        bench.terms(number=number)
    assert bench.state.mean[0, 0].item() == pytest.approx(CONFIDENCE.mean(), abs=0.01)
