import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewlabel import create
from fewlabel.dataset.dataset import read_dataset
from fewlabel.dataset.leaks import find_leaks
from fewlabel.encode.leaks import without_leaks
from fewlabel.errors import InputError

COUNT = 600
RANDOM = np.random.default_rng(0)
CODES = np.arange(COUNT) % 2
TRUTH = np.array(["ham", "spam"], object)[CODES]
KNOWN = np.arange(COUNT) < 20
LABELS = np.where(KNOWN, TRUTH, None)
NUMBERS = np.arange(COUNT).astype(str).astype(object)
NAMES = RANDOM.choice(["Ann", "Bo", "Cy"], COUNT).astype(object)
WORDS = [
    "we",
    "call",
    "you",
    "now",
    "win",
    "cash",
    "see",
    "me",
    "at",
    "home",
    "free",
    "text",
    "later",
    "today",
]
TEXTS = np.array([" ".join(RANDOM.choice(WORDS, 8)) for _ in range(COUNT)], object)
DAYS = pd.Series(pd.date_range("2024-01-01", periods=COUNT))


def leaks_of(column, labels=LABELS):
    return find_leaks(pd.DataFrame({"x": np.arange(COUNT) / 7, "c": column}), labels)


def every(step):
    return np.arange(COUNT) % step == step - 1


