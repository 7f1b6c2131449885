import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_digits

import fewlabel
from fewlabel.encode.image.edges import edge_features
from fewlabel.evaluate.draws import draw_labels
from fewlabel.methods.graph import graph_distill
from fewlabel.methods.graph.pseudo_label_bank import PseudoLabelBank


@pytest.fixture(scope="module")
def glyphs():
    """scikit-learn's digits, enlarged to 16 pixels."""
    digits = load_digits()
    images = [
        Image.fromarray((15 * image).astype(np.uint8)).resize((16, 16)) for image in digits.images
    ]
    return np.stack(images), digits.target


@pytest.fixture
def _short_runs(monkeypatch):
    monkeypatch.setattr("fewlabel.methods.network.PASSES_OVER_SMALL_DATA", 15)


def error(model, truth):
    return (model.transduction_ != truth).mean()


def test_edge_features_follow_the_shape_and_not_the_range(glyphs):
    images = torch.tensor(glyphs[0][:300, None])
    features = edge_features(images)
    likeness = features @ features.T
    rescaled = edge_features(images / 16 - 3)
    assert rescaled @ rescaled.T == pytest.approx(likeness, abs=0.02)
    np.fill_diagonal(likeness, -1)
    assert (glyphs[1][likeness.argmax(1)] == glyphs[1][:300]).mean() > 0.95


@pytest.mark.filterwarnings("ignore:30 images are blank")
def test_beats_its_twin_with_unequal_classes_blanks_and_repeats(glyphs):
    images, truth = glyphs
    kept = np.random.default_rng(0).random(len(truth)) < np.geomspace(1, 0.2, 10)[truth]
    images, truth = images[kept], truth[kept]
    extra = np.concatenate([0 * images[:30], images[[0] * 30]])
    x, y = np.concatenate([images, extra]), np.r_[draw_labels(truth, 30, 0), [-1] * 60]
    method = fewlabel.create("graph-distill", max_steps=150, random_state=0)
    ours, twin = (
        (m.fit(x, y).transduction_[: len(truth)] != truth).mean() for m in (method, method.twin())
    )
    assert ours < 0.8 * twin
    assert (method.transduction_[-30:] == truth[0]).all()
    assert method.label_distributions_[-60:-30].max() < 0.4


def test_the_rounds_end_once_the_labels_stop_moving(monkeypatch):
    revisions, revise = [], PseudoLabelBank.revise
    monkeypatch.setattr(
        PseudoLabelBank,
        "revise",
        lambda *given, **named: revisions.append(1) or revise(*given, **named),
    )
    x = np.random.default_rng(0).normal(size=(40, 2)) + 20 * (np.arange(40) % 2)[:, None]
    fewlabel.create("graph-distill", max_steps=400, hidden=(8,)).fit(x, [0, 1] + [-1] * 38)
    assert len(revisions) == 2  # One that moved nothing, and the closing one.


def test_items_beyond_the_graph_get_the_networks_labels(glyphs, monkeypatch):
    monkeypatch.setattr(graph_distill, "MOST_NODES", 600)
    images, truth = glyphs
    model = fewlabel.create("graph-distill", max_steps=120, random_state=0)
    assert error(model.fit(images, draw_labels(truth, 50, 0)), truth) < 0.1


def test_a_colour_image_may_stand_among_grey_ones_if_it_has_their_type(glyphs):
    model = fewlabel.create("graph-distill", max_steps=2, random_state=0)
    grey, y = list(glyphs[0][:7]), [0, 1] + [-1] * 6
    colour = np.stack([glyphs[0][7]] * 3, axis=2)
    assert model.fit([*grey, colour], y).input_shape_ == (3, 16, 16)
    with pytest.raises(fewlabel.InputError, match="Some images are bytes and some are not"):
        model.fit([*grey, colour / 255], y)


@pytest.mark.usefixtures("_short_runs")
def test_auto_sends_many_small_images_here_and_keeps_its_promises(glyphs, tmp_path):
    images, truth = glyphs
    model = fewlabel.AutoClassifier(random_state=0).fit(images, draw_labels(truth, 100, 0))
    assert model.weights_ == {"graph-distill": 1}
    assert model.estimate_.low < 1 - error(model, truth) <= model.estimate_.high
    assert model.label_distributions_.max(1).mean() == pytest.approx(
        1 - error(model, truth), abs=0.07
    )
    assert model.score(images, truth) > 0.9
    model.save(tmp_path)
    assert (
        fewlabel.load(tmp_path).predict_proba(images[:50]) == model.predict_proba(images[:50])
    ).all()


def test_auto_keeps_to_vectors_where_neighbours_do_not_share_a_class(glyphs):
    images = glyphs[0][:700].copy()
    truth = np.random.default_rng(0).integers(2, size=700)
    images[:, 0, 0] = 3 * truth  # Far too faint to make neighbours of.
    model = fewlabel.AutoClassifier(random_state=0).fit(images, draw_labels(truth, 40, 0))
    assert "graph-distill" not in model.weights_
    assert model.predict(images[:3]).shape == (3,)


def test_auto_keeps_to_vectors_for_few_images(glyphs):
    images, truth = (part[:300] for part in glyphs)
    model = fewlabel.AutoClassifier(random_state=0).fit(images, draw_labels(truth, 50, 0))
    assert "graph-distill" not in model.weights_


def test_with_one_label_a_class_auto_sees_when_plain_pixels_are_clearer(glyphs):
    truth = np.arange(600) % 3
    tinted = glyphs[0][:600, :, :, None] // 4 + (150 * np.eye(3, dtype=np.uint8))[truth, None, None]
    model = fewlabel.AutoClassifier(random_state=0).fit(tinted, draw_labels(truth, 3, 0))
    assert error(model, truth) < 0.02


def test_auto_never_keeps_a_network_that_has_not_learned(glyphs, monkeypatch):
    monkeypatch.setattr("fewlabel.training.loop.Plan.progress", lambda _, step, __: step)
    images, truth = (part[:600] for part in glyphs)
    model = fewlabel.AutoClassifier(random_state=0).fit(images, draw_labels(truth, 50, 0))
    assert model.score(images, truth) > 0.8


def test_blank_images_are_named_unless_one_is_labelled(glyphs):
    images, y = glyphs[0][:40].copy(), np.r_[glyphs[1][:20], [-1] * 20]
    images[[25, 30]] = 0
    with pytest.warns(UserWarning, match=r"2 images are blank.*\[25, 30\]"):
        assert fewlabel.create("poisson").fit(images, y).predict_proba(images[[25]]).max() < 0.4
    y[25] = 10
    assert fewlabel.create("poisson").fit(images, y).label_distributions_[30].max() > 0.4


def test_dim_16_bit_files_keep_their_detail(glyphs, tmp_path):
    images, truth = (part[:200] for part in glyphs)
    paths = [str(tmp_path / f"{number}.png") for number in range(200)]
    for path, image in zip(paths, images, strict=True):
        Image.fromarray(image.astype(np.uint16) // 2).save(path)
    assert error(fewlabel.create("poisson").fit(paths, draw_labels(truth, 50, 0)), truth) < 0.1


def test_items_that_are_all_alike_get_no_estimate():
    model = fewlabel.AutoClassifier().fit(np.zeros((90, 3)), np.r_[np.arange(30) % 3, [-1] * 60])
    assert model.estimate_ is None
    assert "look the same" in model.estimate_note_
