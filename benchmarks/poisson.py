"""`poisson`, graph and solve together, beside GraphLearning and scikit-learn.

    pip install graphlearning annoy
    python benchmarks/poisson.py

The data is MNIST's 60,000 training images as 50 principal components, with 100 labels.
"""

import contextlib
import io
import warnings
from time import perf_counter

import graphlearning
import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.semi_supervised import LabelSpreading

import fewlabel
from fewlabel.arrays import Floats, Ints
from fewlabel.evaluate.draws import draw_labels
from fewlabel.io.named import load_named

DRAWS = 5


def ours(x: Floats, y: Ints) -> Ints:
    return fewlabel.create("poisson").fit(x, y).transduction_


def graph_learning(x: Floats, y: Ints) -> Ints:
    known = np.flatnonzero(y >= 0)
    with contextlib.redirect_stdout(io.StringIO()):
        graph = graphlearning.weightmatrix.knn(x, 10)
    return graphlearning.ssl.poisson(graph).fit_predict(known, y[known])


def label_spreading(x: Floats, y: Ints) -> Ints:
    # With its default alpha of 0.2 and 30 rounds, it makes far more errors.
    peer = LabelSpreading("knn", n_neighbors=10, alpha=0.99, n_jobs=-1)
    with warnings.catch_warnings(action="ignore"):
        return peer.fit(x, y).transduction_


def main() -> None:
    mnist = load_named("mnist")
    x = PCA(50, random_state=0).fit_transform(mnist.x_train.reshape(-1, 784) / np.float32(255))
    rivals = {"fewlabel": ours, "GraphLearning": graph_learning, "LabelSpreading": label_spreading}
    for label in rivals.values():  # Imports are not timed.
        label(x[:2000], draw_labels(mnist.y_train[:2000], 100, 0))
    runs = []
    for seed in range(DRAWS):
        y = draw_labels(mnist.y_train, 100, seed)
        for name, label in rivals.items():
            start = perf_counter()
            wrong = label(x, y) != mnist.y_train
            runs.append((name, perf_counter() - start, 100 * wrong[y < 0].mean()))
    table = pd.DataFrame(runs, columns=["name", "seconds", "error"]).groupby("name", sort=False)
    summary = table.agg({"seconds": "median", "error": "mean"})
    summary["times ours"] = summary["seconds"] / summary.loc["fewlabel", "seconds"]
    print(summary.round(2).to_string())


if __name__ == "__main__":
    main()
