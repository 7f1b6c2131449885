from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from samples import blobs, quick, stripes
from scipy import sparse

import fewlabel
from fewlabel.encode.encoder import Encoder
from fewlabel.encode.hub.pretrained import Pretrained
from fewlabel.encode.image import photos
from fewlabel.encode.image.images import Images
from fewlabel.encode.items import as_items
from fewlabel.encode.reduce import Projection, sample_rows
from fewlabel.encode.tabular.columns import Numbers, cycles
from fewlabel.encode.text.ngrams import Ngrams
from fewlabel.encode.text.texts import ENGLISH_MODEL, MULTILINGUAL_MODEL, Texts, is_english

needs_models = pytest.mark.usefixtures("_pretrained_models")
rng = np.random.default_rng(0)


def test_units_do_not_matter():
    x = rng.lognormal(size=(200, 3))
    other_units = x * [1, 1e6, 1e-6] + [0, 1e9, 0]
    assert Numbers(other_units, "auto")(other_units) == pytest.approx(
        Numbers(x, "auto")(x), abs=1e-4
    )


def test_principal_components_keep_their_relative_sizes():
    x = rng.normal(size=(3000, 10)) * np.linspace(10, 1, 10)
    spreads = Numbers(x, "auto")(x).std(0)
    assert spreads[0] / spreads[-1] == pytest.approx(10, rel=0.1)
    assert Numbers(x, True)(x).std(0).std() < 0.1


def test_new_years_eve_is_next_to_new_years_day():
    days = pd.Series(pd.to_datetime(["2020-12-31", "2023-01-01", "2021-07-01"]))
    eve, day, summer = cycles(days)[:, [0, 3]]
    assert np.linalg.norm(eve - day) < 0.05 < 0.95 < np.linalg.norm(eve - summer)


def test_an_unseen_category_is_like_a_blank():
    encoder = Encoder(None, "auto", keep_images=False)
    encoder.fit_transform(pd.DataFrame({"colour": ["red", "red", "blue"]}), "cpu")
    new = pd.DataFrame({"colour": [" RED", "mauve", None]})
    assert encoder.transform(new, "cpu").tolist() == [[1, 0], [0, 0], [0, 0]]


def test_a_wide_sparse_matrix_is_reduced_to_its_principal_components():
    x = sparse.csr_array(rng.normal(size=(200, 3)) @ (rng.random((3, 3000)) < 0.01))
    variances = np.linalg.svd(x.toarray() - x.mean(0), compute_uv=False)[:3] ** 2 / 200
    assert Projection(x, 3)(x).var(0) == pytest.approx(variances, rel=1e-3)
    truth = (x @ rng.normal(size=3000) > 0).astype(int)
    assert quick("auto").fit(x, np.where(np.arange(200) < 40, truth, -1)).score(x, truth) > 0.85


@pytest.mark.parametrize("unit", ["letters", "words"])
def test_ngrams_treat_old_and_new_texts_alike(unit):
    texts = ["error E-404 again", "error E-404 today", "thanks a lot", "thanks so much", ""] * 4
    ngrams = Ngrams(unit)
    vectors = ngrams.fit_transform(texts)
    assert ngrams(texts) == pytest.approx(vectors, abs=1e-5)
    assert np.linalg.norm(vectors - ngrams(["error E-404"]), axis=1).argmin() < 2


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("My card was declined at the shop and I do not know why", True),
        ("Meine Karte wurde im Laden abgelehnt, was soll ich nun tun", False),
        ("Mijn kaart is in de winkel geweigerd en ik weet niet waarom", False),
        ("送餐太慢了", False),
    ],
)
def test_english_is_told_from_other_languages(text, english):
    assert is_english([text] * 20) == english


def test_images_in_any_range_or_layout_give_the_same_pixels():
    images = stripes(shape=(12, 16, 3))[0]
    expected = images.transpose(0, 3, 1, 2) / 255
    for form in (images / 255, images.astype(np.uint16) * 257, expected):
        assert Images(None, as_pixels=True).fit_transform(form, "cpu") == pytest.approx(
            expected, abs=1e-6
        )


