import tracemalloc

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from scipy import sparse
from sklearn.datasets import load_digits, make_moons

from fewlabel import AutoClassifier, load
from fewlabel.auto import extend, propose, samples, settings
from fewlabel.auto.calibrate import Calibration
from fewlabel.auto.sizes import match_sizes
from fewlabel.auto.weigh import EnsembleWeights
from fewlabel.encode import encoder
from fewlabel.encode.text import ngrams
from fewlabel.errors import InputError
from fewlabel.evaluate.draws import draw_labels


def fitted(x, y, **parameters):
    return AutoClassifier(random_state=0, **parameters).fit(x, y)


def test_digits_are_labelled_better_than_by_the_labels_alone_and_honestly():
    x, truth = load_digits(return_X_y=True)
    old = np.arange(len(x)) % 4 > 0
    y = draw_labels(truth[old], 60, seed=0)
    model, alone = fitted(x[old], y), fitted(x[old], y, use_unlabeled=False)
    right = (model.transduction_ == truth[old])[y < 0].mean()
    assert 1 - right < 0.6 * (alone.transduction_ != truth[old])[y < 0].mean()
    assert model.unlabeled_helped_
    assert model.estimate_.low <= right <= model.estimate_.high
    assert model.label_distributions_.max(1)[y < 0].mean() == pytest.approx(right, abs=0.07)
    assert model.score(x[~old], truth[~old]) > right - 0.025


def test_clusters_that_are_not_the_classes_do_no_harm():
    rng = np.random.default_rng(0)
    side = rng.normal(size=1500)
    clusters = 6 * rng.normal(size=(8, 12))[rng.integers(8, size=1500)] + rng.normal(
        size=(1500, 12)
    )
    x, truth = np.column_stack([side, clusters]), (side > 0).astype(int)
    y = draw_labels(truth, 50, seed=0)
    errors = [
        (fitted(x, y, use_unlabeled=use).transduction_ != truth).mean() for use in (True, False)
    ]
    assert errors[0] < errors[1] + 0.015


def test_labels_that_mean_nothing_get_a_low_estimate_and_low_confidence():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=900)
    y = draw_labels(truth, 60, seed=0)
    model = fitted(blobs(300)[0], y)
    assert model.estimate_.low < 1 / 3 < model.estimate_.high < 0.75
    assert model.label_distributions_.max(1)[y < 0].mean() < 0.5


def test_a_rare_class_is_not_inflated_by_equal_labels():
    rng = np.random.default_rng(0)
    truth = (np.arange(2000) < 150).astype(int)
    x = rng.normal(size=(2000, 5)) + 2.2 * truth[:, None]
    assert fitted(x, draw_labels(truth, 20, seed=0)).transduction_.mean() < 0.1


def test_items_unlike_every_labelled_class_get_a_low_confidence():
    x, y, truth = blobs(100, classes=4, labels=5)
    model = fitted(x, np.where(y == 3, -1, y))
    confidence = model.label_distributions_.max(1)
    assert np.median(confidence[truth < 3]) > 0.9
    assert np.median(confidence[truth == 3]) < 0.55
    assert model.predict_proba([[80, 0, 0, 0], [0, -30, 5, 1e9]]).max() < 0.45


def test_a_digit_that_nobody_labelled_gets_a_lower_confidence():
    x, truth = load_digits(return_X_y=True)
    y = draw_labels(truth, 100, seed=0)
    confidence = fitted(x, np.where(y == 4, -1, y)).label_distributions_.max(1)
    assert np.median(confidence[truth == 4]) < 0.6 < 0.9 < np.median(confidence[truth != 4])


def test_a_large_clear_class_keeps_a_high_confidence():
    x, _, truth = blobs(400, width=30)
    kept = (truth == 2) | (np.arange(1200) < 750)
    model = fitted(x[kept], draw_labels(truth[kept], 15, seed=0))
    assert np.quantile(model.label_distributions_[truth[kept] == 2, 2], 0.2) > 0.9


def test_an_estimate_needs_two_labels_a_class():
    assert fitted(*blobs(labels=1)[:2]).estimate_ is None
    estimate = fitted(*blobs(labels=2)[:2]).estimate_
    assert 0.3 < estimate.low < 0.85 < estimate.high


def test_no_help_is_claimed_where_the_labels_suffice():
    assert fitted(*blobs(labels=8)[:2]).unlabeled_helped_ is False


@pytest.mark.parametrize("time_budget", [None, 1e-3])
def test_items_beyond_the_trial_are_labelled_too(monkeypatch, time_budget):
    monkeypatch.setattr(settings, "TRIAL_UNLABELED", 100)
    monkeypatch.setattr(settings, "TRIAL_LABELED", 40)
    x, y, truth = blobs(200, labels=30)
    assert (fitted(x, y, time_budget=time_budget).transduction_ == truth).all()


