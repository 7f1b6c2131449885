"""Pretrained models against the libraries that define them, and where their files come from."""

import json
import os
import shutil

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub.utils import are_progress_bars_disabled
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sentence_transformers import SentenceTransformer

from fewlabel import InputError
from fewlabel.encode.hub import int8, layers
from fewlabel.encode.hub.pretrained import Pretrained
from fewlabel.encode.image.photos import SMALL_MODEL, PhotoModel
from fewlabel.encode.reduce import unit_rows
from fewlabel.encode.text.texts import (
    ENGLISH_MODEL,
    MULTILINGUAL_MODEL,
    SECOND_ENGLISH_MODEL,
    TextModel,
)
from fewlabel.encode.text.windows import windows
from fewlabel.io.images import UnreadableImages

needs_models = pytest.mark.usefixtures("_pretrained_models")
TINY = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
TEXTS = ["My card was declined", "", "Ça coûte  combien?\n送餐太慢了", "so on and on " * 9]


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("FEWLABEL_CACHE", str(tmp_path_factory.mktemp("cache")))
    torch.manual_seed(0)


@pytest.fixture
def _float32(monkeypatch):
    monkeypatch.setattr(layers, "low_precision", lambda device: None)
    monkeypatch.setattr(int8, "prefers_int8", lambda device: False)


@pytest.fixture(params=["as here", "float32", "no oneDNN"])
def tolerance(request, monkeypatch):
    """Each kind of arithmetic in turn, and how far it may move a unit vector."""
    if request.param == "as here":
        return 0.15 if int8.prefers_int8(torch.device("cpu")) else 0.04
    request.getfixturevalue("_float32")
    if request.param == "no oneDNN":
        monkeypatch.setattr(layers, "has_onednn", lambda device: False)
    return 1e-4


def distance(ours, theirs):
    return np.linalg.norm(unit_rows(ours) - unit_rows(np.asarray(theirs)), axis=1).max()


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def pictures(count, size=(224, 224)):
    blots = np.random.default_rng(0).integers(0, 256, (count, 5, 5, 3), np.uint8)
    return [np.asarray(Image.fromarray(blot).resize(size[::-1])) for blot in blots]


def as_tensor(photos, mean=0.0, deviation=1.0):
    pixels = (np.stack(photos) / 255 - mean) / deviation
    return torch.tensor(pixels, dtype=torch.float32).permute(0, 3, 1, 2)


@pytest.fixture
def text_folder(tmp_path):
    """A model that reads 12 tokens, of which its default prompt and its marks take three."""
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefgh"]
    vocabulary = {word: at for at, word in enumerate(words)}
    transformers.BertTokenizer(vocabulary, model_max_length=12).save_pretrained(tmp_path / "bare")
    config = transformers.BertConfig(vocab_size=len(words), **TINY)
    transformers.BertModel(config).save_pretrained(tmp_path / "bare")
    prompt = {"prompts": {"own": "h "}, "default_prompt_name": "own"}
    model = SentenceTransformer(str(tmp_path / "bare"), device="cpu", **prompt)
    model.save(str(tmp_path / "model"), create_model_card=False)
    return tmp_path / "model"


def save_vision_model(folder, config, **settings):
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return model


@pytest.fixture
def photo_folder(tmp_path):
    save_vision_model(tmp_path / "model", transformers.ViTConfig(image_size=32, **TINY))
    return tmp_path / "model"


@needs_models
def test_the_english_model_agrees_with_sentence_transformers_in_any_batch(tolerance):
    expected = SentenceTransformer(ENGLISH_MODEL, device="cpu").encode(TEXTS)
    embed = TextModel(ENGLISH_MODEL)._embedder("cpu")
    assert distance(np.vstack([*embed(TEXTS)]), expected) < tolerance
    assert distance(np.vstack([next(embed([text])) for text in TEXTS]), expected) < tolerance


