import warnings

import numpy as np
import pandas as pd
import pytest
from samples import quick, stripes

import fewlabel


def orders(seed, rows=400):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "total": rng.uniform(0, 100, rows).round(2),
            "weight": rng.normal(50, 5, rows).round(2),
            "shop": rng.choice(["north", "south", "west"], rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(400 * seed + np.arange(rows), "D"),
        }
    )
    return table, np.where(table["total"] > 50, "large", "small")


@pytest.fixture(scope="module", params=["auto", "poisson", "co-training"])
def model(request):
    table, truth = orders(0)
    labels = np.where(np.arange(400) % 5, None, truth)
    return quick(request.param).fit(table.drop(columns="day"), labels)


def predicted(model, table):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return fewlabel.predict(model, table), " ".join(str(one.message) for one in caught)


def test_like_items_raise_no_alarm_in_any_number(model):
    for seed, rows in enumerate([1, 2, 5, 30, 2000], 1):
        assert predicted(model, orders(seed, rows)[0])[1] == ""


def test_later_dates_are_no_drift():
    table, truth = orders(0)
    model = quick("auto").fit(table, np.where(np.arange(400) % 5, None, truth))
    assert predicted(model, orders(1)[0])[1] == ""


def test_a_deciding_column_that_is_now_blank_gives_guesses_and_is_named(model):
    table, _ = orders(1)
    predictions, said = predicted(model, table.assign(total=np.nan))
    doubt, usual = (
        1 - one["confidence"].mean() for one in (predictions, predicted(model, table)[0])
    )
    assert doubt > max(0.2, 1.5 * usual)
    assert "column 'total'" in said
    assert "weight" not in said


def test_a_blank_that_decides_nothing_costs_no_confidence(model):
    table, _ = orders(1)
    sure = [model.predict_proba(t).max(1).mean() for t in (table, table.assign(weight=np.nan))]
    assert sure[1] > sure[0] - 0.05


def test_changed_columns_are_named_also_from_a_saved_model_and_a_file(model, run):
    table, _ = orders(1)
    model.save("model")
    table.assign(weight=1.2 * table["weight"], shop="north").to_csv("new.csv", index=False)
    (line,) = [
        line for line in run("predict", "model", "new.csv").out.splitlines() if "Warn" in line
    ]
    assert ("'weight'" in line, "'shop'" in line, "'total'" in line) == (True, True, False)


def test_a_row_far_from_all_others_gets_a_low_confidence(model):
    table = orders(1, 3)[0].assign(total=[95, 95, 9500], weight=[50, 500, 50])
    assert (model.predict_proba(table).max(1) > 0.6).tolist() == [True, False, False]


def test_images_of_something_else_get_a_low_confidence():
    images, y, _ = stripes()
    model = quick("pseudo-label").fit(images, y)
    noise = np.random.default_rng(0).integers(0, 2, images[:20].shape).astype(images.dtype)
    assert model.predict_proba(noise * images.max()).max() < 0.6


@pytest.mark.usefixtures("_pretrained_models")
def test_texts_on_another_subject_get_a_low_confidence_and_a_warning(public_data):
    news = pd.read_csv(public_data / "text" / "ag_news.csv.gz").sample(560, random_state=0)
    news["text"] = news["text"].str[:120]
    other = pd.read_csv(public_data / "text" / "banking77.csv.gz").sample(60, random_state=0)
    model = fewlabel.fit(news[:500].assign(label=news["label"][:60])).model
    (same, quiet), (lost, said) = predicted(model, news[500:]), predicted(model, other)
    assert lost["confidence"].mean() < 0.55 < 0.75 < same["confidence"].mean()
    assert (quiet, "column 'text'" in said) == ("", True)
