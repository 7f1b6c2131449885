import os
import pickle
import sys
import unicodedata

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageOps
from samples import quick, stripes

from fewlabel.dataset.batches import read_items
from fewlabel.dataset.dataset import read_dataset
from fewlabel.dataset.write import write_labeled
from fewlabel.encode.image import images as encode_images
from fewlabel.encode.items import as_items
from fewlabel.errors import InputError
from fewlabel.io import images
from fewlabel.io.images import ImageFile, UnreadableImages, digest_of_image, open_image


@pytest.fixture
def photos(tmp_path):
    def make(*names):
        for name in names:
            (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (2, 2)).save(tmp_path / "photos" / name, "PNG")
        return tmp_path / "photos"

    return make


@pytest.mark.parametrize(
    ("mode", "colour", "name", "shown"),
    [
        ("L", 90, "a.png", (90, 90, 90)),
        ("I;16", 257 * 100, "a.png", (100, 100, 100)),
        ("I;16B", 257 * 100, "a.tiff", (100, 100, 100)),
        ("I;16", 2056, "a.tiff", (128, 128, 128)),
        ("I", 2**19 + 2**11, "a.tiff", (128, 128, 128)),
        ("1", 1, "a.tiff", (255, 255, 255)),
        ("LA", (0, 0), "a.png", (255, 255, 255)),
        ("RGB", (9, 99, 199), "a.jp2", (9, 99, 199)),
        ("CMYK", (255, 255, 255, 0), "a.jpg", (0, 0, 0)),
        ("F", 1.02, "a.tiff", (255, 255, 255)),
        ("F", 90.0, "a.tiff", (90, 90, 90)),
        ("F", 0.2, "a.tiff", (51, 51, 51)),
        ("CMYK", (0, 255, 255, 0), "a.tiff", (255, 0, 0)),
        ("RGBA", (0, 0, 0, 0), "a.webp", (255, 255, 255)),
    ],
)
def test_every_mode_gives_the_colour_that_is_shown(tmp_path, mode, colour, name, shown):
    Image.new(mode, (4, 4), colour).save(tmp_path / name)
    assert open_image(tmp_path / name).getpixel((1, 1)) == shown


def test_a_photo_is_turned_upright_and_decoded_no_larger_than_needed(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (800, 400)).save(tmp_path / "a.jpg", exif=exif)
    assert open_image(tmp_path / "a.jpg").size == (400, 800)
    assert open_image(tmp_path / "a.jpg", size=90).size == (100, 200)


def test_a_palettes_transparency_and_an_animations_first_frame_are_shown(tmp_path):
    palette = Image.fromarray(np.uint8([[0, 1]])).convert("P")
    palette.putpalette([0, 0, 0, 200, 0, 0])
    palette.save(tmp_path / "a.png", transparency=0)
    assert np.asarray(open_image(tmp_path / "a.png")).tolist() == [[[255, 255, 255], [200, 0, 0]]]
    first, second = (Image.new("RGB", (4, 4), colour) for colour in ("blue", "red"))
    for name in ("a.gif", "a.webp", "a.tiff", "b.png"):
        first.save(tmp_path / name, save_all=True, append_images=[second], lossless=True)
        assert open_image(tmp_path / name).getpixel((0, 0)) == (0, 0, 255)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".tiff", ".heic"])
def test_every_orientation_is_undone_once(tmp_path, suffix):
    pillow_heif.register_heif_opener()
    shades = np.uint8([[0, 50, 100], [150, 200, 250]]).repeat(16, 0).repeat(16, 1)
    for orientation in range(1, 9):
        lying = Image.fromarray(shades).convert("RGB")
        lying.getexif()[0x0112] = orientation
        lying.save(file := tmp_path / f"{orientation}{suffix}", exif=lying.getexif().tobytes())
        expected = np.asarray(ImageOps.exif_transpose(lying), int)
        assert np.abs(np.asarray(open_image(file)) - expected).mean() < 5


