"""Shortcuts for tables of an awkward shape give what the long way would."""

import numpy as np
import pandas as pd
import pytest

from fewlabel import AutoClassifier
from fewlabel.arrays import power_for, sharpen
from fewlabel.auto import settings
from fewlabel.auto.models.trees import Forest
from fewlabel.diagnostics.folds import Folds
from fewlabel.evaluate.draws import draw_labels
from fewlabel.io.parsing import cells


@pytest.mark.parametrize("at_once", [1, 5, 1000])
def test_columns_end_to_end_come_apart_again(monkeypatch, at_once):
    monkeypatch.setattr(cells, "_CELLS_AT_ONCE", at_once)
    table = pd.DataFrame({"a": [" x", None, "y"], "b": [1, 2, 3], "c": [0.5, np.nan, 2]})
    mapped = cells.map_columns(table, pd.Series.tolist)
    assert mapped == {"a": ["x", "", "y"], "b": ["1", "2", "3"], "c": ["0.5", "", "2"]}


@pytest.mark.parametrize("confidence", [0, 0.4, 0.7, 0.95, 1])
def test_the_power_is_the_best_of_all(confidence):
    guesses = np.random.default_rng(0).dirichlet(np.ones(5), 50)
    powers = np.geomspace(0.1, 10, 20).tolist()
    misses = [abs(sharpen(guesses, power).max(1).mean() - confidence) for power in powers]
    assert power_for(guesses, confidence, powers) == powers[np.argmin(misses)]


@pytest.mark.parametrize(("labels_a_class", "folds"), [(2, 2), (6, 3)])
def test_hundreds_of_classes_get_fewer_folds_that_still_test_every_label(labels_a_class, folds):
    codes = np.r_[np.arange(250).repeat(labels_a_class), np.full(100, -1)]
    x = np.random.default_rng(0).normal(size=(len(codes), 12))
    made = Folds(x, codes, np.arange(len(codes)), 0)
    assert len(made.runs) == 1 + folds
    assert sorted(made.rows) == list(range(250 * labels_a_class))


def test_a_forest_tells_apart_more_classes_than_any_of_its_trees():
    rng, labels = np.random.default_rng(0), np.arange(3 * settings.TREE_CLASSES).repeat(2)
    centres = rng.normal(size=(3 * settings.TREE_CLASSES, 8))
    forest = Forest(centres[labels] + rng.normal(0, 0.1, (len(labels), 8)), labels, seed=0)
    assert (forest(centres).argmax(1) == np.arange(len(centres))).all()


def test_the_saved_model_follows_clusters_within_the_classes(monkeypatch):
    monkeypatch.setattr(settings, "TRIAL_UNLABELED", 500)
    rng = np.random.default_rng(0)
    clusters = rng.integers(12, size=3000)
    x, truth = 1.2 * rng.normal(size=(12, 16))[clusters] + rng.normal(size=(3000, 16)), clusters % 2
    model = AutoClassifier(random_state=0).fit(x[:1500], draw_labels(truth[:1500], 50, seed=0))
    assert model.score(x[1500:], truth[1500:]) > (model.transduction_ == truth[:1500]).mean() - 0.02
