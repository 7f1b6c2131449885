"""`auto` on tables whose classes are skewed, or are no clusters."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.tree import ExtraTreeClassifier

import fewlabel
from fewlabel.auto import settings
from fewlabel.auto.lift import decision_weights
from fewlabel.auto.models.columns import OnColumns
from fewlabel.auto.models.trees import Boosting, Forest
from fewlabel.auto.weigh import Stacking
from fewlabel.diagnostics.decision import decide
from fewlabel.diagnostics.prevalence import if_chosen_by_class, if_drawn_by_chance


def auto(x, truth, rows, **parameters):
    y = np.where(np.isin(np.arange(len(truth)), rows), truth, -1)
    return fewlabel.AutoClassifier(random_state=0, **parameters).fit(x, y)


def failures(count=2500):
    """One row in fifteen fails, and hardly any is likelier to fail than not."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(count, 5))
    return x, (rng.random(count) < expit(1.3 * x[:, 0] - 3.3)).astype(int)


def test_a_rare_class_is_found_and_its_probabilities_stay_calibrated(tmp_path):
    x, truth = failures()
    table = pd.DataFrame(x).add_prefix("sensor ")
    names = np.array(["fine", "failed"])[truth]
    result = fewlabel.fit(table.assign(state=pd.Series(names[:400])), label="state")
    predicted, failed = result.predictions[400:], truth[400:] == 1
    flagged = (predicted["label"] == "failed").to_numpy()
    assert 0.4 * failed.sum() < flagged.sum() < 1.5 * failed.sum()
    assert failed[flagged].mean() > 3 * failed.mean()
    confidence = predicted["confidence"].to_numpy()
    assert confidence[flagged].min() < 0.5
    assert confidence[flagged].mean() == pytest.approx(failed[flagged].mean(), abs=0.12)
    recall = result.to_dict()["per_class"]["failed"]["recall"]
    assert recall["low"] <= flagged[failed].mean() <= recall["high"]

    result.save(tmp_path)
    again = fewlabel.predict(tmp_path / "model", table[400:])
    assert (again["label"] == predicted["label"]).mean() > 0.98
    assert (again["label"] == "failed").sum() == pytest.approx(flagged.sum(), rel=0.25)


def test_the_likeliest_class_can_be_had_instead():
    x, truth = failures(1000)
    usual, plain = (auto(x, truth, range(300), favor_rare=favor) for favor in (True, False))
    assert (plain.predict(x) == plain.predict_proba(x).argmax(1)).all()
    assert plain.transduction_.sum() < usual.transduction_.sum()
    assert plain.label_distributions_.mean(0) == pytest.approx(
        usual.label_distributions_.mean(0), abs=0.02
    )


def test_a_class_with_no_clusters_and_few_labels_does_not_collapse():
    rng, truth = np.random.default_rng(1), np.repeat([0, 1, 2], [400, 400, 800])
    x = rng.normal(size=(1600, 6)) * np.where(truth == 2, 3, 0.6)[:, None]
    x[:, 0] += np.array([-2, 2, 0])[truth]
    model = auto(x, truth, np.r_[:35, 400:435, 800:810])
    assert (model.transduction_ == truth).mean() > 0.85


def test_rules_on_categories_are_learned_and_saved(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.choice(list("pqrs"), 1500) for name in "abcdef"})
    truth = ((table["a"] < "r") ^ (table["b"] < "r") | (table["c"] == "p")).astype(int).to_numpy()
    model = auto(table[:1000], truth[:1000], range(300))
    model.save(tmp_path)
    assert (model.transduction_ == truth[:1000]).mean() > 0.97
    assert fewlabel.load(tmp_path).score(table[1000:], truth[1000:]) > 0.97


@given(st.integers(0, 1000), st.integers(2, 6), st.floats(0.2, 3))
def test_lifting_costs_no_more_than_it_may_and_loses_no_class(seed, classes, sureness):
    sizes = np.geomspace(1, 0.05, classes) / sureness
    probabilities = np.random.default_rng(seed).dirichlet(sizes, 400)
    plain, lifted = (decide(probabilities, w) for w in (None, decision_weights(probabilities)))
    assert 0 <= (plain.confidence - lifted.confidence).mean() <= settings.MOST_EXTRA_ERRORS
    assert {*plain.codes} <= {*lifted.codes}


