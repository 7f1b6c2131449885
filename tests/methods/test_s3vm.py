import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs, quick
from sklearn.datasets import make_circles
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import LinearSVC

import fewlabel
from fewlabel.evaluate.draws import draw_labels
from fewlabel.methods.margin.kernel import KernelFeatures
from fewlabel.methods.margin.svm import INTERCEPT_PENALTY, OneVsRestSVM
from fewlabel.methods.shares import assign_in_shares


def test_the_machines_equal_scikit_learns():
    rng = np.random.default_rng(0)
    x, codes, known = rng.normal(size=(90, 3)), np.arange(90) % 3, np.arange(90) < 20
    x += 2 * np.eye(3)[codes]
    z = np.column_stack([x, np.ones(90)]).astype(np.float32)
    svm = OneVsRestSVM(z, known, 3, cost=2)
    svm.set_unlabeled_cost(0.3)
    svm.train(codes, 300)
    reference = LinearSVC(C=0.5, intercept_scaling=INTERCEPT_PENALTY**-0.5, tol=1e-8)
    reference.fit(x, codes, sample_weight=np.where(known, 2, 0.3))
    assert z @ svm.weights == pytest.approx(reference.decision_function(x), abs=0.01)


def test_with_every_item_a_landmark_the_kernel_is_exact():
    x = blobs()[0]
    features = KernelFeatures(x, x, gamma=2)
    z = features(x)[:, :-1] * features.spread + features.centre
    assert z @ z.T == pytest.approx(rbf_kernel(x, gamma=2 / x.var(0).sum()), abs=0.01)


@given(size=st.integers(1, 9), share=st.floats(0, 1), seed=st.integers(0, 999))
def test_guesses_for_two_classes_are_the_best_in_their_shares(size, share, seed):
    gains, count = np.random.default_rng(seed).normal(size=(size, 2)), round(share * size)
    guesses = assign_in_shares(gains, np.array([count, size - count]) / size)
    leads = gains[:, 0] - gains[:, 1]
    best = max(combinations(range(size), count), key=lambda rows: leads[list(rows)].sum())
    assert tuple(np.flatnonzero(guesses == 0)) == best


def test_guesses_for_many_classes_keep_near_their_shares():
    gains = np.random.default_rng(0).normal(size=(1000, 4)) + np.array([3, 0, 0, -2])
    shares = np.array([0.1, 0.2, 0.3, 0.4])
    assert np.bincount(assign_in_shares(gains, shares)) / 1000 == pytest.approx(shares, abs=0.03)


def test_a_linear_boundary_turns_into_the_gap():
    rng, truth = np.random.default_rng(0), np.arange(400) % 2
    x = rng.normal(size=(400, 2)) * [2, 0.3] + np.outer(truth, [0, 4])
    x[:2], y = [[-1.5, 0], [1.5, 4]], [0, 1] + [-1] * 398
    model = quick("s3vm", kernel="linear", scale=False)
    assert model.twin().fit(x, y).score(x, truth) < 0.95
    assert model.fit(x, y).score(x, truth) == 1


def test_the_kernel_parts_what_no_line_can():
    x, truth = make_circles(400, noise=0.05, factor=0.3, random_state=0)
    y = draw_labels(truth, 10, seed=0)
    assert quick("s3vm").fit(x, y).score(x, truth) > 0.99
    assert quick("s3vm", kernel="linear").fit(x, y).score(x, truth) < 0.75


def test_given_shares_decide_where_there_is_no_gap():
    x, y = np.linspace(0, 1, 200)[:, None], [0] + [-1] * 198 + [1]
    for shares, expected in [("labels", 0.5), ((7, 3), 0.3), ([0.3, 0.7], 0.7)]:
        guesses = quick("s3vm", shares=shares).fit(x, y).transduction_
        assert guesses.mean() == pytest.approx(expected, abs=0.05)
    backwards = quick("s3vm", shares=(7, 3)).fit(x, y[::-1]).transduction_
    assert backwards.mean() == pytest.approx(0.3, abs=0.05)
    with pytest.raises(fewlabel.InputError, match="a number for each class"):
        quick("s3vm", shares=(1, 1, 1)).fit(x, y)


def test_equal_labels_do_not_force_equal_classes():
    truth = (np.arange(500) % 10 == 0).astype(int)
    x = np.random.default_rng(0).normal(size=(500, 2)) + 5 * truth[:, None]
    y = draw_labels(truth, 20, seed=0)
    assert quick("s3vm").fit(x, y).score(x, truth) > 0.99
    assert quick("s3vm", shares="labels").fit(x, y).score(x, truth) < 0.8


def test_fifty_thousand_rows_take_little_memory():
    x, y, truth = blobs(25_000, classes=2, width=20)
    tracemalloc.start()
    guesses = quick("s3vm", stages=1).fit(x, y).transduction_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
    assert (guesses == truth).mean() > 0.99