@needs_models
def test_the_second_english_model_agrees_too_but_for_the_length(tolerance):
    expected = SentenceTransformer(SECOND_ENGLISH_MODEL, device="cpu").encode(TEXTS[:3])
    vectors = np.vstack([*TextModel(SECOND_ENGLISH_MODEL)._embedder("cpu")(TEXTS[:3])])
    assert distance(vectors, expected) < tolerance


@needs_models
@pytest.mark.usefixtures("_float32")
def test_the_first_recipe_cuts_a_text_where_sentence_transformers_does():
    model, texts = TextModel(MULTILINGUAL_MODEL), [*TEXTS, " ".join(map(str, range(200)))]
    model._upgrade(2)
    expected = SentenceTransformer(MULTILINGUAL_MODEL, device="cpu").encode(texts)
    assert distance(model(texts, "cpu"), expected) < 1e-4


@needs_models
def test_the_photo_model_agrees_with_transformers(tolerance):
    photos = pictures(2)
    pixels = as_tensor(photos, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    expected = transformers.AutoModel.from_pretrained(SMALL_MODEL)(pixels).pooler_output.detach()
    assert distance(PhotoModel(SMALL_MODEL)(photos, "cpu"), expected) < tolerance


@given(st.lists(st.text("ab 送", max_size=300), max_size=4), st.integers(1, 40))
def test_windows_fit_and_lose_nothing(texts, limit):
    parts = windows(texts, lambda batch: [text.replace(" ", "") for text in batch], limit)
    assert all(len(part.tokens) <= limit for part in parts)
    for owner, text in enumerate(texts):
        assert sorted("".join(p.text for p in parts if p.owner == owner)) == sorted(text)


def test_any_text_model_gets_its_own_prompt(text_folder, tolerance):
    texts = ["a b c", "d", "e f g a b c d e f"]
    expected = SentenceTransformer(str(text_folder.parent / "bare")).encode(texts, prompt="h ")
    assert distance(TextModel(text_folder)(texts, "cpu"), expected) < tolerance


@pytest.mark.usefixtures("_float32")
@pytest.mark.parametrize("length", [10, 50])
def test_every_word_of_a_long_text_counts(text_folder, length):
    texts = ["a " * at + "b " + "a " * (length - 1 - at) for at in range(length)]
    plain, *changed = TextModel(text_folder)(["a " * length, *texts], "cpu")
    assert np.linalg.norm(changed - plain, axis=1).min() > 1e-3


VISION_MODELS = {
    "class token": (transformers.ViTConfig(image_size=(32, 48), **TINY), lambda x: x[:, 0]),
    "no class token": (transformers.SiglipVisionConfig(image_size=32, **TINY), lambda x: x.mean(1)),
    "convolutions": (
        transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1]),
        lambda x: x.mean((2, 3)),
    ),
}


@pytest.mark.parametrize("kind", VISION_MODELS)
def test_the_second_recipe_keeps_its_squeezing_and_its_pooling(tmp_path, kind, tolerance):
    config, summary = VISION_MODELS[kind]
    model = save_vision_model(tmp_path, config, image_mean=[0.5] * 3, image_std=[0.25] * 3, size=9)
    photos = pictures(3, tuple(np.broadcast_to(getattr(config, "image_size", 224), 2).tolist()))
    expected = summary(model(as_tensor(photos, 0.5, 0.25)).last_hidden_state).detach()
    saved = PhotoModel(tmp_path)
    saved.recipe = 2
    assert distance(saved(photos, "cpu"), expected) < tolerance


