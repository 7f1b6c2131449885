from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from samples import blobs, requests

import fewlabel
from fewlabel import AutoClassifier
from fewlabel.auto.tuned import learner, self_training, sign
from fewlabel.auto.tuned.refine import refined
from fewlabel.auto.tuned.self_training import self_train, surest
from fewlabel.encode.reduce import unit_rows
from fewlabel.encode.text.texts import ENGLISH_MODEL, TextModel
from fewlabel.errors import InputError
from fewlabel.training.fine_tuning.pooling import Tokens

X, Y, TRUTH = requests(labels=3)


@pytest.fixture
def brief(shallow_encoders, monkeypatch):
    """Short runs, and a lead that the few labels cannot overturn."""
    monkeypatch.setattr(self_training, "STEPS_A_ROUND", 2)
    monkeypatch.setattr(learner, "is_promising", lambda *_: True)
    monkeypatch.setattr(learner, "LEAD", 20)


def auto(**options):
    return AutoClassifier(encoder=ENGLISH_MODEL, device="cpu", random_state=0, **options)


def test_pseudo_labels_teach_the_pooling_which_token_tells_the_class():
    rng = np.random.default_rng(0)
    truth, vectors = np.arange(400) % 2, rng.normal(size=(400, 12, 16))
    vectors[..., :2] *= 0.2, 1.5
    vectors[np.arange(400), rng.integers(12, size=400), :2] = np.c_[0 * truth + 3, 8 * truth - 4]
    means = vectors.mean(1)[:, 1]
    first_guess = np.exp(np.c_[-means, means]) / (2 * np.cosh(means))[:, None]
    codes = np.where(np.arange(400) < 10, truth, -1)
    found = self_train(Tokens(list(vectors.astype(np.float16))), codes, first_guess, 0)
    assert found.pooling.query.argmax() == 0
    errors = [np.mean(p.argmax(1) != truth) for p in (first_guess, found.probabilities)]
    assert errors[1] < errors[0] / 2


def test_each_class_gives_its_own_surest_unlabelled_items():
    second = np.array([0.0, 0.1, 0.01, 0.55, 0.6])
    rows = surest(np.c_[1 - second, second], np.array([0, -1, -1, -1, -1]), 0.5)
    assert rows.tolist() == [2, 4]


def test_variance_explained_is_that_between_the_classes():
    x = np.array([[0.0], [2], [4], [6]])
    assert sign.variance_explained(x, np.array([0, 0, 2, 2])) == pytest.approx(16 / 20)


@pytest.mark.parametrize(
    ("items", "telling_view", "wrong", "is_promising"),
    [(1100, 1, 0.3, True), (1100, 0, 0.3, False), (500, 1, 0.3, False), (1100, 1, 0.05, False)],
)
def test_many_texts_whose_wording_tells_hard_classes_are_promising(
    items, telling_view, wrong, is_promising
):
    truth, x = np.arange(items) % 2, np.random.default_rng(0).normal(size=(items, 2))
    x[:, telling_view] += truth
    guessed = np.where(np.arange(40) < 40 * wrong, 1 - truth[:40], truth[:40])
    trial = Mock(blend=np.eye(2)[truth], held_out_blend=np.eye(2)[guessed])
    trial.folds.truth = truth[:40]
    task = Mock(x=x, codes=np.where(np.arange(items) < 40, truth, -1), encoder=Mock(widths=[2]))
    column = Mock(span=slice(0, 1), spelling=[slice(1, 2)])
    assert sign.is_promising(trial, task, column) is is_promising