def test_weights_favour_the_better_learner_but_no_item_votes_for_itself():
    truth = np.zeros(20, int)
    good, bad = np.tile([0.9, 0.1], (2, 20, 1))
    bad[:8] = [0.1, 0.9]
    assert EnsembleWeights({"good": good, "bad": bad}, truth, np.ones(20)).by_learner["good"] > 0.99
    bad[1:] = good[1:]
    weights = EnsembleWeights({"good": good, "bad": bad}, truth, np.ones(20))
    assert weights.held_out_blend(np.arange(20))[0] == pytest.approx([0.5, 0.5])


def test_calibration_learns_from_many_labels_and_keeps_the_predicted_class():
    guesses = np.tile([0.97, 0.02, 0.01], (1000, 1))
    calibrated = Calibration(guesses, (np.arange(1000) < 300).astype(int), np.ones(1000))(guesses)
    assert calibrated[0, 0] == pytest.approx(0.7, abs=0.02)


def test_match_sizes_reaches_the_sizes():
    guesses = np.random.default_rng(0).dirichlet(np.ones(3), 500)
    assert match_sizes(guesses, np.array([0.7, 0.2, 0.1])).mean(0) == pytest.approx(
        [0.7, 0.2, 0.1], abs=1e-3
    )


@pytest.mark.parametrize(("name", "most_errors"), [("pendigits", 0.1), ("waveform", 0.2)])
def test_real_tables(public_data, name, most_errors):
    table = pd.read_csv(public_data / "tables" / f"{name}.csv.gz").head(4000)
    truth = table.pop("label").to_numpy()
    assert (fitted(table, draw_labels(truth, 100, 0)).transduction_ != truth).mean() < most_errors


def test_a_column_of_years_is_no_sign_of_an_embedding():
    rng = np.random.default_rng(0)
    truth = np.arange(300) % 2
    x = np.column_stack(
        [rng.normal(2 * truth, 0.3), rng.normal(0, 20, (300, 8)), 2020 + rng.integers(5, size=300)]
    )
    assert (fitted(x, draw_labels(truth, 30, seed=0)).transduction_ == truth).mean() > 0.95


def test_repeated_labelled_rows_do_not_flatter_the_estimate():
    estimates = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x, y = rng.normal(size=(300, 5)), np.full(300, -1)
        x[20:40], y[:40] = x[:20], np.tile(rng.permutation(20) % 2, 2)
        estimates.append(fitted(x, y).estimate_.accuracy)
    assert np.mean(estimates) < 0.65


def test_an_item_with_every_cell_blank_gets_a_low_confidence():
    x, y, _ = blobs()
    assert fitted(x, y).predict_proba([[np.nan] * 4]).max() < 0.55


@pytest.fixture
def small_samples(monkeypatch):
    monkeypatch.setattr(settings, "TRIAL_UNLABELED", 400)
    monkeypatch.setattr(settings, "GRAPH_ITEMS", 800)


@pytest.mark.usefixtures("small_samples")
def test_a_cluster_that_tips_on_the_larger_graph_keeps_the_class_it_had_in_the_trial(monkeypatch):
    x, truth = make_moons(2000, noise=0.05, random_state=0)
    blend = extend._blend

    def tipped(run, weights):
        """Every learner that runs again leans to the second class."""
        again = {one: w for one, w in weights.items() if not isinstance(one, extend.TrialBlend)}
        carried = {one: w for one, w in weights.items() if one not in again}
        return blend(run, carried) + sum(again.values()) * np.array([0.4, 0.6], np.float32)

    monkeypatch.setattr(extend, "_blend", tipped)
    model = fitted(x, y := draw_labels(truth, 20, seed=0))
    assert (model.transduction_ != truth)[samples.graph_rows(y)].mean() < 0.02


@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize("kind", ["moons", "clouds", "embedding", "one telling column"])
def test_items_outside_the_graphs_are_labelled_as_well_as_those_inside(kind):
    rng = np.random.default_rng(0)
    x, truth = make_moons(4000, noise=0.08, random_state=0)
    if kind != "moons":
        shift = 5 * np.eye(20)[0] if kind == "one telling column" else np.full(20, 0.9)
        x = rng.normal(size=(4000, 20)) + truth[:, None] * shift
    if kind == "embedding":
        x /= np.linalg.norm(x, axis=1, keepdims=True)
    y = draw_labels(truth, 30, seed=0)
    model, inside = fitted(x, y), np.isin(np.arange(4000), samples.graph_rows(y))
    wrong, confidence = model.transduction_ != truth, model.label_distributions_.max(1)
    assert inside.sum() == 830
    assert wrong[~inside].mean() < min(wrong[inside].mean() + 0.02, 0.2)
    assert confidence[~inside].mean() == pytest.approx(confidence[inside].mean(), abs=0.02)
    assert model.label_distributions_.sum(1) == pytest.approx(1)


