import gzip
import json
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import fewlabel
from fewlabel import AutoClassifier
from fewlabel.dataset.batches import Learned, read_batches
from fewlabel.dataset.dataset import read_dataset
from fewlabel.errors import InputError
from fewlabel.io import limits, table
from fewlabel.io.formats import json_lines, text_file
from fewlabel.workflow.predict import Prediction

KINDS = {"price": "number", "day": "date", "city": "category", "note": "text"}
ROWS = 2000


def read(file, learned, **options):
    """The ids, the items, the notes and the number of batches."""
    notes = []
    learned = learned if isinstance(learned, Learned) else Learned(learned)
    batches = list(read_batches(file, learned, notes, **options))
    items = pd.concat([pd.DataFrame(batch.items) for batch in batches], ignore_index=True)
    return [name for batch in batches for name in batch.ids], items, notes, len(batches)


@pytest.fixture
def small_blocks(monkeypatch):
    def shrink(rows=150):
        monkeypatch.setattr(table, "BLOCK_ROWS", rows)
        monkeypatch.setattr(json_lines, "_PIECE_LENGTH", 50 * rows)

    return shrink


def test_new_items_take_the_models_columns(saved):
    learned = Learned({"price": "number", "city": "category"}, id_column="ref")
    ids, items, *_ = read(saved("Ref,CITY,extra,Price\nx,Oslo,1,2.5\n"), learned)
    assert (ids, items.to_dict("list")) == (["x"], {"price": [2.5], "city": ["oslo"]})
    with pytest.raises(InputError, match=r"data\.csv: There is no column 'city'.*--ignore"):
        read(saved("price\n2\n"), learned)
    with pytest.raises(InputError, match=r"no column 'key'\. Check --id"):
        read(saved("price,city\n2,Oslo\n"), learned, id_column="key")


def test_the_models_columns_show_which_row_is_the_header(saved):
    file = saved("Shop,North\nprice,city\n2.5,Oslo\n")
    assert read(file, {"price": "number", "city": "category"})[1]["price"].tolist() == [2.5]


@pytest.mark.parametrize(
    "lines",
    [
        ["hi, there", "fine", "a, b, c"],
        ["a; b", "c; d; e", "f", "g|h"],
        ["just one"],
        ["hi, you"],
        ['"Fine" he said'],
    ],
)
def test_one_column_of_texts_needs_no_quotes(saved, lines):
    file = saved("\n".join(["text", *lines]), "new.txt")
    assert read(file, {"text": "text"})[1]["text"].tolist() == lines


def test_the_models_columns_show_the_separator(saved):
    kinds = {"price, EUR": "number", "weight, kg": "number"}
    items = read(saved("price, EUR;weight, kg\n1,5;2,5\n"), kinds)[1]
    assert items.to_numpy().tolist() == [[1.5, 2.5]]


def learned_from(saved, separator, cells, encoding="utf-8"):
    rows = [f'"{cell}"{separator}{"ab"[n % 2]}\n' for n, cell in enumerate(cells * 3)]
    dataset = read_dataset(saved(f"x{separator}label\n{''.join(rows)}", "old.csv", encoding))
    categories = {"x": set(dataset.items["x"])} if dataset.kinds["x"] == "category" else {}
    return Learned(dataset.kinds, None, dataset.locale, categories)