@pytest.mark.usefixtures("brief")
def test_the_saved_model_encodes_as_training_did(tmp_path, monkeypatch):
    monkeypatch.setattr("fewlabel.training.fine_tuning.pooling.SCALE_SPEED", 15)
    items = pd.concat([X, pd.DataFrame({"text": ["the soup was cold, " * 40]})], ignore_index=True)
    model = auto().fit(items, np.r_[Y, -1])
    assert model.weights_[learner.NAME] > 0.9
    assert sum(model.weights_.values()) == pytest.approx(1)
    assert model.encoder_.embedders["text"].model.pooling.scales.std() > 0.3
    trained = model.encoder_.embedders["text"].model(list(items.text), "cpu")
    model.save(tmp_path / "model")
    monkeypatch.setenv("FEWLABEL_CACHE", str(tmp_path / "empty"))
    loaded = fewlabel.load(tmp_path / "model")
    afresh = loaded.encoder_.embedders["text"].model(list(items.text), "cpu")
    assert (unit_rows(afresh) * trained).sum(1).min() > 0.99
    assert (TextModel(ENGLISH_MODEL)(list(items.text), "cpu") * afresh).sum(1).max() < 0.9
    assert loaded.score(X, TRUTH) > 0.8


@pytest.mark.usefixtures("brief")
def test_a_held_out_label_teaches_neither_its_run_nor_the_pseudo_labels(monkeypatch):
    runs, first_guesses = [], []

    def training(tokens, codes, first_guess, seed):
        first_guesses.append(first_guess)
        return self_train(tokens, codes, first_guess, seed)

    def refining(task, *learned):
        runs.append((task.codes, first_guesses[-1], refined(task, *learned)))
        return runs[-1][2]

    monkeypatch.setattr(self_training, "self_train", training)
    monkeypatch.setattr(learner, "refined", refining)
    tested = auto().fit(X, Y).held_out_
    folds = [(np.flatnonzero(codes != Y), *rest) for codes, *rest in runs[1:]]
    assert np.concatenate([hidden for hidden, *_ in folds]).tolist() == tested.rows.tolist()
    own = np.concatenate([run[hidden] for hidden, _, run in folds])
    assert (own.argmax(1) == tested.guesses.argmax(1)).all()

    # The first label sets the order of the codes, so it must stay.
    hidden, first_guess, run = next(fold for fold in folds if 0 not in fold[0])
    runs.clear()
    auto().fit(X, np.where(np.isin(np.arange(len(Y)), hidden), -1, Y))
    np.testing.assert_allclose(runs[0][1], first_guess, atol=1e-5)
    np.testing.assert_allclose(runs[0][2], run, atol=1e-4)


@pytest.mark.usefixtures("brief")
def test_a_fine_tuned_encoder_that_does_worse_is_left_out(monkeypatch):
    monkeypatch.setattr(learner, "refined", lambda *_: np.eye(2)[1 - TRUTH])
    monkeypatch.setattr(learner, "LEAD", 2)
    with pytest.warns(UserWarning, match="no better than the frozen one"):
        model = auto(fine_tune=True).fit(X, Y)
    np.testing.assert_array_equal(
        model.predict_proba(X), auto(fine_tune=False).fit(X, Y).predict_proba(X)
    )


@pytest.mark.usefixtures("brief")
def test_even_where_it_is_promising_these_do_not_fine_tune(monkeypatch):
    monkeypatch.setattr(learner, "TunedLearner", lambda *_: pytest.fail("It was fine-tuned."))
    for options in ({"fine_tune": False}, {"time_budget": 20}, {"use_unlabeled": False}):
        auto(**options).fit(X, Y)
    fewlabel.compare(X, TRUTH, {"auto": auto()}, label_counts=[6], draws=1)
    fewlabel.suggest(X, Y, encoder=ENGLISH_MODEL)
    monkeypatch.setattr(sign, "TOKENS_A_SECOND", {"cpu": 1})
    auto().fit(X, Y)


@pytest.mark.usefixtures("shallow_encoders")
@pytest.mark.parametrize(("seconds", "has_second"), [(None, False), (75.01, False), (80, True)])
def test_spare_time_buys_a_second_encoder(seconds, has_second):
    model = AutoClassifier(time_budget=seconds, device="cpu", random_state=0).fit(X, Y)
    assert bool(model.encoder_.embedders["text"].second) is has_second
    assert model.score(X, TRUTH) > 0.8


def test_a_table_of_numbers_has_nothing_to_fine_tune():
    with pytest.raises(InputError, match="needs texts or photos"):
        AutoClassifier(fine_tune=True).fit(*blobs(16, 2)[:2])
