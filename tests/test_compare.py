import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs, quick
from sklearn.datasets import make_moons

import fewlabel
from fewlabel.evaluate.draws import draw_labels, splits
from fewlabel.methods.base import Method

class_codes = st.lists(st.integers(-1, 2), max_size=60).map(lambda c: np.array([0, 1, 2] * 3 + c))


@given(class_codes, st.integers(2, 5))
def test_folds_test_each_label_once_and_train_on_all_else(y, count):
    folds = list(fewlabel.LabeledKFold(count).split(y, y))
    assert sorted(np.concatenate([test for _, test in folds])) == list(np.flatnonzero(y >= 0))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(len(y)))
        assert set(y[train]) >= {0, 1, 2}


def test_too_many_folds_are_refused():
    with pytest.raises(fewlabel.InputError, match="cannot make 5 folds"):
        list(fewlabel.LabeledKFold().split([0] * 6, [0, 0, 1, 1, -1, -1]))


@given(class_codes, st.booleans(), st.integers(0, 9))
def test_a_split_never_shows_a_label_that_it_scores(codes, fully_labelled, seed):
    codes = codes.clip(0) if fully_labelled else codes
    for split in splits(codes, np.arange(len(codes)), 6, seed):
        scored = np.concatenate([split.hidden, split.unseen])
        assert (split.codes[scored] == -1).all()
        assert (codes[scored] >= 0).all()
        assert len(set(scored)) == len(scored)
        assert np.bincount(split.codes[split.codes >= 0]).tolist() == [2, 2, 2]


def test_a_small_class_gives_up_its_turn():
    drawn = draw_labels(np.array([0] + [1] * 20), 6, seed=0)
    assert np.bincount(drawn[drawn >= 0]).tolist() == [1, 5]


def test_methods_and_twins_get_the_same_labels_and_never_the_unseen_items(monkeypatch):
    x, _, truth = blobs()
    seen, fit = [], Method.fit
    monkeypatch.setattr(
        Method, "fit", lambda self, x, y: seen.append((x, pd.notna(y))) or fit(self, x, y)
    )
    fewlabel.compare(x, truth, ["mixture", "poisson"], label_counts=[6], draws=2)
    labelled = [x[known].tobytes() for x, known in seen]
    assert labelled == [labelled[0]] * 4 + [labelled[4]] * 4
    assert labelled[0] != labelled[4]
    assert {(len(known), known.sum()) for _, known in seen} == {(72, 6)}


@pytest.mark.parametrize("labels", [400, 12])
def test_a_graph_beats_its_twin_on_the_moons(labels):
    x, truth = make_moons(400, noise=0.03, random_state=0)
    y = draw_labels(truth, labels, seed=0)
    comparison = fewlabel.compare(x, y, {"mine": quick("spreading")}, label_counts=[4, 8])
    graph, twin = comparison.table.query("labels == 4").itertuples()
    assert (graph.method, graph.twin, twin.twin) == ("mine", False, True)
    assert graph.transductive + graph.inductive < 2 < twin.transductive + twin.inductive
    assert len(comparison.runs) == 12
    assert [axes.get_xlabel() for axes in comparison.plot().axes] == ["Labels"] * 2


def test_more_labels_than_there_are_is_refused():
    with pytest.raises(fewlabel.InputError, match="Only 7 labels"):
        fewlabel.compare(*blobs()[:2], ["mixture"], label_counts=[50])