def test_small_grey_files_need_no_pretrained_model(tmp_path):
    images, y, truth = stripes()
    paths = [tmp_path / f"{number}.png" for number in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        Image.fromarray(image).save(path)
    model = quick("auto").fit(paths, y)
    assert next(iter(model.encoder_.embedders.values())).photos is None
    assert (model.transduction_ == truth).all()
    assert (model.predict(images) == truth).all()
    with pytest.raises(fewlabel.InputError, match=r"\(12, 16, 1\), but these have \(6, 16, 1\)"):
        model.predict(images[:, :6])


def sentences():
    foods = ["pizza", "soup", "salad", "pasta", "curry", "bread", "cake", "rice"]
    cars = ["engine", "gearbox", "tyre", "clutch", "brake", "exhaust", "bumper", "battery"]
    texts = [f"We ate {a} and {b} for dinner" for a in foods for b in foods[:3]]
    texts += [f"The mechanic fixed the {a} and the {b}" for a in cars for b in cars[:3]]
    truth = np.repeat(["food", "car"], 24).astype(object)
    return texts, np.where(np.arange(48) % 24 < 2, truth, None), truth


@needs_models
def test_texts_are_encoded_once_and_by_meaning(monkeypatch, tmp_path):
    texts, y, truth = sentences()
    model = quick("auto").fit(texts, y)
    assert (model.transduction_ == truth).all()
    model.save(tmp_path)
    new = ["A tasty lunch", "My truck will not start"]
    assert list(fewlabel.load(tmp_path).predict(new)) == ["food", "car"]

    monkeypatch.setattr(Pretrained, "_embedder", lambda *_: pytest.fail("encoded again"))
    assert (quick("auto").fit(texts, y).label_distributions_ == model.label_distributions_).all()


SMALL_TALK = "It was a grey day, and we talked for a while about the week that had gone by. "


@needs_models
def test_a_long_text_is_labelled_by_its_end():
    texts, _, truth = sentences()
    # The opening is longer than the 512 tokens of the model and the 2,000 letters of the n-grams.
    texts = [SMALL_TALK * 28 + ". ".join(texts[at : at + 6]) for at in range(0, 48, 6)]
    model = quick("auto").fit(texts[:3] + texts[5:], ["food", "food", None, None, "car", "car"])
    assert list(model.transduction_[2:4]) == ["food", "car"]
    assert list(model.predict(texts[3:5])) == list(truth[23:25])


@needs_models
def test_texts_get_the_same_vectors_in_fitting_and_later(monkeypatch):
    texts = [*sentences()[0], "", SMALL_TALK * 30, "broken \ud83d", "broken \ud83d"]
    for sample in (100, 20):
        monkeypatch.setattr(
            "fewlabel.encode.text.texts.sample_rows", partial(sample_rows, count=sample)
        )
        encoder = Texts(None)
        fitted = encoder.fit_transform(texts, "cpu")
        assert encoder.transform(texts[::-1], "cpu")[::-1] == pytest.approx(fitted, abs=1e-4)


@needs_models
@pytest.mark.parametrize(("version", "reads_all"), [(2, False), (3, True)])
def test_a_saved_model_reads_as_much_as_it_did_when_it_was_fitted(version, reads_all):
    model = fewlabel.load(Path(__file__).parent / "fixtures" / "texts" / f"format-{version}")
    assert list(model.predict(["A tasty lunch", "My truck will not start"])) == ["food", "car"]
    endings = [SMALL_TALK * 28 + ending * 9 for ending in ("We ate soup. ", "The tyre burst. ")]
    one, other = model.encoder_.transform(as_items(endings), "cpu")
    assert (np.linalg.norm(one - other) > 0.1) == reads_all


@needs_models
def test_other_languages_get_the_multilingual_model():
    texts = ["这个菜很好吃", "米饭和面条很香", "汽车的发动机坏了", "卡车的轮胎破了"]
    model = quick("auto").fit(texts, ["food", None, "car", None])
    assert next(iter(model.encoder_.embedders.values())).model.name == MULTILINGUAL_MODEL
    assert list(model.transduction_) == ["food", "food", "car", "car"]


@needs_models
def test_without_the_larger_photo_model_the_small_one_is_used(monkeypatch):
    monkeypatch.setattr(photos, "LARGER_MODEL", "./no such folder")
    with pytest.warns(UserWarning, match="dinov2-small was used"):
        assert photos.default_model(10).name == photos.SMALL_MODEL


@needs_models
def test_a_model_of_the_wrong_kind_is_refused():
    images, y, _ = stripes()
    with pytest.raises(fewlabel.InputError, match="not a model for images"):
        quick("auto", encoder=ENGLISH_MODEL).fit(images, y)
    with pytest.raises(fewlabel.InputError, match=r"dinov2-small.*--encoder"):
        quick("auto", encoder="facebook/dinov2-small").fit(*sentences()[:2])


@needs_models
def test_a_text_that_is_beside_the_point_does_not_drown_the_numbers():
    texts = rng.permutation(sentences()[0] * 5)
    truth = np.arange(240) % 2
    table = pd.DataFrame({"remark": texts, "size": rng.normal(size=240) + 5 * truth})
    model = quick("auto").fit(table, np.where(np.arange(240) < 30, truth, -1))
    assert (model.transduction_ == truth).mean() > 0.95


@pytest.mark.parametrize("name", ["poisson", "supervised"])
def test_bytes_and_unit_floats_stand_for_each_other(name):
    images, y, truth = stripes()
    for old, new in [(images, images / 255), (images / 255, images), (images, images[:, ::-1])]:
        assert (quick(name).fit(old, y).predict(new) == truth).all()
    with pytest.raises(fewlabel.InputError, match="run from -128 to 127"):
        quick(name).fit(images, y).predict(images - 128.0)
    with pytest.warns(UserWarning, match="Scale them alike"):
        quick(name).fit(images * 100.0, y).predict(images)


def test_unscaled_floats_reach_the_network_as_they_are():
    images = rng.normal(size=(4, 5, 6)).astype(np.float32)
    assert (Images(None, True, scale=False).fit_transform(images, "cpu")[:, 0] == images).all()


@pytest.mark.parametrize("names", [[3, 2, 1, 0], ["a", 1, "b", 0]])
def test_columns_named_by_numbers_are_matched_by_name(names):
    x, y, truth = blobs()
    table = pd.DataFrame(x, columns=names)
    assert (quick("mixture").fit(table, y).predict(table[names[::-1]]) == truth).all()


def test_unusable_columns_are_named():
    x, y, _ = blobs()
    with pytest.warns(UserWarning, match="'row'"):
        quick("mixture").fit(pd.DataFrame(x).assign(row=range(90)), y)
    with pytest.raises(fewlabel.InputError, match="'photo' holds images"):
        quick("mixture").fit(pd.DataFrame({"photo": [np.zeros((4, 4))] * len(x)}), y)
