import csv
import json
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewlabel.dataset.dataset import read_dataset
from fewlabel.dataset.write import write_labeled, write_predictions
from fewlabel.errors import InputError
from fewlabel.io.parsing.cells import as_text
from fewlabel.io.readers import read_table


def fill(file, out, guess, **options):
    dataset = read_dataset(file, **options)
    count = len(dataset.ids)
    return write_labeled(out, dataset, np.full(count, guess, object), np.full(count, 0.75))


def test_predictions_are_safe_in_a_spreadsheet(out):
    labels = np.array(["=1+1", "-1", "label"], object)
    probabilities = pd.DataFrame(np.eye(3), columns=labels)
    mask = np.array([True, False, False])
    write_predictions(out / "p.csv", ["@a", "b,c", "007"], labels, np.ones(3), mask, probabilities)
    assert (out / "p.csv").read_text().splitlines() == [
        "id,label,confidence,source,p_=1+1,p_-1,p_label",
        "'@a,'=1+1,1.0000,given,1.000000,0.000000,0.000000",
        '"b,c",-1,0.9999,predicted,0.000000,1.000000,0.000000',
        "007,label,0.9999,predicted,0.000000,0.000000,1.000000",
    ]


def test_blocks_of_predictions_make_the_same_file(out, monkeypatch):
    shares = np.random.default_rng(0).dirichlet([0.05, 0.05], 50).astype(np.float32)
    ids, given = [f"={n}" for n in range(50)], np.zeros(50, bool)
    answers = (ids, shares.argmax(1), shares.max(1), given, pd.DataFrame(shares))
    write_predictions(out / "whole.csv", *answers)
    monkeypatch.setattr("fewlabel.dataset.write.CELLS_AT_ONCE", 40)
    for rows in (slice(0), slice(20), slice(20, 50)):
        write_predictions(out / "parts.csv", *(a[rows] for a in answers), append=rows.stop > 0)
    lines = (out / "parts.csv").read_text().splitlines()
    assert lines == (out / "whole.csv").read_text().splitlines()
    assert lines[1:] == [
        f"'={n},{row.argmax()},{min(row.max(), 0.9999):.4f},predicted,{row[0]:.6f},{row[1]:.6f}"
        for n, row in enumerate(shares)
    ]


def test_an_unreadable_item_gets_no_label_unless_it_was_given_one(saved, out):
    given, unreadable = np.array([True, False, False]), np.array([True, True, False])
    shares = pd.DataFrame({"a": [1, 0.6, 0.3], "b": [0, 0.4, 0.7]})
    answers = (np.array(["a", "a", "b"]), np.array([1, 0.6, 0.7]), given, shares)
    write_predictions(out / "p.csv", ["0", "1", "2"], *answers, unreadable=unreadable)
    assert (out / "p.csv").read_text().splitlines()[1:] == [
        "0,a,1.0000,given,1.000000,0.000000",
        "1,,0.0000,unreadable,,",
        "2,b,0.7000,predicted,0.300000,0.700000",
    ]
    again = read_dataset(saved("x\n5\n1\n3\n"), labels=out / "p.csv", labels_required=False)
    assert again.labels.tolist() == ["a", None, None]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.text("=+-@'\",;\t\r\n 1aé", max_size=6), min_size=1, max_size=8))
def test_any_text_comes_back_as_it_was_written(ids):
    with tempfile.TemporaryDirectory() as folder:
        file, count = Path(folder) / "p.csv", len(ids)
        write_predictions(file, ids, np.full(count, "a"), np.ones(count), np.ones(count, bool))
        assert read_table(file).cells["id"].tolist() == ids
        with file.open(newline="", encoding="utf-8") as text:
            assert not any(row[0].startswith(("=", "@", "-a", "+a")) for row in csv.reader(text))


def test_a_csv_keeps_its_form_and_its_cells(saved, out):
    text = "Größe;Notiz ;Label\r\n1,50; schön;Tür\r\n-2,5;=A1;TÜR \r\n007;für;Öl\r\n4;x;?\r\n"
    written = fill(saved(text, encoding="cp1252"), out, "Öl", encoding="cp1252")
    assert written.read_bytes().decode("cp1252").split("\r\n") == [
        "Größe;Notiz ;Label;label_source;label_confidence",
        "1,50; schön;Tür;given;1,0",
        "-2,5;'=A1;TÜR ;given;1,0",
        "007;für;Öl;given;1,0",
        "4;x;Öl;predicted;0,75",
        "",
    ]


