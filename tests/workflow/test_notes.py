"""Which warnings become notes."""

import warnings

import numpy as np
import pandas as pd
from sklearn.preprocessing import FunctionTransformer

import fewlabel
from fewlabel.errors import warn


def test_only_our_own_warnings_reach_the_report():
    def chatter(columns):
        warnings.warn("No symlinks in C:/Users/ann/.cache", stacklevel=1)  # noqa: TID251
        warn("One of ours.")
        return columns

    sizes = np.random.default_rng(0).normal(size=60) + np.tile([0, 9], 30)
    table = pd.DataFrame({"size": sizes, "label": ["small", "large"] * 5 + [None] * 50})
    result = fewlabel.fit(table, method="poisson", encoder=FunctionTransformer(chatter))
    assert "One of ours." in result.notes
    assert "Users/ann" not in f"{result.notes} {result._repr_html_()}"