def test_damaged_metadata_costs_no_photo(tmp_path, recwarn):
    for number, exif in enumerate([b"Exif\0\0nonsense", b"Exif\0\0II*\0\x08\0\0\0\xff\xff"]):
        Image.new("RGB", (4, 2)).save(file := tmp_path / f"{number}.webp", exif=exif)
        assert open_image(file).size == (4, 2)
    assert not recwarn.list


def test_each_kind_of_broken_image_is_named_with_its_cause(tmp_path, saved, monkeypatch):
    Image.effect_noise((60, 60), 50).save(tmp_path / "whole.jpg")
    Image.new("L", (64, 64)).save(tmp_path / "huge.png")
    whole = (tmp_path / "whole.jpg").read_bytes()
    monkeypatch.setattr(images, "MAX_PIXELS", 4000)
    causes = {
        tmp_path / "missing.jpg": "no such file",
        saved(b"", "empty.jpg"): "empty",
        saved(whole[:900], "cut.jpg"): "truncated",
        saved("text", "text.png"): "not an image",
        saved(whole, "raw.NEF"): "save it as JPEG",
        tmp_path / "huge.png": "more than 4,000 pixels",
    }
    for file, cause in causes.items():
        with pytest.raises(UnreadableImages, match=f"{file.name}.*{cause}") as raised:
            open_image(file)
        assert list(pickle.loads(pickle.dumps(raised.value)).reasons) == [str(file)]


def test_dim_16_bit_files_reach_a_photo_model_on_one_scale(tmp_path, monkeypatch):
    class Shades:
        def __init__(self, model):
            pass

        def fit_transform(self, photos, device):
            return [open_image(photo).getpixel((0, 0))[0] for photo in photos]

    monkeypatch.setattr(encode_images, "Photos", Shades)
    paths = [str(tmp_path / f"{value}.png") for value in (4095, 1028)]
    for path, value in zip(paths, (4095, 1028), strict=True):
        Image.new("I;16", (80, 80), value).save(path)
    assert encode_images.Images(None, False).fit_transform(paths, "cpu") == [255, 64]
    assert digest_of_image(ImageFile(paths[1], 4095)) != digest_of_image(ImageFile(paths[1]))