MAY_1, JANUARY_5 = pd.Timestamp("2024-05-01"), pd.Timestamp("2024-01-05")
ONE_ROW = [
    # The separator and cells of the training file, those of the new file, and the right value.
    (";", ["1.500,25", "2,5"], ";", "1.234", 1234),
    (";", ["1.500,25", "2,5"], "\t", "1,234", 1.234),
    (";", ["1.500,25", "2,5"], ",", "1.234", 1.234),
    (";", ["1500.25", "2.5"], ";", "1.234", 1.234),
    (",", ["1,500.25", "2.5"], "\t", "1,234", 1234),
    (",", ["1500.25", "2.5"], ";", "1,234", 1.234),
    (",", ["1500.25", "2.5"], ";", "1.234", "decimal mark or a thousands separator"),
    (",", ["1500", "250"], ";", "1.234", 1234),
    (",", ["1500", "250"], ",", "1.234", 1.234),
    (",", ["1.5", "2.25"], "\t", "1,234", 1.234),
    (",", ["1.5", "2.25"], ";", "1.234", 1.234),
    (",", ["12 kg", "3 kg"], ",", "5 KG", 5),
    (",", ["12 kg", "3 kg"], ",", "500 g", 0.5),
    (",", ["12 kg", "3 kg"], ",", "5 ml", "should hold numbers in kg"),
    (",", ["55", "80"], ",", "121 lb", "has '121 lb'"),
    (",", ["15.5", "70"], ",", "10%", "has '10%'"),
    (",", ["0.15", "0.7"], ",", "10%", 0.1),
    (",", ["150%", "700%"], ",", "10%", 0.1),
    (",", ["15%", "70%", "20"], ",", "10", 0.1),
    (",", ["$12", "$3"], ",", "5 USD", 5),
    (",", ["$12", "$3"], ",", "¥500", r"should hold numbers in \$"),
    (",", ["90 min", "20 min"], ",", "1:30:00", 90),
    (",", ["59:30", "1:02:03"], ",", "50:00", 3000),
    (",", ["31/01/2024", "01/02/2024"], ",", "01/05/2024", MAY_1),
    (",", ["01/31/2024", "01/02/2024"], ",", "01/05/2024", JANUARY_5),
    (",", ["01/31/2024", "01/02/2024"], ";", "01.05.2024", MAY_1),
    (";", ["31/01/2024", "01/02/2024"], ",", "01/05/2024", "day or the month"),
    (",", ["31.01.2024", "01.02.2024"], ",", "01/05/2024", "day or the month"),
    (",", ["2024-01-31", "2024-02-01"], ",", "01/05/2024", "day or the month"),
]


@pytest.mark.parametrize(("old_separator", "old", "separator", "cell", "value"), ONE_ROW)
def test_one_row_is_read_as_the_training_file_was(
    saved, old_separator, old, separator, cell, value
):
    learned = learned_from(saved, old_separator, old)
    file = saved(f"X {separator}other\n{cell}{separator}text\n")
    if isinstance(value, str):
        with pytest.raises(InputError, match=value):
            read(file, learned)
    else:
        assert read(file, learned)[1]["x"].tolist() == [value]


@pytest.mark.parametrize(
    ("old", "cell", "doubt"),
    [(["12", "3"], '"¥500"', "no currency"), (["5%", "9%"], "15.0", "200%")],
)
def test_a_number_that_may_be_on_another_scale_is_noted(saved, old, cell, doubt):
    (note,) = read(saved(f'{{"x": {cell}}}', "a.json"), learned_from(saved, ",", old))[2]
    assert doubt in note and "'x'" in note


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_key_that_the_only_record_omits_is_blank(saved, name):
    _, items, notes, _ = read(saved('{"price": 2.5, "note": "hi"}', name), KINDS)
    assert items.isna().iloc[0].tolist() == [False, True, True, False]
    assert notes == ["No record has these keys, so they count as blank: 'day' and 'city'."]
    with pytest.raises(InputError, match="no column 'price'"):
        read(saved('{"other": 1}', name), KINDS)


@pytest.mark.parametrize("width", [4, 16])
@pytest.mark.parametrize("form", ["npz", "parquet", "jsonl", "csv", "lists", "columns"])
def test_vectors_of_another_length_are_refused(tmp_path, form, width):
    labels = [0, 1] * 15

    def given(width):
        x, file = np.random.default_rng(0).random((30, width)), tmp_path / f"{width}.{form}"
        frame = pd.DataFrame(x if form in ("csv", "columns") else {"v": list(x)})
        frame["label"] = labels
        if form == "npz":
            np.savez(file, x=x, y=labels)
            return file
        return frame if form in ("lists", "columns") else save(frame, file)

    model = fewlabel.fit(given(8), method="poisson").model
    assert len(fewlabel.predict(model, given(8))) == 30
    with pytest.raises(InputError, match=rf"\b8\b.*\b{width}\b|\b{width}\b.*\b8\b"):
        fewlabel.predict(model, given(width))


def test_an_estimator_takes_a_column_of_embeddings():
    x = np.random.default_rng(0).normal(size=(40, 8)) + 5 * (np.arange(40) % 2)[:, None]
    frame = pd.DataFrame({"v": list(x), "shop": "north"}, index=[7] * 40)
    model = fewlabel.create("poisson").fit(frame, [0, 1] * 3 + [-1] * 34)
    assert model.predict(frame).tolist() == [0, 1] * 20
    with pytest.raises(InputError, match="vectors of 8 numbers"):
        model.predict(frame.assign(v=list(np.c_[x, x])))


