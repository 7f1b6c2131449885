import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from samples import pets, stripes


def read(file="suggestions.csv"):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def fill_in(file, truth):
    table = read(file)
    table.assign(label=truth[table["id"].astype(int)]).to_csv(file, index=False)
    return set(table["id"])


@pytest.fixture
def truth(run):
    table, truth = pets()
    table.drop(columns="kind").to_csv("pets.csv", index=False)
    return truth


def test_from_no_labels_to_a_result(run, truth):
    run("suggest", "pets.csv", "-n", 10, "--out", "1.csv")
    assert list(read("1.csv").columns) == ["id", "label", "picked", "weight", "coat", "born"]
    assert set(read("1.csv")["label"]) == {""}
    first = fill_in("1.csv", truth)
    run("suggest", "pets.csv", "--labels", "1.csv", "--out", "2.csv", "--strategy", "entropy")
    assert len(first | fill_in("2.csv", truth)) == 30
    run("fit", "pets.csv", "--labels", "1.csv", "--labels", "2.csv")
    assert list(read("fewlabel-out/predictions.csv")["label"]) == list(truth)


@pytest.mark.parametrize("method", ["auto", "poisson"])
def test_fit_tests_only_on_the_random_picks(run, truth, method):
    labels = pd.DataFrame({"id": range(30), "label": truth[:30], "picked": "Informative"})
    labels.to_csv("labels.csv", index=False)
    assert "at random" in run("fit", "pets.csv", "--labels", "labels.csv", "--method", method).out
    assert json.loads(Path("fewlabel-out/result.json").read_text())["estimate"] is None


def test_a_feature_with_gaps_is_not_taken_for_the_labels(run):
    table = pets()[0].drop(columns="kind")
    table.assign(coat=table["coat"].mask(table.index % 10 < 3)).to_csv("gaps.csv", index=False)
    run("suggest", "gaps.csv")
    assert "coat" in read()
    pets()[0].to_csv("sparse.csv", index=False)
    assert "from column 'kind'" in run("suggest", "sparse.csv").out
    assert read()["id"].astype(int).min() >= 12
    assert "from column" not in run("suggest", "sparse.csv", "--label", "").out


def test_cells_stay_text_and_cannot_pass_for_our_columns(run):
    cells = {"picked": ["=1+1", "@é"] * 10, "source": "predicted", "size": np.arange(20) / 7}
    pd.DataFrame(cells).to_csv("odd.csv", index=False)
    run("suggest", "odd.csv", "-n", 99)
    assert list(read().columns) == ["id", "label", "picked", "item_picked", "item_source", "size"]
    assert set(read()["item_picked"]) == {"'=1+1", "'@é"}
    fill_in("suggestions.csv", np.arange(20) % 2)
    assert "All 20 items had a label" in run("fit", "odd.csv", "--labels", "suggestions.csv").out


def test_folders_and_arrays_with_no_labels(run):
    images = stripes(12)[0]
    np.savez("images.npz", x=images)
    run("suggest", "images.npz", "-n", 4)
    assert read().shape == (4, 3)
    Path("folder/2024").mkdir(parents=True)
    for number, image in enumerate(images):
        Image.fromarray(image).save(f"folder/2024/{number}.png")
    assert 'use --label ""' in run("suggest", "folder", code=2).err
    run("suggest", "folder", "-n", 4, "--label", "")
    assert all(
        Path("folder", item).samefile(image) for item, image in read()[["id", "image"]].to_numpy()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "holds labels that would be lost"),
        ("--labels suggestions.csv", "would replace the input"),
        ("--out pets.csv", "would replace the input"),
        ("--out mine.csv", "not as fewlabel wrote it"),
        ("--out new.xlsx", "a .csv file"),
        ("--out new.csv --strategy entropi", "Did you mean 'entropy'"),
        ("--out new.csv --label coat", "none is left to label"),
    ],
)
def test_a_mistake_loses_no_label(run, truth, arguments, message):
    run("suggest", "pets.csv")
    fill_in("suggestions.csv", truth)
    Path("mine.csv").write_text("id,label\n")
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert message in run("suggest", "pets.csv", *arguments.split(), code=2).err
    assert {file: file.read_bytes() for file in Path().iterdir()} == before


def test_suggestions_may_be_replaced_once_their_labels_are_in_the_data(run, truth):
    run("suggest", "pets.csv", "-n", 10)
    fill_in("suggestions.csv", np.char.upper(truth.astype(str)))
    rows = read()["id"].astype(int)
    known = read("pets.csv").assign(label=np.where(np.isin(range(len(truth)), rows), truth, ""))
    known.to_csv("pets.csv", index=False)
    run("suggest", "pets.csv")
    assert set(read()["label"]) == {""}


def test_the_advice_names_every_round_so_far(run):
    Path("items.csv").write_text("id,size\na,1\nb,5\nc,9\n")
    Path("first.csv").write_text("id,label\na,small\n")
    printed = run("suggest", "items.csv", "--labels", "first.csv", "--strategy", "random").out
    assert "--labels first.csv --labels suggestions.csv" in printed


@pytest.mark.parametrize(
    ("column", "cell", "way"),
    [("label", "", "fewlabel label"), ("note", "", "fewlabel label"), ("label", "big", "--find")],
)
def test_fit_with_too_few_classes_says_how_to_start(run, column, cell, way):
    Path("items.csv").write_text(f"size,{column}\n1,\n5,\n9,{cell}\n")
    assert way in run("fit", "items.csv", code=2).err