SQUARE = {"height": 32, "width": 32}
TOWER = {"image_size": 32, "patch_size": 8, **TINY}
TOWERS = {"vision_config": TOWER, "text_config": TINY | {"vocab_size": 9}}
OWN_WAYS = {
    "EfficientNet": (
        {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128},
        {"size": SQUARE, "rescale_offset": True, "include_top": True},
    ),
    "MobileViT": (
        {"hidden_sizes": [8] * 3, "neck_hidden_sizes": [8] * 7},
        {"size": {"shortest_edge": 72}, "crop_size": {"height": 64, "width": 64}},
    ),
    "CLIP": (TOWERS, {"size": {"shortest_edge": 32}, "crop_size": SQUARE}),
    "Siglip": (TOWERS, {"size": SQUARE}),
    "Beit": (TOWER, {"size": SQUARE}),
    "ViT": (TOWER, {"size": SQUARE}),
    "ConvNext": ({"hidden_sizes": [8] * 4, "depths": [1] * 4}, {"do_resize": False}),
}


@pytest.mark.usefixtures("_float32")
@pytest.mark.parametrize("family", OWN_WAYS)
def test_a_vision_model_gets_its_own_processor_and_pooling(tmp_path, family):
    sizes, settings = OWN_WAYS[family]
    model = transformers.AutoModel.from_config(getattr(transformers, f"{family}Config")(**sizes))
    processor = getattr(transformers, f"{family}ImageProcessorPil")(**settings)
    for weight in model.parameters():  # As first drawn, some give every photo the same vector.
        if weight.ndim > 1:
            torch.nn.init.kaiming_normal_(weight)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.reset_parameters()
    model.eval().save_pretrained(tmp_path)
    processor.save_pretrained(tmp_path)
    photos = [*pictures(2, (90, 60)), *pictures(1, (40, 70))]
    forward = getattr(model, "get_image_features", model)
    outputs = [forward(**processor(Image.fromarray(p), return_tensors="pt")) for p in photos]
    pooled = [o.last_hidden_state[:, 0] if family == "ViT" else o.pooler_output for o in outputs]
    expected = torch.cat(pooled).detach().numpy()
    assert distance(expected, expected[::-1]) > 1e-3
    assert distance(PhotoModel(tmp_path)(photos, "cpu"), expected) < 1e-4


@pytest.mark.usefixtures("_float32")
def test_the_first_recipe_keeps_the_first_token(tmp_path):
    model, photos = (
        save_vision_model(tmp_path, VISION_MODELS["no class token"][0]),
        pictures(2, (32, 32)),
    )
    saved = PhotoModel(tmp_path)
    saved._upgrade(2)
    expected = model(as_tensor(photos)).last_hidden_state[:, 0].detach()
    assert distance(saved(photos, "cpu"), expected) < 1e-4


@pytest.mark.usefixtures("_float32")
def test_a_masked_autoencoder_sees_the_whole_photo(tmp_path):
    save_vision_model(tmp_path, transformers.ViTMAEConfig(image_size=64, **TINY))
    (vectors,) = PhotoModel(tmp_path)._embedder("cpu")(pictures(1) * 2)
    assert vectors[0] == pytest.approx(vectors[1], abs=1e-5)


def test_bad_photos_are_named_together_once_the_rest_are_cached(photo_folder, monkeypatch):
    monkeypatch.chdir(photo_folder.parent)
    monkeypatch.setattr(layers, "MOST_TOKENS", 10)  # Two photos a batch.
    photos, good = pictures(5), [f"{number}.png" for number in range(5)]
    for photo, name in zip(photos, good, strict=True):
        Image.fromarray(photo).save(name)
    for name in ("cut.png", "copy.png", "short.png"):
        shutil.copy("0.png", name)
        os.truncate(name, 100 if name == "short.png" else 2000)
    bad, model = ["cut.png", "short.png", "gone.png", "model", "copy.png"], PhotoModel(photo_folder)
    with pytest.raises(UnreadableImages) as raised:
        model([*bad[:3], *good[:2], *bad[3:], *good[2:]], "cpu")
    assert list(raised.value.reasons) == bad
    assert raised.value.reasons["gone.png"] == "no such file"
    expected = model(photos, "cpu")
    monkeypatch.setattr(Pretrained, "_embedder", lambda *_: pytest.fail("encoded again"))
    assert model(good, "cpu") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("change", [shutil.rmtree, lambda f: edit(f / "config.json", more=1)])
