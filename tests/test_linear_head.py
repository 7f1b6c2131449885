from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from fewlabel.auto import propose
from fewlabel.auto.learners.learned_distance import LEARNED_CLUSTERING
from fewlabel.auto.learners.linear_head import LINEAR_HEAD
from fewlabel.auto.models.linear import Logistic
from fewlabel.auto.models.ridge import PENALTY, LeaveOneOutRidge
from fewlabel.auto.propose import Geometry, Propagation
from fewlabel.labels import TRAINING_ONLY


def test_each_prediction_is_that_of_a_regression_on_the_other_items():
    rng = np.random.default_rng(0)
    x, targets = 3 + rng.normal(size=(30, 8)), rng.random((30, 2))
    centred, wanted = x - x.mean(0), targets - targets.mean(0)
    plain = Ridge(PENALTY * (centred**2).sum(), fit_intercept=False)
    expected = [
        plain.fit(np.delete(centred, at, 0), np.delete(wanted, at, 0)).predict(centred)[at]
        for at in range(len(x))
    ]
    np.testing.assert_allclose(LeaveOneOutRidge(x)(targets), expected, atol=1e-8)


def test_the_head_learns_from_columns_that_the_graphs_do_not_see(monkeypatch):
    monkeypatch.setattr(propose, "COMPONENTS", 4)
    truth, x = np.arange(800) % 2, np.random.default_rng(0).normal(size=(800, 12)).astype("f")
    x[:, 0] += 2 * truth
    x[:, 4:] = 0.1 * (x[:, 4:] + 2 * truth[:, None])
    codes = np.where(np.arange(800) < 20, truth, -1)
    run = Propagation(Geometry(x, False), codes, Logistic(x[:20], truth[:20])(x))
    graph, head = (
        np.mean(one.learn(run).probabilities.argmax(1) != truth)
        for one in (LEARNED_CLUSTERING, LINEAR_HEAD)
    )
    assert head < graph / 2


@pytest.mark.parametrize(
    ("items", "labels", "classes", "group", "applies"),
    [
        (600, 8, 2, 0, True),
        (400, 8, 2, 0, False),
        (600, 6, 2, 0, False),
        (600, 8, 2, TRAINING_ONLY, False),
        (6000, 80, 20, 0, False),
    ],
)
def test_it_needs_many_texts_and_real_labels_for_few_classes(
    items, labels, classes, group, applies
):
    codes = np.where(np.arange(items) < labels, np.arange(items) % classes, -1)
    task = Mock(codes=codes, classes=classes, groups=np.full(items, group))
    task.encoder.is_tabular = False
    assert LINEAR_HEAD.applies(task) is applies
