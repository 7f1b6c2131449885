import numpy as np
import pandas as pd
import pytest
from samples import blobs, quick
from sklearn.model_selection import cross_val_score

import fewlabel


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": []}, "a list of names, or a dict"),
        ({"methods": [quick("mixture")]}, "a list of names, or a dict"),
        ({"methods": {"mine": "mixture"}}, "a list of names, or a dict"),
        ({"methods": {"mine": quick("mixture", unlabeled="?")}}, "to compare, as unlabeled="),
        ({"draws": 1.5}, "draws must be a whole number"),
        ({"label_counts": []}, "label_counts is empty"),
        ({"label_counts": [0.1]}, "label_counts must be a list .each a whole number"),
        ({"random_state": -1}, "random_state must be a whole number"),
    ],
)
def test_a_comparisons_bad_options_are_named(options, message):
    with pytest.raises(fewlabel.InputError, match=message):
        fewlabel.compare(*blobs()[:2], **options)


@pytest.mark.parametrize("blank", [-1, None, np.nan, pd.NA, ""], ids=repr)
def test_any_blank_stays_out_of_the_test_folds(blank):
    x, y, _ = blobs(classes=2, labels=6)
    labels = pd.Series(np.array(["b", "a", blank], object)[y], index=np.arange(len(y))[::-1])
    folds = fewlabel.LabeledKFold(3)
    assert (
        list(cross_val_score(quick("mixture"), x, labels, cv=folds, scoring="accuracy")) == [1] * 3
    )


def test_folds_keep_groups_together():
    x, y, _ = blobs(labels=8)
    groups = np.arange(len(y)) // 6
    folds = list(fewlabel.LabeledKFold(2).split(x, y, groups))
    assert sum(len(test) for _, test in folds) == 24
    assert not any(set(groups[train]) & set(groups[test]) for train, test in folds)