def test_a_changed_folder_is_refused(photo_folder, change):
    model = PhotoModel(photo_folder)
    change(photo_folder)
    with pytest.raises(InputError, match="is missing, or has changed"):
        model(pictures(1), "cpu")


def test_a_model_with_parts_missing_is_refused(text_folder, tmp_path):
    (text_folder / "tokenizer.json").unlink()
    with pytest.raises(InputError, match="tokenizer"):
        TextModel(text_folder)(["a"], "cpu")
    save_vision_model(tmp_path / "vit", transformers.ViTConfig(image_size=32, **TINY))
    edit(tmp_path / "vit" / "config.json", num_hidden_layers=2)
    with pytest.raises(InputError, match="its weights lack"):
        PhotoModel(tmp_path / "vit")(pictures(1), "cpu")


@pytest.mark.parametrize(
    "change", [{"num_hidden_layers": 2}, {"intermediate_size": 8}, {"model_type": "distilbert"}]
)
@pytest.mark.parametrize("folder", ["model", "bare"])
def test_a_text_model_whose_weights_do_not_fit_is_refused(text_folder, folder, change):
    edit(text_folder.with_name(folder) / "config.json", **change, n_heads=2)
    with pytest.raises(InputError, match="its weights lack"):
        TextModel(text_folder.with_name(folder))(["a"], "cpu")


def test_a_transformer_may_lie_in_a_folder_of_its_own(text_folder):
    expected = TextModel(text_folder)(["a b"], "cpu")
    modules = json.loads((text_folder / "modules.json").read_text())
    own = [
        file for file in text_folder.glob("*.*") if not file.name.startswith(("modu", "config_"))
    ]
    (text_folder / "0_BERT").mkdir()
    for file in own:
        shutil.move(file, text_folder / "0_BERT")
    modules[0]["path"] = "0_BERT"
    (text_folder / "modules.json").write_text(json.dumps(modules))
    assert TextModel(text_folder)(["a b"], "cpu") == pytest.approx(expected)


def test_loading_a_model_leaves_the_process_as_it_was(text_folder, capsys):
    def state():
        logging = transformers.utils.logging
        bars = logging.is_progress_bar_enabled(), are_progress_bars_disabled()
        return logging.get_verbosity(), bars, torch.get_rng_state().tolist()

    bare = text_folder.with_name("bare")
    transformers.BertModel.from_pretrained(bare, add_pooling_layer=False).save_pretrained(bare)
    before, _ = state(), capsys.readouterr()
    TextModel(bare)(["a"], "cpu")
    assert state() == before
    assert not capsys.readouterr().err


def test_no_code_in_a_models_files_is_run(text_folder, tmp_path):
    mark = tmp_path / "ran"

    class Marking:
        def __reduce__(self):
            return os.mkdir, (str(mark),)

    pickled = shutil.copytree(text_folder, tmp_path / "pickled")
    (pickled / "model.safetensors").unlink()
    torch.save({"weight": Marking()}, pickled / "pytorch_model.bin")
    edit(pickled / "sentence_bert_config.json", model_args={"weights_only": False})
    custom = shutil.copytree(text_folder, tmp_path / "custom")
    (custom / "own.py").write_text(f"import os\nos.mkdir({str(mark)!r})")
    (custom / "modules.json").write_text('[{"name": "0", "path": "", "type": "own.Module"}]')
    for folder in (pickled, custom):
        with pytest.raises(InputError, match="cannot encode texts"):
            TextModel(folder)(["a"], "cpu")
    assert not mark.exists()


def test_a_model_does_not_choose_its_attention_kernel(text_folder):
    expected = TextModel(text_folder)(["a b"], "cpu")
    edit(text_folder / "config.json", attn_implementation="its_own")
    assert TextModel(text_folder)(["a b"], "cpu") == pytest.approx(expected)