@pytest.mark.parametrize("form", ["pillow", "bytes", "floats"])
def test_a_list_of_images_may_mix_sizes_and_modes(form):
    def mixed(stack, scale):
        for number, pixels in enumerate(stack):
            grow = scale + number % 3
            image = Image.fromarray(pixels).resize((16 * grow, 12 * grow))
            modes = {"pillow": ["L", "P", "RGBA", "CMYK"], "bytes": ["L", "RGB", "RGBA"]}
            choices = modes.get(form, ["L", "RGB"])
            image = image.convert(choices[number // 2 % len(choices)])
            yield {"pillow": image, "bytes": np.array(image), "floats": np.array(image) / 255}[form]

    stack, y, truth = stripes()
    model = quick("poisson", encoder="pixels").fit(list(mixed(stack, 1)), y)
    assert (model.transduction_ == truth).all()
    assert (model.predict(list(mixed(stack, 3))) == truth).all()
    assert (model.predict([stack[1]]) == truth[1]).all()


def test_opened_photos_are_shrunk_and_stay_undecoded(tmp_path):
    Image.new("RGB", (1600, 800), "red").save(tmp_path / "a.png")
    with Image.open(tmp_path / "a.png") as opened:
        stack = as_items([opened, opened])
        assert opened.tile
    assert stack.shape == (2, 192, 384, 3)
    assert (stack == (255, 0, 0)).all()


def test_a_list_of_images_on_two_scales_is_refused():
    with pytest.raises(InputError, match="same type"):
        as_items([np.zeros((4, 4), np.uint8), np.zeros((4, 4))])


def test_top_folders_are_classes_and_clutter_is_passed_over(photos, out):
    labels = {
        "Unlabelled/x/4.png": None,
        "cat/1.JPG": "cat",
        "cat/kittens/2.png": "cat",
        "loose.png": None,
        "狗/3.webp": "狗",
    }
    folder = photos(*labels, "cat/._1.JPG", ".cache/5.png", "cat/Thumbs.db")
    (folder / "notes.txt").write_text("BMW")
    (folder / "cat" / "up").symlink_to(folder)
    dataset = read_dataset(folder)
    assert list(zip(dataset.ids, dataset.labels, strict=True)) == list(labels.items())
    assert dataset.items["image"][1] == str(folder / "cat/1.JPG")
    assert dataset.notes == ["Files that are not images were skipped (1): 'notes.txt'."]
    assert write_labeled(out, dataset, dataset.labels, np.ones(5)) is None
    assert read_items(folder, {"photo": "image"}).items["photo"].equals(dataset.items["image"])


def test_no_photo_vanishes_and_no_link_gives_one_a_second_class(photos, tmp_path):
    kept = ["cat/1.png", "cat/IMG.HEIC", "cat/IMG.dng", "dog/2.png", "dog/download"]
    clutter = ["__MACOSX/cat/1.png", "$RECYCLE.BIN/3.png", "fewlabel-compare/comparison.png"]
    folder = photos(*kept, *clutter, "../elsewhere/4.png")
    links = {
        "cat/dogs": folder / "dog",
        "dog/cats": folder / "cat",
        "dog/itself": folder / "dog/itself",
        "dog/gone.png": tmp_path / "nothing",
        "owl": tmp_path / "elsewhere",
        "above": tmp_path,
    }
    for link, target in links.items():
        (folder / link).symlink_to(target)
    assert read_dataset(folder).ids == [*kept, "dog/gone.png", "owl/4.png"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such names")
def test_names_in_any_spelling_lead_to_their_files(photos, saved):
    decomposed, latin = unicodedata.normalize("NFD", "café/é.png"), os.fsdecode(b"th\xe9/\xff.png")
    folder = photos(decomposed, latin)
    dataset = read_dataset(folder)
    assert dataset.ids == [decomposed, r"th\xe9/\xff.png"]
    assert dataset.labels.tolist() == ["café", r"th\xe9"]
    typed = read_dataset(saved("photo,label\nphotos/café/é.png,a\nphotos/café/é.png,b\n"))
    in_python = as_items([folder / latin, str(folder / latin)])
    for items in (dataset.items, typed.items, in_python):
        assert [open_image(path).size for path in items.iloc[:, 0]] == [(2, 2)] * 2


def test_with_a_labels_file_unrelated_folders_are_no_classes(photos, saved):
    folder = photos("2023/a.png", "2023/b.png", "2024/c.png")
    labels = saved("id,label\n2023\\a.png,cat\n2024/c.png,dog\n")
    assert read_dataset(folder, labels=labels).labels.tolist() == ["cat", None, "dog"]


@pytest.mark.parametrize("top", ["", "data/"])
def test_splits_are_not_taken_for_classes(photos, top):
    names = ["extra/3.png", "test/dog/2.png", "train/cat/1.png", "validation/cat/4.png"]
    dataset = read_dataset(photos(*(top + name for name in names)))
    assert dataset.labels.tolist() == [None, "dog", "cat", "cat"]


def test_a_train_beside_a_bus_is_a_class(photos):
    folder = photos("bus/1.png", "train/old/2.png", "unlabeled/test/3.png")
    assert read_dataset(folder).labels.tolist() == ["bus", "train", None]


@pytest.mark.parametrize("is_named", [True, False])
def test_the_labels_of_an_imagefolder_are_in_its_metadata(photos, is_named):
    folder = photos("test/1.png", "train/1.png", "train/2.png")
    metadata = folder / "train" / "metadata.csv"
    metadata.write_text("file_name,label\n2.png,dog\n1.png,cat\n")
    dataset = read_dataset(folder, labels=[metadata] if is_named else [])
    assert dataset.labels.tolist() == [None, "cat", "dog"]


def test_paths_in_a_table_start_from_its_folder(photos, saved):
    folder = photos("1.png", "2.png")
    file = saved("photo,scan,label\nphotos/1.png,x.png,a\nphotos\\2.png,y.png,b\n,z.png,\n")
    dataset = read_dataset(file)
    paths = [str(folder / "1.png"), str(folder / "2.png"), ""]
    assert dataset.items.to_dict("list") == {"photo": paths}
    assert any("'scan' was left out" in note for note in dataset.notes)