LEAKS = {
    "checked by": np.where(KNOWN, NAMES, None),
    "checked by, with strays": np.where(KNOWN | every(29), NAMES, ""),
    "date reviewed": DAYS.where(KNOWN),
    "a comment on some": np.where(KNOWN & every(3), TEXTS, ""),
    "several stand-ins": np.where(
        KNOWN, NAMES, RANDOM.choice(["n/a", "N/A", "", "pending"], COUNT)
    ),
    "a word of one's own": np.where(KNOWN, NAMES, "offen"),
    "a flag": KNOWN,
    "a flag that is wiped": np.where(KNOWN, "", "to review"),
    "a status": np.where(KNOWN, "done", RANDOM.choice(["new", "open", "queued"], COUNT)),
    "seconds spent": np.where(KNOWN, RANDOM.random(COUNT), 0),
    "a code, else zero": np.where(KNOWN, CODES, 0),
    "a code, else -1": np.where(KNOWN, CODES, -1),
    "a code, else a score": np.where(KNOWN, CODES, RANDOM.random(COUNT)),
    "a copy": pd.Categorical(LABELS),
    "a copy among other words": np.where(KNOWN, TRUTH, "user" + NUMBERS),
    "other names": np.where(KNOWN, np.where(CODES, "junk", "fine"), "box" + NUMBERS),
    "lists": pd.Series([[name] if name else [] for name in LABELS]),
    "a folder": "mail/" + np.where(KNOWN, TRUTH, "new") + "/" + NUMBERS + ".eml",
    "a folder on Windows": "C:\\" + np.where(KNOWN, TRUTH, "new") + "\\" + NUMBERS,
    "another folder": "http://a.b/"
    + np.where(KNOWN, np.where(CODES, "x", "y"), "z")
    + "/"
    + NUMBERS,
    "a prefix": np.where(KNOWN, TRUTH + "_", "") + NUMBERS + ".txt",
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_leaking_column_is_left_out_and_named(leak):
    leaks = leaks_of(LEAKS[leak])
    assert leaks.columns == ["c"]
    assert leaks.notes[0].startswith("Column 'c' was left out as a leak")


TAGGED = {
    "in brackets": TEXTS + " [" + TRUTH + "]",
    "on one class": np.where(CODES, "[SPAM] ", "") + TEXTS,
    "on some": np.where(every(3), "(" + TRUTH + ") ", "") + TEXTS,
    "first": TRUTH + ": " + TEXTS,
    "last": TEXTS + " " + TRUTH,
    "a hashtag": TEXTS + " #" + TRUTH,
    "by another name": np.where(CODES, "<junk mail> ", "") + TEXTS,
    "of two words": np.where(CODES, "Bad one: ", "Good thing: ") + TEXTS,
}


@pytest.mark.parametrize("tag", TAGGED)
def test_a_tag_is_taken_out_and_its_text_is_kept(tag):
    table = pd.DataFrame({"text": np.where(KNOWN, TAGGED[tag], TEXTS)}, index=np.zeros(COUNT))
    before, leaks = table.copy(), find_leaks(table, LABELS)
    assert leaks.removed_from(table)["text"].tolist() == TEXTS.tolist()
    assert "'text' has a leak" in leaks.notes[0]
    assert table.equals(before)


def test_a_tag_needs_no_space_in_chinese():
    names = np.array(["好评", "差评"], object)[CODES]
    texts = np.array(
        ["".join(RANDOM.choice(list("很快吃味道足量大没有送水"), 12)) for _ in CODES], object
    )
    leaks = leaks_of(np.where(KNOWN, names + texts, texts), np.where(KNOWN, names, None))
    assert leaks.untagged["c"].tolist() == texts.tolist()


HONEST = {
    "the class itself, on every row": TRUTH,
    "a perfect code": CODES,
    "a folder on every row": "mail/" + TRUTH + "/" + NUMBERS,
    "a tag on every row": "[" + TRUTH + "] " + TEXTS,
    "the name as a word": np.where(KNOWN | every(7), TEXTS + " " + TRUTH + " " + TEXTS, TEXTS),
    "the sign of a rare class": (CODES == 1) & (np.arange(COUNT) < 30),
    "dates in order": DAYS,
    "a day for each class": DAYS.astype(str).to_numpy()[np.where(KNOWN, CODES, np.arange(COUNT))],
    "batches in order": "batch " + (np.arange(COUNT) // 10).astype(str).astype(object),
    "seldom filled": np.where(every(37), NAMES, ""),
    "the largest amounts": np.where(KNOWN, 9000 + CODES, np.where(every(11), np.arange(COUNT), 0)),
    "one person's age a class": np.where(KNOWN, 41 + 22 * CODES, 70 + np.arange(COUNT) % 20),
    "an image's path": "photos/" + np.where(KNOWN, TRUTH, "new") + "/" + NUMBERS + ".jpg",
}


@pytest.mark.parametrize("column", HONEST)
def test_an_honest_column_stays(column):
    assert leaks_of(HONEST[column]).notes == []


@pytest.mark.parametrize("noise", [0, 0.1])
@pytest.mark.parametrize(
    ("others_tell", "elsewhere", "is_leak"),
    [(True, RANDOM.permutation(CODES), True), (True, CODES, False), (False, CODES, False)],
)
def test_values_like_the_labelled_ones_are_judged_by_the_other_columns(
    noise, others_tell, elsewhere, is_leak
):
    random = np.random.default_rng(1)
    table = pd.DataFrame(random.normal(size=(COUNT, 3)) + 2 * others_tell * CODES[:, None])
    table["c"] = np.where(KNOWN, CODES, elsewhere) + noise * random.normal(size=COUNT)
    assert find_leaks(table, LABELS).columns == ["c"] * is_leak


def test_two_labels_a_class_are_enough():
    known = np.arange(COUNT) < 4
    table = pd.DataFrame({"by": np.where(known, NAMES, ""), "is_spam": known & (CODES == 1)})
    table["text"] = np.where(known, TAGGED["in brackets"], TEXTS)
    safe = find_leaks(table, np.where(known, CODES, -1), unlabeled=-1).removed_from(table)
    assert safe.to_dict("list") == {"text": TEXTS.tolist()}


def test_most_rows_may_be_labelled(monkeypatch):
    monkeypatch.setattr("fewlabel.dataset.leaks.evidence.MOST_LABELED", 100)
    table = pd.DataFrame({"by": np.where(KNOWN, "", NAMES), "code": CODES, "rare": every(50)})
    assert find_leaks(table, np.where(KNOWN, None, TRUTH)).columns == ["by"]


def test_a_table_of_leaks_alone_is_refused():
    with pytest.raises(InputError, match=r"'by' was left out.*No other column"):
        find_leaks(pd.DataFrame({"by": LEAKS["checked by"]}), LABELS)


def leaky_table():
    sizes = 8 * CODES + np.random.default_rng(2).normal(size=COUNT)
    leaks = {name: LEAKS[name] for name in ("checked by", "date reviewed", "a code, else zero")}
    return pd.DataFrame({**leaks, "size": sizes, "file": LEAKS["a folder"]})


def test_a_dataframe_is_learned_from_without_its_leaks():
    table = leaky_table()
    with pytest.warns(UserWarning, match="left out"):
        model = create("mixture").fit(without_leaks(table, LABELS, -1), LABELS)
    assert list(model.encoder_.kinds) == ["size"]
    assert model.predict(table[["size"]]).tolist() == TRUTH.tolist()
    assert table.equals(leaky_table())


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_commands_leave_leaks_out_and_say_so(run, suffix):
    table, file = leaky_table().assign(kind=LABELS), f"data.{suffix}"
    getattr(table, f"to_{suffix}")(file, index=False)
    run("fit", file, "--method", "mixture")
    notes = json.loads(Path("fewlabel-out/result.json").read_text())["notes"]
    assert len([note for note in notes if "as a leak" in note]) == 4
    labeled = getattr(pd, f"read_{suffix}")(f"fewlabel-out/labeled.{suffix}")
    assert labeled["kind"].tolist() == TRUTH.tolist()
    assert labeled["file"].tolist() == table["file"].tolist()

    table[["size"]].to_csv("new.csv", index=False)
    run("predict", "fewlabel-out/model", "new.csv", "--out", "new-labels.csv")
    assert pd.read_csv("new-labels.csv")["label"].tolist() == TRUTH.tolist()


def test_a_tag_is_not_learned_but_stays_in_the_users_table(saved):
    texts = np.where(KNOWN, TAGGED["in brackets"], TEXTS)
    file = saved(pd.DataFrame({"text": texts, "label": LABELS}).to_csv(index=False))
    dataset = read_dataset(file, labels_required=False)
    assert dataset.items["text"].tolist() == TEXTS.tolist()
    assert dataset.table.cells["text"].tolist() == texts.tolist()
