import numpy as np
import pandas as pd
import pytest

import fewlabel
from fewlabel.labels import encode_labels

BIG = 10**17


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        ([3, None, None, None, 5], [3, 5]),
        (pd.array([3, None, None, None, 5], "Int64"), [3, 5]),
        (pd.Series([3, None, None, None, 5], dtype="Int64").astype("category"), [3, 5]),
        ([BIG, None, np.nan, -1, BIG + 1], [BIG, BIG + 1]),
        (np.ma.masked_equal([3, 4, 4, 4, 5], 4), [3, 5]),
        (np.array([3, -1, -1, -1, 5]).astype(np.uint8), [3, 5]),
        (np.array(["a", np.nan, -1, "", "b"]), ["a", "b"]),
        ([False, None, None, None, True], [False, True]),
        (pd.array([False, pd.NA, pd.NA, pd.NA, True], "boolean"), [False, True]),
        ([3.0, np.nan, -1.0, pd.NA, 5.0], [3.0, 5.0]),
        (pd.Index([BIG, None, None, None, BIG + 1], "Int64"), [BIG, BIG + 1]),
        (pd.Categorical(["a", None, None, None, "b"], ["b", "unused", "a"]), ["a", "b"]),
        (["a", " ", "-1", " -1", "b"], ["a", "b"]),
        (np.array(["a", -1.0, -1.0, -1.0, "b"]), ["a", "b"]),
        (np.array(["a", -1, -1, -1, "b"], "U1"), ["a", "b"]),
    ],
)
def test_blanks_are_found_and_classes_keep_their_type(y, classes):
    found, codes = encode_labels(y)
    assert repr(found.tolist()) == repr(classes)
    assert codes.tolist() == [0, -1, -1, -1, 1]


@pytest.mark.parametrize(
    ("y", "mark", "codes"),
    [
        ([3, 0, 5], "0", [0, -1, 1]),
        (["a", "0", "b"], 0.0, [0, -1, 1]),
        (["7", "007", "b"], "007", [0, -1, 1]),
        ([-1, np.nan, 1], np.nan, [0, -1, 1]),
        (np.array([0, 1, 1, -1]).astype(np.uint16), -1, [0, 1, 1, -1]),
        (np.array([0, 0, 255], np.uint8), -1, [0, 0, 1]),
        (np.array(["+", "-", "-"]), -1, [0, 1, 1]),
        (np.array(["-", "a", "b"]), -1, [0, 1, 2]),
        (["None", "None", "nan"], -1, [0, 0, 1]),
    ],
)
def test_a_mark_is_found_in_any_spelling_and_no_class_is_taken_for_one(y, mark, codes):
    assert encode_labels(y, mark)[1].tolist() == codes


def test_a_table_of_one_column_keeps_its_large_numbers():
    y = pd.DataFrame({"y": pd.array([BIG, None, BIG + 1], "Int64")})
    with pytest.warns(UserWarning, match="column-vector"):
        assert encode_labels(y)[0].tolist() == [BIG, BIG + 1]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0.5, None, 1], "0.5 is a continuous value"),
        ([0, np.inf, 1], "inf is a continuous value"),
        (["a", None, 1], "such as 1 and 'a'"),
        ([b"a", None, b"b"], "such as b'a'"),
        ([2**70, None, 1], "up to 64 bits"),
        (pd.to_datetime(["2020", None, "2021"]), "all texts"),
        ([1, [2, 3], None], "one label"),
        ([1, (2, 3), None], "all texts"),
        (np.eye(3), r"shape \(3, 3\)"),
        ({0: "a", 2: "b"}, "type dict"),
        (None, "type NoneType"),
        ([0, 1], "3 items but 2 labels"),
        ([None, -1, ""], "No item has a label"),
    ],
)
def test_labels_that_are_no_classes_are_refused(y, message):
    with pytest.raises(fewlabel.InputError, match=message):
        fewlabel.create("mixture").fit([[0], [1], [2]], y)


def test_minus_one_beside_blanks_is_pointed_out():
    with pytest.warns(UserWarning, match="1 items have the label -1.*unlabeled=None"):
        fewlabel.create("mixture").fit([[0], [1], [2], [3]], [-1, pd.NA, 0, 1])


def test_score_weighs_the_labelled_items_and_refuses_what_it_cannot_match():
    x = [[0], [1], [9], [10]]
    model = fewlabel.create("mixture").fit(x, [0, -1, -1, 1])
    assert model.score(x, [0.0, 1.0, np.nan, 1.0], sample_weight=[1, 2, 100, 5]) == 0.75
    for y, weights, message in [
        ([0, 1], None, "4 items but 2 labels"),
        (["0", "0", "1", "1"], None, "like 0, but y has labels like '0'"),
        ([-1] * 4, None, "nothing to score"),
        ([0, -1, -1, 1], [0, 1, 1, 0], "nothing to score"),
        ([0, -1, -1, 1], [1, 1], "each of the 4 items"),
    ]:
        with pytest.raises(fewlabel.InputError, match=message):
            model.score(x, y, weights)
