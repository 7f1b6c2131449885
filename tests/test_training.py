import numpy as np
import pytest
import torch
from torch import nn

from fewlabel.training import tuning
from fewlabel.training.batches import Step, TrainingSet
from fewlabel.training.loop import Plan, train
from fewlabel.training.losses import entropy
from fewlabel.training.networks import classifiers, layers
from fewlabel.training.optimizers import Optimizer
from fewlabel.training.pretrain import DenoisingAutoEncoder, pretrain
from fewlabel.training.schedules import SCHEDULES


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def unlabelled(items):
    return TrainingSet(items, torch.full((len(items),), -1), 8, 64)


def test_lees_update_worked_by_hand():
    weight = nn.Parameter(torch.tensor([1.0]))
    recipe = Optimizer("lee")
    optimizer = recipe.build([weight])

    def update(progress):
        optimizer.param_groups[0].update(recipe.settings_at(progress))
        optimizer.step()

    weight.grad = torch.tensor([2.0])
    update(0.0)
    assert weight.item() == pytest.approx(1 - 0.5 * 1.5 * 2)
    update(0.7)
    assert weight.item() == pytest.approx(-0.5 + 0.99 * -1.5 - 0.01 * 1.5 * 0.998**700 * 2)


def test_entropy_of_sigmoid_outputs_normalises_them_first():
    logits = torch.logit(torch.tensor([[0.6, 0.2]]))
    expected = -0.75 * np.log(0.75) - 0.25 * np.log(0.25)
    assert entropy(logits, "sigmoid").item() == pytest.approx(expected)


@pytest.mark.parametrize("drop", [0.2, 0.5])
def test_dropout_drops_its_share_and_keeps_the_mean(drop):
    layer, ones = layers.Dropout(drop), torch.ones(301, 333)
    assert (layer(ones) == 0).float().mean() == pytest.approx(drop, abs=0.01)
    assert layer(ones).mean() == pytest.approx(1, abs=0.02)
    assert torch.equal(layer.eval()(ones), ones)


@pytest.mark.parametrize("bounded", [True, False])
def test_auto_encoder_loss_is_the_papers_formula(bounded):
    layer, x = nn.Linear(3, 2), torch.rand(5, 3)
    rebuilt = torch.sigmoid(x @ layer.weight.T + layer.bias) @ layer.weight
    r = torch.sigmoid(rebuilt)
    expected = -(x * r.log() + (1 - x) * (1 - r).log()) if bounded else (rebuilt - x) ** 2
    found = DenoisingAutoEncoder(layer, nn.Sigmoid(), (0, 0), bounded)(x)
    assert torch.allclose(found, expected.sum(1), atol=1e-6)


def test_pretraining_trains_each_hidden_layer_to_rebuild_its_input():
    items = (torch.rand(400, 3) @ torch.randn(3, 20) > 0).float()
    network = classifiers.dense(classifiers.Design((20,), 2, (32, 16)))
    before = [network[at].weight.clone() for at in (2, 5, 8)]

    def loss():
        return DenoisingAutoEncoder(network[2], network[3], (0, 0), True)(items).mean()

    untrained = loss()
    pretrain(network, unlabelled(items), Plan(steps=400), (0.3, 0))
    assert loss() < untrained / 2
    unchanged = [
        torch.equal(network[at].weight, w) for at, w in zip((2, 5, 8), before, strict=True)
    ]
    assert unchanged == [False, False, True]


def test_a_clean_guess_has_no_dropout_and_normalises_by_its_own_batch():
    network = nn.Sequential(nn.Dropout(0.5), nn.BatchNorm1d(1, affine=False))
    data = unlabelled(torch.tensor([[49.0], [51.0]]))
    step = Step(network, network, None, torch.clone, 0, data)
    assert step.predict(data.items).ravel().tolist() == pytest.approx([-1, 1], abs=1e-4)
    assert network[1].running_mean == 0
    assert all(layer.training for layer in network)