def test_sure_or_even_classes_are_not_lifted():
    even = np.linspace(0.01, 0.99, 200)
    assert decision_weights(np.c_[even, 1 - even]) is None
    assert decision_weights(np.repeat([[0.99, 0.01], [0.01, 0.99]], [190, 10], axis=0)) is None


def test_class_sizes_are_recovered_from_a_model_that_learned_equal_ones():
    rng = np.random.default_rng(0)

    def guesses(truth):
        second = expit(2 * (rng.normal(size=len(truth)) + 2 * truth - 1))
        return np.c_[1 - second, second]

    truth, pool = np.arange(400) % 2, guesses(np.arange(5000) < 500)
    evidence = guesses(truth), truth, np.array([200, 200]), pool
    by_class, by_chance = if_chosen_by_class(*evidence), if_drawn_by_chance(*evidence)
    assert pool[:, 1].mean() > 0.25
    assert by_class.shares[1] == pytest.approx(0.1, abs=0.05)
    assert by_class.log_evidence > by_chance.log_evidence + 10


def test_stacking_finds_the_mixture_that_made_the_labels():
    truth = (np.arange(4000) < 0.75 * 0.1 * 4000 + 0.25 * 0.9 * 4000).astype(int)
    held_out = {"first": np.tile([0.9, 0.1], (4000, 1)), "second": np.tile([0.1, 0.9], (4000, 1))}
    weights = Stacking(held_out, truth, np.ones(4000)).by_learner
    assert weights["first"] == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize(("count", "leeway"), [(400, 1e-7), (200, 0.01)])
def test_the_forest_walks_its_trees_as_scikit_learn_does(count, leeway):
    """Few labels are regressed on, where rounding settles some tied splits the other way."""
    rng = np.random.default_rng(0)
    x, labels = rng.normal(size=(700, 4)).astype(np.float32), rng.integers(3, size=count)
    grower = ExtraTreeClassifier(random_state=np.random.RandomState(7))
    votes = [grower.fit(x[:count], labels).predict_proba(x) for _ in range(settings.TREES)]
    assert np.abs(Forest(x[:count], labels, 7)(x) - np.mean(votes, 0)).mean() < leeway


def test_boosting_learns_a_category_of_hundreds_of_values():
    rng = np.random.default_rng(0)
    values, kinds = rng.integers(200, size=3000), rng.integers(2, size=200)
    x, truth = np.eye(200, dtype=np.float32)[values], kinds[values]
    model = OnColumns(
        lambda *data: Boosting(*data, 0), x[:1500], truth[:1500], (0, 200), [(0, 200)]
    )
    assert (model(x[1500:]).argmax(1) == truth[1500:]).mean() > 0.98


def test_values_with_no_column_count_and_the_estimate_is_for_all_labels(monkeypatch, tmp_path):
    monkeypatch.setattr("fewlabel.encode.tabular.columns.MOST_CATEGORIES", 100)
    monkeypatch.setattr(settings, "TRIAL_LABELED", 300)
    rng = np.random.default_rng(0)
    stores, kinds = rng.integers(400, size=2400), rng.integers(2, size=400)
    table = pd.DataFrame({"store": [f"s{n}x" for n in stores], "noise": rng.normal(size=2400)})
    model = auto(table, truth := kinds[stores], range(2000))
    assert model.encoder_.widths == [102]
    assert (model.transduction_ == truth)[2000:].mean() > 0.97
    assert model.estimate_.low > 0.9
    model.save(tmp_path)
    assert fewlabel.load(tmp_path).score(table[2000:], truth[2000:]) > 0.97


def test_a_small_lopsided_check_sample_does_not_bend_the_classes_sizes():
    rng, truth = np.random.default_rng(0), np.arange(900) % 3
    x = rng.normal(size=(900, 3)) + 1.3 * np.eye(3)[truth]
    check = np.r_[300:345:3, 301:310:3, 302:308:3]  # 15, 3 and 2 of the classes.
    picked = np.where(np.isin(range(900), check), "random", "informative")
    y = np.where(np.isin(range(900), np.r_[:90, check]), truth, -1)
    model = fewlabel.AutoClassifier(random_state=0).fit(x, y, picked)
    assert model.label_distributions_.mean(0).max() < 0.45