@pytest.mark.parametrize(
    ("order", "day"), [("dmy", "2018-06-11"), ("mdy", "2018-11-06"), ("ymd", "2011-06-18")]
)
def test_an_option_settles_the_order_of_dates(run, saved, order, day):
    file = saved("sent,size,label\n" + "11/6/18,1.5,a\n11/6/18,9.5,b\n11/6/18,2,\n" * 3)
    assert "--date-order" in run("fit", file, code=2).err
    assert f"--date-order {order}" in run("fit", file, "--date-order", order).out.replace("\n", " ")
    dataset = read_dataset(file, date_order=order)
    remembered = read(file, Learned(dataset.kinds, locale=dataset.locale))[1]
    told = read(file, dataset.kinds, date_order=order)[1]
    assert dataset.items["sent"][0] == remembered["sent"][0] == told["sent"][0] == pd.Timestamp(day)
    run("predict", "fewlabel-out/model", file, "--date-order", order)


def test_categories_get_back_what_a_spreadsheet_took(saved):
    learned = learned_from(saved, ",", ["007", "B12", "1.50", "TRUE", "none"])
    _, items, notes, _ = read(saved("x;y\n7;a\n1,5;a\nWAHR;a\n007;a\nC3;a\n"), learned)
    assert items["x"].tolist() == ["007", "1.50", "true", "007", "c3"]
    assert len(notes) == 1 and "(1), such as 'c3' in row 6" in notes[0]


def test_a_short_file_is_in_the_code_page_of_the_training_file(saved):
    learned = learned_from(saved, ",", ["Genève", "São Paulo", "Köln", "Málaga"] * 9, "cp1252")
    for encoding in ("cp1252", "utf-8", "utf-16"):
        file = saved("price,x\n2.5,Genève\n", encoding=encoding)
        assert read(file, learned)[1]["x"].tolist() == ["genève"]


def late_clues():
    """Only the last rows show the decimal mark and the order of day and month."""
    frame = pd.DataFrame({"price": ["1.234"] * ROWS, "day": "01/05/2024", "city": "Oslo"})
    frame["note"] = [f'line one\n"line" two of {n}' if n % 3 else "plain" for n in range(ROWS)]
    frame.loc[[700, 1800], "price"] = "unknown"
    frame.loc[ROWS - 1, ["price", "day"]] = "2,5", "01/31/2024"
    return frame


def save(frame, file):
    if file.suffix == ".parquet":
        frame.to_parquet(file, row_group_size=700)
    elif ".jsonl" in file.suffixes:
        frame.to_json(file, orient="records", lines=True)
    else:
        frame.to_csv(file, index=False, sep="\t" if file.suffix == ".tsv" else ",")
    return file


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.tsv", "a.parquet", "a.jsonl.gz"])
def test_no_result_depends_on_where_blocks_are_cut(tmp_path, small_blocks, monkeypatch, name):
    file = save(late_clues(), tmp_path / name)
    ids, items, notes, batches = read(file, KINDS)
    assert (ids, batches) == ([str(n) for n in range(ROWS)], 1)
    assert items.loc[1].tolist() == [1234, JANUARY_5, "oslo", 'line one\n"line" two of 1']
    row = 701 if "jsonl" in name or "parquet" in name else 702
    assert notes == [
        f"Column 'price' has 2 cells that are no number, taken as blank: 'unknown' in row {row}."
    ]
    small_blocks()
    monkeypatch.setattr(limits, "MAX_ROWS", 1000)
    monkeypatch.setattr(text_file, "MAX_TABLE_BYTES", 1000)
    cut = read(file, KINDS)
    assert (cut[0], cut[2]) == (ids, notes) and cut[3] > 2
    pd.testing.assert_frame_equal(cut[1], items)


@pytest.mark.parametrize("rows", [97, 100, 640])
def test_rows_that_are_no_items_are_skipped_in_any_block(saved, small_blocks, rows):
    lines = [f"T{n},{n}.5,Oslo" + ("\n\nref,price,city" if n == 999 else "") for n in range(ROWS)]
    file = saved("\n".join(["Prices", "ref,price,city", *lines, "Total,9,", "", "Made by Kim"]))
    small_blocks(rows)
    ids, items, notes, _ = read(file, {"price": "number", "city": "category"})
    assert ids == [f"T{n}" for n in range(ROWS)]
    assert items["price"].tolist() == [n + 0.5 for n in range(ROWS)]
    assert notes == [
        "The header is row 2; the rows above it were skipped.",
        "Empty rows were skipped (2); they have no position.",
        "Row 1004 was skipped as a repeated header.",
        "Row 2005 was skipped as totals.",
        "Row 2007 was skipped as a remark.",
    ]