def test_the_average_takes_batch_norm_statistics_and_the_state_is_trained():
    network, state = nn.Sequential(nn.BatchNorm1d(2), nn.Linear(2, 1)), nn.Linear(1, 1)
    before = state.weight.clone()

    def loss(step):
        assert step.network.training
        step.predict(step.u)
        return step.state(step.network(step.u)).square().mean()

    plan = Plan(steps=100, averaging=0.999)
    average = train(network, loss, unlabelled(torch.randn(200, 2) + 50), plan, state)
    assert average is not network
    assert average[0].running_mean.tolist() == pytest.approx([50, 50], abs=0.5)
    assert not torch.equal(state.weight, before)


def test_progress_follows_steps_or_the_clock_whichever_is_ahead():
    assert [Plan(steps=4).progress(n, 99) for n in range(4)] == [0.125, 0.375, 0.625, 0.875]
    assert [Plan(steps=None, seconds=4).progress(n, n + 1) for n in range(4)] == [0, 0.5, 0.75, 1]
    assert [Plan(steps=10, seconds=4).progress(n, 2) for n in (1, 9)] == [0.5, 0.95]


def test_the_adversary_moves_only_the_state_and_the_loss_only_the_network():
    network, state = nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False)

    def pull_both_to(goal):
        return lambda step: ((network.weight - goal) ** 2 + (state.weight - goal) ** 2).sum()

    plan = Plan(steps=200, optimizer=Optimizer("sgd", 0.05, 0), adversary=pull_both_to(-2))
    train(network, pull_both_to(3), unlabelled(torch.zeros(4, 1)), plan, state)
    assert (network.weight.item(), state.weight.item()) == pytest.approx((3, -2), abs=0.01)


def test_a_separate_teacher_starts_from_weights_of_its_own():
    def gap(separate):
        network, plan = nn.Linear(9, 9), Plan(steps=2, averaging=0.9, separate_teacher=separate)
        data = unlabelled(torch.randn(9, 9))
        teacher = train(network, lambda step: step.network(step.u).mean(), data, plan)
        return (teacher.weight - network.weight).abs().mean()

    assert gap(False) < 0.01 < 0.1 < gap(True)


def test_the_papers_learning_rate_schedules():
    assert SCHEDULES["part-cosine"](0.5) == pytest.approx(np.cos(7 * np.pi / 32))
    laine = [SCHEDULES["ramps"](epoch / 300) for epoch in (0, 40, 80, 250, 275)]
    assert laine == pytest.approx(np.exp([-5, -1.25, 0, 0, -12.5 / 4]))
    assert SCHEDULES["long-cosine"](225 / 400) == pytest.approx(0.5)
    assert SCHEDULES["last-linear"](480 / 500) == pytest.approx(0.5)
    feng = [SCHEDULES["tenfold-steps"](epoch / 600) for epoch in (399, 401, 501, 551)]
    assert feng == pytest.approx([1, 0.1, 0.01, 0.001])


def test_a_module_that_cannot_take_a_faster_form_keeps_its_own(monkeypatch):
    class Viewing(nn.Conv2d):
        def forward(self, images):
            return super().forward(images).view(len(images), -1)

    class Offset(nn.Conv2d):
        def forward(self, images):
            return super().forward(images + 1000).flatten(1)

    def is_channels_last(module):
        return not tuning.channels_last(module, (3, 8, 8)).weight.is_contiguous()

    assert is_channels_last(Offset(3, 4, 3))
    assert not is_channels_last(Viewing(3, 4, 3))
    monkeypatch.setattr(tuning, "low_precision", lambda _: torch.bfloat16)
    assert tuning.mixed_precision(Viewing(3, 4, 3), torch.rand(8, 3, 8, 8))
    assert not tuning.mixed_precision(Offset(3, 4, 3), torch.rand(8, 3, 8, 8))