SAVERS = {
    "csv.gz": lambda frame, file: frame.to_csv(file, index=False),
    "tsv": lambda frame, file: frame.to_csv(file, index=False, sep="\t"),
    "xlsx": lambda frame, file: frame.to_excel(file, index=False),
    "parquet": lambda frame, file: frame.to_parquet(file),
    "jsonl": lambda frame, file: frame.to_json(file, orient="records", lines=True),
}


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("mark", [None, -1, "apart"])
def test_given_again_an_unreadable_row_is_unlabelled(tmp_path, out, saved, suffix, mark):
    file, options = tmp_path / f"data.{suffix}", {}
    frame = pd.DataFrame({"team": [3, 4, mark, mark, mark], "x": [5, 1, 3, 1, 2]}, dtype=object)
    if mark == "apart":
        frame, options = frame[["x"]], {"labels": saved("id,label\n0,3\n1,4\n", "labels.csv")}
    SAVERS[suffix](frame, file)
    guesses, unreadable = np.full(5, "3", object), np.arange(5) == 3
    written = write_labeled(out, read_dataset(file, **options), guesses, np.ones(5), unreadable)
    assert read_dataset(written).labels.tolist() == ["3", "4", None, None, None]
    row = read_table(written).cells.iloc[3]
    assert as_text(row.drop("x")).tolist()[:2] == ["", "unreadable"]
    assert float(row["label_confidence"]) == 0


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("labels", [[3, 4, None, None], [3, 4, -1, -1], ["-x", "y", None, None]])
def test_given_again_the_predicted_rows_are_unlabelled(tmp_path, out, suffix, labels):
    file = tmp_path / f"data.{suffix}"
    frame = pd.DataFrame(
        {"team": labels, "text": ["+a b", 'c "d"\ne', "f, g", "h i"]}, dtype=object
    )
    SAVERS[suffix](frame, file)
    before, first = file.read_bytes(), read_dataset(file)
    written = fill(file, out, str(labels[0]))
    again = read_dataset(written)
    assert written.name == f"labeled.{suffix}"
    assert again.labels.tolist() == [str(labels[0]), str(labels[1]), None, None]
    pd.testing.assert_frame_equal(again.items, first.items)
    cells = read_table(fill(written, tmp_path, str(labels[1]))).cells
    assert list(cells) == ["team", "text", "label_source", "label_confidence"]
    assert str(cells["team"].iloc[-1]).removesuffix(".0") == str(labels[1])
    assert file.read_bytes() == before


def test_the_earlier_result_says_which_column_was_filled(saved, out):
    written = fill(saved("team,channel\na,web\nb,mail\n,web\n,mail\n"), out, "a")
    with pytest.raises(InputError, match="--label"):
        read_dataset(written)
    (out / "result.json").write_text('{"label_column": "team"}')
    assert read_dataset(written).labels.tolist() == ["a", "b", None, None]


def test_a_workbook_keeps_its_layout_and_gains_no_formula(tmp_path, out, saved):
    book = openpyxl.Workbook()
    for row in (["Orders"], [], ["size", "kind"], [1.5, "x"], [], [2.5, "y"], [3.5, "x"]):
        book.active.append(row)
    book.active["A4"].number_format = "0.00"
    book.save(tmp_path / "a.xlsx")
    labels = saved("id,label\n0,'=A1\n1,b\n")
    sheet = openpyxl.load_workbook(fill(tmp_path / "a.xlsx", out, "=A1", labels=labels)).active
    assert (sheet["A1"].value, sheet["C3"].value) == ("Orders", "label")
    assert sheet["A4"].number_format == "0.00"
    assert [cell.value for cell in sheet[7]] == [3.5, "x", "=A1", "predicted", 0.75]
    assert sheet["C7"].data_type == "s"


def test_json_records_keep_their_types(saved, out):
    records = [{"id": 2**60 + n, "x": [0.5, n], "meta": {"label": n}} for n in (0, 1, 2)]
    records[2]["meta"] = {}
    file = saved("\n".join(map(json.dumps, records)), "a.jsonl")
    last = fill(file, out, "1", label="meta.label").read_text().splitlines()[-1]
    added = {"meta": {"label": 1}, "label_source": "predicted", "label_confidence": 0.75}
    assert json.loads(last) == records[2] | added
