"""Input at a limit is read, and input past it is refused. Limits are lowered to keep it small."""

import json
import re
import struct
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewlabel.dataset.dataset import read_dataset
from fewlabel.io import limits
from fewlabel.io.readers import read_table

SAVERS = {
    "csv": lambda table, file: table.to_csv(file, index=False),
    "csv.gz": lambda table, file: table.to_csv(file, index=False),
    "jsonl": lambda table, file: table.to_json(file, orient="records", lines=True),
    "parquet": lambda table, file: table.to_parquet(file),
    "xlsx": lambda table, file: table.to_excel(file, index=False),
}


@pytest.fixture
def lower(monkeypatch):
    for reader in ("delimited", "excel", "json_lines", "parquet"):
        import_module(f"fewlabel.io.formats.{reader}")

    def lower(name, value):
        for module in [
            m
            for path, m in sys.modules.items()
            if path.startswith(("fewlabel.io.", "fewlabel.dataset."))
        ]:
            if hasattr(module, name):
                monkeypatch.setattr(module, name, value)

    return lower


def saved(suffix, rows=12, columns=3, classes=2, length=5):
    table = pd.DataFrame(np.random.default_rng(0).random((rows, columns - 2))).add_prefix("x")
    table["word"] = [("words " * length)[: length - 1] + ".", *"ab" * rows][:rows]
    table["label"] = [f"c{n}" for n in range(classes)] + [None] * (rows - classes)
    SAVERS[suffix](table, file := Path(f"data.{suffix}"))
    return file


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize(
    ("limit", "value", "inside", "outside", "unit"),
    [
        ("MAX_ROWS", 20, {"rows": 19}, {"rows": 21}, "rows"),
        ("MAX_COLUMNS", 5, {"columns": 5}, {"columns": 6}, "columns"),
        ("MAX_CELLS", 60, {"rows": 19}, {"rows": 21}, "cells"),
        ("MAX_CLASSES", 4, {"classes": 4}, {"classes": 5}, "classes"),
    ],
)
def test_the_size_of_a_table(run, lower, suffix, limit, value, inside, outside, unit):
    lower(limit, value)
    assert read_dataset(saved(suffix, **inside)).labels[0] == "c0"
    error = run("fit", saved(suffix, **outside), code=2).err
    assert f"data.{suffix}" in error
    assert f"more than {value} {unit}" in error


@pytest.mark.parametrize("suffix", SAVERS)
def test_the_length_of_a_cell(run, lower, suffix):
    length = 900 if suffix == "xlsx" else limits.MAX_CELL_LENGTH  # Excel itself stops far sooner.
    lower("MAX_CELL_LENGTH", length)
    assert len(read_table(saved(suffix, length=length)).cells["word"].iloc[0]) == length
    error = run("fit", saved(suffix, length=length + 1), code=2).err
    assert re.search(rf"data.{suffix}, row [12], has a cell of more than {length:,} char", error)


@pytest.mark.parametrize("suffix", [*SAVERS, "npz"])
def test_the_size_when_unpacked(run, lower, suffix):
    np.savez_compressed(file := "data.npz", x=np.zeros((2000, 2)), y=np.arange(2000) % 2)
    file = file if suffix == "npz" else saved(suffix, length=25_000)
    lower("MAX_TABLE_BYTES", 20_000)
    lower("MAX_ARRAY_BYTES", 20_000)
    assert "more than 20,000 bytes" in run("fit", file, code=2).err


def workbook_with_shared_text(length, cells):
    """As Excel saves it: each text once, and its number in the cells."""
    pd.DataFrame({"x": ["a"] * cells}).to_excel("plain.xlsx", index=False)
    with zipfile.ZipFile("plain.xlsx") as plain, zipfile.ZipFile("data.xlsx", "w", 8) as book:
        for name in plain.namelist():
            if "sharedStrings" not in name:
                inline = rb't="inlineStr"><is><t>a</t></is>'
                book.writestr(name, re.sub(inline, b't="s"><v>1</v>', plain.read(name)))
        texts = "".join(f"<si><t>{text}</t></si>" for text in ("x", "a" * length))
        book.writestr("xl/sharedStrings.xml", f"<sst>{texts}</sst>")
    return Path("data.xlsx")


def test_a_workbooks_text_counts_for_each_cell_that_has_it(run, lower):
    lower("MAX_TABLE_BYTES", 100_000)
    assert read_table(workbook_with_shared_text(5000, 10)).cells["x"].tolist() == ["a" * 5000] * 10
    assert "100,000 bytes" in run("fit", workbook_with_shared_text(5000, 20), code=2).err


@pytest.mark.parametrize("suffix", ["xlsx", "npz"])
def test_an_archive_that_understates_its_size(run, suffix):
    np.savez_compressed("data.npz", y=np.arange(2000) % 2, x=np.zeros((2000, 9)))
    file = workbook_with_shared_text(50_000, 3) if suffix == "xlsx" else Path("data.npz")
    content = bytearray(file.read_bytes())
    struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, 500)  # The last member's.
    file.write_bytes(content)
    assert f"{file} cannot be read" in run("fit", file, code=2).err


def test_the_items_in_an_array_or_a_folder(run, lower):
    lower("MAX_ROWS", 3)
    np.savez("data.npz", x=np.eye(4), y=[0, 1, -1, -1])
    assert "more than 3 items" in run("fit", "data.npz", code=2).err
    Path("folder").mkdir()
    for number in range(4):
        Path(f"folder/{number}.png").touch()
    assert "more than 3 files" in run("fit", "folder", code=2).err


@pytest.mark.parametrize(
    ("depth", "cause"), [(limits.MAX_JSON_DEPTH + 2, "levels of nesting"), (100_000, "too deeply")]
)
def test_nested_json(run, depth, cause):
    Path("data.jsonl").write_text('{"a":' * depth + "1" + "}" * depth)
    assert cause in run("fit", "data.jsonl", code=2).err


def test_a_cell_in_a_labels_file(run, lower):
    lower("MAX_CELL_LENGTH", 900)
    Path("labels.jsonl").write_text(json.dumps({"id": 5, "label": "a" * 901}))
    error = run("fit", saved("csv"), "--labels", "labels.jsonl", code=2).err
    assert "labels.jsonl, row 1, has a cell of more than 900" in error


def test_the_docs_state_each_limit():
    page = (Path(__file__).parents[2] / "docs/reference/limits.md").read_text()
    for name, value in vars(limits).items():
        if name.startswith("MAX_"):
            spellings = (f"{value:,}", f"{value / 2**30:g} GiB", f"{value / 2**10:g} KiB")
            assert any(f"| {spelling} |" in page for spelling in spellings), name