def test_a_late_stray_quote_makes_all_quotes_of_a_tsv_letters(saved, small_blocks):
    small_blocks()
    texts = ['"Hi"', *["plain"] * ROWS, '"Fine" he said']
    file = saved("note\tn\n" + "".join(f"{text}\t1\n" for text in texts), "a.tsv")
    assert read(file, {"note": "text"})[1]["note"].tolist() == texts


def test_records_may_leave_out_a_key_for_many_blocks(saved, small_blocks):
    small_blocks(20)
    records = [{"a": 1}] * 1000 + [{"a": 2, "B": 5}] + [{"a": 3}] * 1000
    file = saved("\n".join(map(json.dumps, records)), "a.jsonl")
    assert read(file, {"a": "number", "b": "number"})[1]["b"].dropna().to_dict() == {1000: 5}


def test_a_cell_that_is_too_long_is_refused(saved):
    with pytest.raises(InputError, match="row 1, has a cell of more than"):
        read(saved(json.dumps({"note": "x" * 1_000_001}), "a.jsonl"), {"note": "text"})


@pytest.mark.parametrize("sizes", [[3] * 20, [30, 2, 2, 2], [1, 30, 30, 1], [4]])
def test_regrouped_blocks_are_neither_short_nor_long(sizes):
    frame = pd.DataFrame({"n": range(sum(sizes))})
    parts = (frame[end - size : end] for size, end in zip(sizes, np.cumsum(sizes), strict=True))
    blocks, are_last = zip(*table.regrouped(parts, 5), strict=True)
    pd.testing.assert_frame_equal(pd.concat(blocks), frame)
    assert all(min(5, len(frame)) <= len(block) <= max(sizes) + 10 for block in blocks)
    assert are_last.index(True) == len(blocks) - 1


@pytest.mark.parametrize("order", "CF")
def test_vectors_come_in_blocks(tmp_path, small_blocks, order):
    small_blocks()
    x = np.asarray(np.random.default_rng(0).random((400, 3)), ">f4", order=order)
    np.savez_compressed(tmp_path / "a.npz", x=x)
    batches = list(read_batches(tmp_path / "a.npz", Learned({}), []))
    np.testing.assert_array_equal(np.concatenate([batch.items for batch in batches]), x)
    assert (len(batches), batches[-1].ids[-1]) == (3 if order == "C" else 1, "399")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    frame = pd.DataFrame({"a": [0.5, 1, 2, 8, 9, 9.5], "b": [1.5, 2, 1, 2, 1, 2]})
    AutoClassifier(random_state=0).fit(frame, ["low"] * 3 + ["high"] * 3).save(folder)
    return folder


def predict(model, file):
    out = file.with_name("labels.csv")
    Prediction(model, file, None, None, None, "cpu").write(out, True)
    return out


@pytest.mark.parametrize(
    ("fault", "cause"),
    [(b"1,2,3\n", "row 2002, has 3 cells"), (b'"1,2\n', "row 2002, has a stray quote")],
)
def test_a_late_fault_leaves_the_earlier_output_whole(model, saved, small_blocks, fault, cause):
    small_blocks()
    content = b"a,b\n" + b"1,1\n9,2\n" * 1000
    out = predict(model, saved(gzip.compress(content), "a.csv.gz"))
    before, written = out.read_bytes(), pd.read_csv(out)
    assert written["id"].tolist() == list(range(ROWS))
    assert written["label"].tolist() == ["low", "high"] * 1000
    with pytest.raises(InputError, match=cause):
        predict(model, saved(content + fault))
    assert out.read_bytes() == before


def test_memory_does_not_grow_with_the_file(model, saved, small_blocks):
    def peak(rows):
        file = saved("a,b,other\n" + f"1.5,2,{'x' * 500}\n" * rows)
        tracemalloc.start()
        predict(model, file)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    small_blocks(1500)
    assert peak(24_000) < 1.3 * peak(8000)


@pytest.mark.parametrize("method", ["auto", "co-training"])
def test_a_saved_model_remembers_how_its_table_was_written(method, saved, tmp_path):
    rows = [f"{n},5;{13 + n}/01/2024;low\n1.{200 + n},5;{13 + n}/01/2024;high\n" for n in range(4)]
    dataset = read_dataset(saved("price;day;label\n" + "".join(rows)))
    model = fewlabel.create(method, random_state=0).fit(dataset.typed_items, dataset.labels)
    assert model.predict(pd.DataFrame({"price": ["1.201"], "day": ["12/01/2024"]})) == ["high"]
    model.save(tmp_path / "model")
    out = predict(tmp_path / "model", saved("price;day\n1.201;12/01/2024\n"))
    assert pd.read_csv(out)["label"].tolist() == ["high"]
