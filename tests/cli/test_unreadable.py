import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageFile
from samples import stripes

import fewlabel
from fewlabel import AutoClassifier
from fewlabel.active.adviser import Adviser
from fewlabel.active.browsing import Browser
from fewlabel.dataset.dataset import read_dataset
from fewlabel.encode.image import files as image_files
from fewlabel.workflow import learn as learning
from fewlabel.workflow.label import Project
from fewlabel.workflow.source import Source
from fewlabel.workflow.unreadable import on_readable, predict_readable

OUT = Path("fewlabel-out")
BROKEN = {"flat/empty.png": b"", "unlabeled/05-cut.png": None, "unlabeled/text.jpg": b"text"}


def table(file=OUT / "predictions.csv"):
    return pd.read_csv(file, dtype=str, keep_default_na=False).set_index("id")


@pytest.fixture
def good(run):
    """The names of the readable images in the folder `images`."""
    names = []
    for number, image in enumerate(stripes(50)[0]):
        names.append(
            f"{['flat', 'tall'][number % 2] if number < 6 else 'unlabeled'}/{number:02}.png"
        )
        Path("images", names[-1]).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(Path("images", names[-1]))
    return names


def add_broken():
    cut = Path("images/flat/00.png").read_bytes()[:100]
    for name, content in BROKEN.items():
        Path("images", name).write_bytes(cut if content is None else content)


def test_broken_images_keep_their_rows_and_change_no_other(run, good, monkeypatch):
    run("fit", "images", "--probabilities", "--out", "clean")
    add_broken()
    reads, read = Counter(), image_files._read
    monkeypatch.setattr(image_files, "_read", lambda f, shape: reads.update([f]) or read(f, shape))
    printed = run("fit", "images", "--probabilities").out
    assert set(reads.values()) == {1}
    assert "3 unreadable images were set aside: flat/empty.png (empty), unlabeled/05-cut" in printed
    found = table()
    assert found.drop(list(BROKEN)).equals(table("clean/predictions.csv"))
    assert found.loc[list(BROKEN)].to_numpy().tolist() == [
        ["flat", "1.0000", "given", "1.000000", "0.000000"],
        *[["", "0.0000", "unreadable", "", ""]] * 2,
    ]
    result = json.loads((OUT / "result.json").read_text())
    assert [fault["id"] for fault in result["unreadable"]] == list(BROKEN)
    assert result["counts"] == {"items": 53, "given": 6, "predicted": 44}
    assert str(Path.cwd()) not in (OUT / "report.html").read_text("utf-8")

    printed = run("predict", OUT, "images").out
    assert "3 unreadable images" in printed
    assert "Labelled 50 items" in printed
    again = table("predictions.csv")
    assert again.loc[list(BROKEN)].to_numpy().tolist() == [["", "0.0000", "unreadable"]] * 3
    assert again["label"][good].equals(found["label"][good])


def test_images_that_go_after_the_learning_cost_only_their_thumbnails(run, good, monkeypatch):
    learn = learning.learn
    monkeypatch.setattr(
        learning, "learn", lambda *a: (learn(*a), Path("images").rename("moved"))[0]
    )
    run("fit", "images", "--method", "poisson")
    assert table()["label"][good].tolist() == ["flat", "tall"] * 25


def test_a_missing_path_in_either_of_two_columns_sets_its_row_aside(run, good):
    paths = [f"images/{name}" for name in good]
    rows = pd.DataFrame({"front": paths, "back": paths, "kind": ["a", "b"] * 3 + [None] * 44})
    rows.loc[10, "front"], rows.loc[11, "back"] = "gone.png", "lost.png"
    rows.to_csv("rows.csv", index=False)
    assert "gone.png (no such file) and lost.png" in run("fit", "rows.csv").out
    labeled = pd.read_csv(OUT / "labeled.csv", keep_default_na=False)
    assert labeled["kind"].tolist() == ["a", "b"] * 5 + ["", ""] + ["a", "b"] * 19
    assert labeled["label_source"][9:13].tolist() == ["predicted", *["unreadable"] * 2, "predicted"]

    model = fewlabel.load(OUT)
    for part in (rows[9:13], rows[10:12]):
        probabilities, aside = predict_readable(model, part)
        assert aside.rows.tolist() == part.index.isin([10, 11]).tolist()
        assert probabilities.sum(1) == pytest.approx(1.0 * ~aside.rows)
        assert [Path(file).name for file, _ in aside.faults.values()] == ["gone.png", "lost.png"]
    with pytest.raises(fewlabel.InputError, match=r"gone\.png"):
        model.predict(rows)


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ("tall/*", "No image with the label 'tall' can be read: tall/01.png (empty)"),
        ("unlabeled/*", "Most images of images cannot be read (44 of 50)"),
        ("*/*", "Most images of images cannot be read (50 of 50)"),
    ],
)
def test_losing_a_class_or_most_images_stops_the_run(run, good, pattern, message):
    for file in Path("images").glob(pattern):
        file.write_bytes(b"")
    assert message in run("fit", "images", code=2).err


def test_suggest_and_compare_go_on_as_if_the_broken_images_were_not_there(run, good):
    def outcomes():
        printed = run("suggest", "images").out
        printed += run("compare", "images", "--methods", "poisson", "--draws", "1").out
        errors = pd.read_csv("fewlabel-compare/comparison-runs.csv").drop(columns="seconds")
        return printed.count("3 unreadable"), Path("suggestions.csv").read_text(), errors.to_csv()

    _, *clean = outcomes()
    add_broken()
    assert outcomes() == (2, *clean)


def test_the_page_never_asks_about_a_broken_image(good):
    add_broken()
    project, asked = (
        Project(Source(Path("images")), AutoClassifier(random_state=0), Path("out")),
        [],
    )
    with project.labelling(notes := []) as labelling:
        while question := labelling.ask():
            asked.append(labelling.answers.dataset.ids[question.row])
            truth = ["flat", "tall"][good.index(asked[-1]) % 2]
            assert Browser(labelling).guesses(np.array([question.row]))[0][0] == truth
            labelling.answer(question.row, [truth])
    assert sorted(asked) == good[6:]
    assert "3 unreadable images" in notes[0]


@pytest.mark.usefixtures("_pretrained_models")
def test_a_photo_is_decoded_once_and_not_at_all_once_its_vector_is_cached(run, good, monkeypatch):
    for name in good[10:]:
        Path("images", name).unlink()
    for file in Path("images").glob("*/*"):
        Image.open(file).resize((80, 80)).save(file)
    add_broken()
    decoded, prepare = Counter(), ImageFile.ImageFile.load_prepare

    def counting(image):
        decoded[Path(image.filename).name] += 1
        prepare(image)

    monkeypatch.setattr(ImageFile.ImageFile, "load_prepare", counting)
    for _ in range(2):
        _, aside = on_readable(
            read_dataset("images"),
            lambda rest: Adviser(rest.items, "facebook/dinov2-small", "cpu", 0),
            [],
        )
        assert [fault.file for _, fault in sorted(aside.faults.items())] == list(BROKEN)
        *others, spot_checked = sorted(decoded[Path(name).name] for name in good[:10])
        assert others == [1] * 9
        assert spot_checked <= 2  # In 8 bits, one photo is encoded in float32 too.
