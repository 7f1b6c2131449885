"""Other libraries' versions of the classical methods, each as a function from (x, y) to labels.

Where a method wraps a classifier, every library gets the same one.
"""

from collections.abc import Callable
from functools import wraps
from time import perf_counter

import graphlearning
import numpy as np
from LAMDA_SSL.Algorithm.Classification.Co_Training import Co_Training
from LAMDA_SSL.Algorithm.Classification.SSGMM import SSGMM
from LAMDA_SSL.Algorithm.Classification.Tri_Training import Tri_Training
from LAMDA_SSL.Algorithm.Classification.TSVM import TSVM
from mvlearn.semi_supervised import CTClassifier
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import LabelPropagation, LabelSpreading, SelfTrainingClassifier
from sslearn.wrapper import CoTraining, TriTraining

from fewlabel.arrays import Floats, Ints

Labeler = Callable[[Floats, Ints], Ints]

# LAMDA-SSL fails without these, which scikit-learn and NumPy have dropped.
ClassifierMixin._estimator_type = "classifier"
np.float = float  # noqa: NPY001


class Logistic:
    """Adds up the time that is spent inside logistic regression."""

    clock = staticmethod(perf_counter)
    seconds = 0.0


def timed(work: Callable) -> Callable:
    @wraps(work)
    def run(*arguments: object, **options: object) -> object:
        start = Logistic.clock()
        result = work(*arguments, **options)
        Logistic.seconds += Logistic.clock() - start
        return result

    return run


# The class itself, as users pass it: fewlabel would fit a subclass afresh in every round.
LogisticRegression.fit = timed(LogisticRegression.fit)
LogisticRegression.predict_proba = timed(LogisticRegression.predict_proba)


def logistic() -> LogisticRegression:
    """As fewlabel's default."""
    return LogisticRegression(max_iter=1000, tol=1e-3)


def predicting(make: Callable[[], BaseEstimator]) -> Labeler:
    return lambda x, y: make().fit(x, y).predict(x)


def transducing(make: Callable[[], BaseEstimator]) -> Labeler:
    return lambda x, y: make().fit(x, y).transduction_


def lamda(make: Callable[[], BaseEstimator]) -> Labeler:
    def label(x: Floats, y: Ints) -> Ints:
        labels = y.copy()
        labels[y < 0] = make().fit(x[y >= 0], y[y >= 0], x[y < 0]).predict(x[y < 0])
        return labels

    return label


def graph_learning(method: str) -> Labeler:
    def label(x: Floats, y: Ints) -> Ints:
        known = np.flatnonzero(y >= 0)
        graph = graphlearning.weightmatrix.knn(x, 10)
        model = getattr(graphlearning.ssl, method)(graph, np.bincount(y[known]) / len(known))
        return model.fit_predict(known, y[known])

    return label


def co_training(first_width: int, classes: int) -> dict[str, Labeler]:
    def views(x: Floats) -> list[Floats]:
        return np.hsplit(x, [first_width])

    def sslearn(x: Floats, y: Ints) -> Ints:
        first, second = views(x)
        return CoTraining(logistic(), random_state=0).fit(first, y, second).predict(first, second)

    def mvlearn(x: Floats, y: Ints) -> Ints:
        model = CTClassifier(logistic(), logistic(), random_state=0)
        return model.fit(views(x), np.where(y < 0, np.nan, y)).predict(views(x))

    def lamda_ssl(x: Floats, y: Ints) -> Ints:
        model = Co_Training(logistic(), logistic(), p=1, n=1, k=30, s=75, random_state=0)
        return model.fit(views(x[y >= 0]), y[y >= 0], views(x[y < 0])).predict(views(x))

    two_classes_only = {"mvlearn": mvlearn, "LAMDA-SSL": lamda_ssl}
    return {"sslearn": sslearn} | (two_classes_only if classes == 2 else {})


PEERS: dict[str, dict[str, Labeler]] = {
    # Its default of 300 rounds takes minutes.
    "mixture": {"LAMDA-SSL, 5 rounds": lamda(lambda: SSGMM(max_iterations=5))},
    "self-training": {"scikit-learn": predicting(lambda: SelfTrainingClassifier(logistic()))},
    "harmonic": {
        "scikit-learn": transducing(lambda: LabelPropagation("knn", n_neighbors=10, n_jobs=-1)),
        "GraphLearning": graph_learning("laplace"),
    },
    "spreading": {
        "scikit-learn": transducing(
            lambda: LabelSpreading("knn", n_neighbors=10, alpha=0.99, n_jobs=-1)
        ),
        "GraphLearning": graph_learning("randomwalk"),
    },
    # No peer cuts by max-flow. These seek a light cut by another way.
    "mincut": {
        "GraphLearning's MBO": graph_learning("multiclass_mbo"),
        "GraphLearning's PoissonMBO": graph_learning("poisson_mbo"),
    },
    "s3vm": {"LAMDA-SSL": lamda(lambda: TSVM(probability=False))},
    "tri-training": {
        "sslearn": predicting(lambda: TriTraining(logistic(), random_state=0)),
        "LAMDA-SSL": lamda(lambda: Tri_Training(logistic(), logistic(), logistic())),
    },
}
