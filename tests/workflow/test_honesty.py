"""What `fit` says of its result, through the command line."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import blobs

import fewlabel


def result(out="fewlabel-out"):
    return json.loads(Path(out, "result.json").read_text("utf-8"))


def customers(name=lambda number: f"C{number:03}", labelled=30):
    """Only who the customer is tells the class, so a new customer's can only be guessed."""
    rng = np.random.default_rng(0)
    who = rng.permutation(np.repeat(np.arange(120), 5))
    table = pd.DataFrame(rng.normal(size=(120, 6))[who] + rng.normal(0, 0.35, (600, 6))).round(3)
    table = table.add_prefix("x").assign(customer=list(map(name, who)))
    return table.assign(label=np.where(who < labelled, np.where(who % 2, "stays", "leaves"), None))


def noisy_table(rows=600, labelled=60):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=list("abc"))
    truth = np.where(table["a"] + rng.normal(0, 0.5, rows) > 0.7, "rare", "usual")
    return table.assign(label=np.where(np.arange(rows) < labelled, truth, None)), truth


@pytest.mark.parametrize("method", ["auto", "poisson"])
@pytest.mark.parametrize("name", [lambda number: f"C{number:03}", int], ids=["code", "number"])
def test_a_customers_rows_are_tested_together_unasked(run, method, name):
    customers(name).to_csv("data.csv", index=False)
    printed = run("fit", "data.csv", "--method", method).out
    assert (result()["group_column"], "leak" in printed) == ("customer", False)
    assert result()["estimate"]["low"] < 0.5


def test_group_names_the_column_or_none(run):
    customers().rename(columns={"customer": "Who"}).to_csv("data.csv", index=False)
    run("fit", "data.csv", "--group", "")
    assert (result()["group_column"], result()["estimate"]["accuracy"] > 0.75) == (None, True)
    run("fit", "data.csv", "--group", "who")
    assert (result()["group_column"], result()["estimate"]["low"] < 0.5) == ("Who", True)
    assert "'whom'" in run("fit", "data.csv", "--group", "whom", code=2).err


def test_the_estimator_and_compare_keep_groups_together_too():
    table = customers()
    items, labels = table.drop(columns=["label", "customer"]), table["label"]
    with pytest.warns(UserWarning, match="customer"):
        assert (
            fewlabel.AutoClassifier().fit(table.drop(columns="label"), labels).estimate_.low < 0.5
        )
    errors = [
        fewlabel.compare(items, labels, ["spreading"], label_counts=[100], draws=1, groups=groups)
        for groups in (None, table["customer"])
    ]
    assert errors[0].runs["inductive"][0] < 25 < errors[1].runs["inductive"][0]


def test_a_check_sample_counts_row_by_row_whatever_the_groups():
    table, _ = noisy_table(labelled=150)
    table["source"], table["picked"] = list("abc") * 200, ["random"] * 150 + [""] * 450
    estimate = fewlabel.fit(table, group="source").estimate
    assert estimate.high - estimate.low < 0.15


def test_a_column_that_all_rows_share_is_no_group():
    table, _ = noisy_table()
    table["shop"] = [f"S{number % 12}" for number in range(len(table))]
    assert fewlabel.fit(table).to_dict()["group_column"] is None


def test_the_next_step_draws_a_check_sample_which_survives_in_the_labeled_table(run):
    table, truth = noisy_table()
    table.rename(columns={"label": "the kind"}).to_csv("my data.csv", index=False)
    printed = run("fit", "my data.csv", "--label", "the kind").out
    first = result()
    assert (first["estimate"]["basis"], first["warnings"]) == ("given labels", [])
    assert f"{first['labels_needed']} random labels would measure it to ±5 points" in printed
    assert f"Always guessing 'usual' would be {first['majority']['accuracy']:.0%} right" in printed
    assert first["majority"]["accuracy"] == pytest.approx(np.mean(truth == "usual"), abs=0.1)

    run(*shlex.split(first["next_step"].partition(": fewlabel ")[2]))
    drawn = pd.read_csv("suggestions.csv")
    assert (len(drawn), set(drawn["picked"])) == (first["labels_needed"], {"random"})
    assert drawn["id"].min() >= 60
    drawn.assign(label=truth[drawn["id"]]).to_csv("check.csv", index=False)
    run("fit", "my data.csv", "--label", "the kind", "--labels", "check.csv", "--out", "second")
    estimate = result("second")["estimate"]
    assert estimate["basis"] == "random sample"
    assert estimate["high"] - estimate["low"] < 0.13

    run(*shlex.split(result("second")["next_step"].partition(": fewlabel ")[2]))
    assert pd.read_csv("suggestions.csv").equals(drawn)

    run("fit", "second/labeled.csv", "--out", "third")
    assert result("third")["estimate"] == estimate
    assert (pd.read_csv("third/labeled.csv")["picked"] == "random").sum() == len(drawn)


def test_the_users_own_picked_column_is_kept(run):
    table, truth = noisy_table()
    table.assign(picked=["yes", "no"] * 300).to_csv("data.csv", index=False)
    Path("check.csv").write_text(f"id,label,picked\n99,{truth[99]},random\n")
    run("fit", "data.csv", "--labels", "check.csv")
    labeled = pd.read_csv("fewlabel-out/labeled.csv")
    assert (labeled["picked"][99], labeled["label_picked"][99]) == ("no", "random")


@pytest.mark.parametrize("file", ["labeled.csv", "predictions.csv"])
def test_corrections_train_the_model_and_do_not_test_it(run, file):
    table, truth = noisy_table(labelled=100)
    table.to_csv("data.csv", index=False)
    run("fit", "data.csv")
    edited = pd.read_csv(f"fewlabel-out/{file}")
    wrong = np.flatnonzero(edited["label"] != truth)[:50]
    source = "source" if "source" in edited else "label_source"
    edited.loc[wrong, "label"], edited.loc[wrong, source] = truth[wrong], "given"
    edited.to_csv("edited.csv", index=False)
    given = ["edited.csv"] if file == "labeled.csv" else ["data.csv", "--labels", "edited.csv"]
    run("fit", *given, "--out", "second")
    assert result("second")["counts"]["given"] == 100 + len(wrong)
    assert result("second")["estimate"]["accuracy"] > result()["estimate"]["accuracy"] - 0.08


def test_a_warning_reaches_the_terminal_and_the_report(run):
    x, y, truth = blobs(size=100, labels=8)
    y[np.flatnonzero(y == 2)[1:]] = -1
    pd.DataFrame(x).assign(label=np.where(y < 0, None, truth)).to_csv("data.csv", index=False)
    printed = run("fit", "data.csv").out
    (warning,) = result()["warnings"]
    assert (warning["kind"], result()["accept"]) == ("few_labels", [])
    assert f"Warning: {warning['message']}" in printed
    assert "Too few labels to check" in Path("fewlabel-out/report.html").read_text("utf-8")
    assert result()["per_class"]["2"] == {"precision": None, "recall": None, "count": None}
    assert "items helped:" not in printed


@pytest.mark.parametrize(("left", "asked"), [(40, 20), (8, 8)])
def test_a_check_sample_leaves_something_to_predict_if_it_can(left, asked):
    result = fewlabel.fit(noisy_table(30 + left, 30)[0], method="poisson")
    assert result.next_step.startswith(f"Label {asked} random items")
    assert result.next_step.endswith(f"n={asked})")
    assert "±5" not in str(result)