@pytest.mark.usefixtures("small_samples")
def test_a_class_with_no_label_gets_a_low_confidence_outside_the_graphs_too():
    x, y, truth = blobs(800, classes=4, labels=5)
    confidence = fitted(x, np.where(y == 3, -1, y)).label_distributions_.max(1)
    assert np.quantile(confidence[truth == 3], 0.8) < 0.6 < np.quantile(confidence[truth < 3], 0.2)


@pytest.mark.usefixtures("small_samples")
def test_fit_and_predict_hold_little_more_than_the_encoded_items():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=60_000)
    x = rng.standard_normal((60_000, 400), np.float32) + np.float32(0.5) * truth[:, None].astype(
        "f"
    )
    tracemalloc.start()
    predicted = fitted(x, draw_labels(truth, 30, seed=0)).predict(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3.5 * x.nbytes
    assert (predicted == truth).mean() > 0.99


def test_what_cannot_fit_is_refused_before_any_learner_runs(monkeypatch):
    monkeypatch.setattr("fewlabel.runtime.memory.free_memory", lambda: 3 * 10**8)
    monkeypatch.delattr("fewlabel.auto.ensemble.Trial")
    with pytest.raises(InputError, match=r"8,000 items with 1,000 classes needs.*merge classes"):
        fitted(np.arange(8000.0)[:, None], np.r_[np.arange(2000) % 1000, np.full(6000, -1)])
    empty = sparse.csr_array((100_000, 2000))
    with pytest.raises(InputError, match=r"Encoding 100,000 items needs about 0\.8 GB"):
        fitted(empty, np.r_[0, 1, np.full(99_998, -1)])


def test_millions_of_hashed_columns_make_a_small_model(monkeypatch, tmp_path):
    monkeypatch.setattr(encoder, "WIDEST_SPARSE", 100)
    rng, truth = np.random.default_rng(0), np.arange(300) % 2
    columns = 10_007 * (rng.integers(80, size=(300, 20)) + 60 * truth[:, None])
    x = sparse.csr_array((np.ones(6000), (np.arange(300).repeat(20), columns.ravel())))
    fitted(x, draw_labels(truth, 20, seed=0)).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert len(model.encoder_.projection.axes) == 100
    assert model.score(x, truth) > 0.97


def test_ngrams_in_blocks_equal_those_of_all_texts_at_once(monkeypatch):
    texts = [f"order {n % 7} of kind {n % 11}" for n in range(100)]
    view = ngrams.Ngrams("letters")
    whole = view.fit_transform(texts)
    monkeypatch.setattr(ngrams, "CHARACTERS_AT_ONCE", 1)
    assert view(texts) == pytest.approx(whole, abs=1e-5)


def test_without_the_unlabelled_items_no_graph_of_a_learned_distance_is_built(monkeypatch):
    built, graph = [], propose.Graph
    monkeypatch.setattr(propose, "Graph", lambda *given: built.append(given) or graph(*given))
    assert fitted(*blobs()[:2], use_unlabeled=False).weights_ == {"labels only": 1}
    assert len(built) == 2  # One shows the noise between neighbours, and one follows from that.


def test_picked_is_checked_before_any_learning(monkeypatch):
    monkeypatch.delattr("fewlabel.auto.ensemble.Trial")
    with pytest.raises(InputError, match="picked must have an entry for each"):
        AutoClassifier().fit(*blobs()[:2], picked=["random"])


def test_renaming_the_classes_renames_the_held_out_guesses():
    x, y, _ = blobs(labels=5)
    model, renamed = fitted(x, y), fitted(x, np.where(y < 0, y, (y + 1) % 3))
    assert np.roll(model.held_out_.guesses, 1, axis=1) == pytest.approx(renamed.held_out_.guesses)
    assert model.estimate_ == renamed.estimate_


def test_a_far_island_does_not_blur_the_few_items_that_have_labels():
    x = np.array([0, 1, 2, 10, 11, 12, 500, 501, 502])[:, None]
    model = AutoClassifier(random_state=0).fit(x, [0, -1, -1, 1, -1, -1, -1, -1, -1])
    assert model.transduction_[:6].tolist() == [0, 0, 0, 1, 1, 1]
    assert model.label_distributions_[6:].max() < 0.55
