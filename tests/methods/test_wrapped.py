"""The methods that wrap a user's classifier, with classifiers of every sort."""

import numpy as np
import pandas as pd
import pytest
from samples import WRAPPER_METHODS, blobs, quick
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC

import fewlabel

pytestmark = pytest.mark.parametrize("name", WRAPPER_METHODS)
NAMES = np.array(["c", "a", "d", "b", None])


class Backwards(BaseEstimator):
    """Its classes are in falling order, and it answers in lists."""

    def fit(self, X, y):
        self.inner_ = LogisticRegression().fit(X, y)
        self.classes_ = self.inner_.classes_[::-1]
        return self

    def predict_proba(self, X):
        return self.inner_.predict_proba(X)[:, ::-1].tolist()


@pytest.mark.parametrize("classes", [2, 3, 4])
@pytest.mark.parametrize(
    "estimator", [Backwards(), LinearSVC(), SVC(decision_function_shape="ovo")], ids=repr
)
def test_scores_are_matched_to_their_classes(name, estimator, classes):
    x, y, truth = blobs(10, classes)
    model = quick(name, estimator=estimator).fit(x, NAMES[y])
    assert (model.transduction_ == NAMES[truth]).all()


def test_the_classifiers_parameters_can_name_the_classes(name):
    x, y, truth = blobs(10)
    estimator = LogisticRegression(class_weight={"c": 1, "a": 1, "d": 1e-9})
    predicted = quick(name, estimator=estimator).fit(x, NAMES[y]).predict(x)
    assert set(predicted) == {"c", "a"}
    assert (predicted == NAMES[truth])[truth < 2].all()


@pytest.mark.parametrize("estimator", [LinearRegression(), GaussianMixture(3)], ids=repr)
def test_what_is_no_classifier_is_refused(name, estimator):
    with pytest.raises(fewlabel.InputError, match="must be a classifier"):
        quick(name, estimator=estimator).fit(*blobs()[:2])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_classifiers_nan_never_becomes_the_first_class(name):
    with pytest.raises(fewlabel.InputError, match="of 4 items are not numbers"):
        quick(name, estimator=GaussianNB()).fit([[0], [0], [1], [2]], [0, 1, -1, -1])


def test_a_pipeline_gets_the_users_own_table_or_texts(name, tmp_path):
    texts = ["red apple", "fast car", "sweet red apple", "old fast car"] * 2
    table = pd.DataFrame({"body": texts}, index=[5, 5, 3, 3, 1, 1, 0, 0])
    by_name = make_column_transformer((CountVectorizer(), "body"))
    for first, items in [(by_name, table), (CountVectorizer(), texts)]:
        pipeline = make_pipeline(first, MultinomialNB())
        quick(name, estimator=pipeline).fit(items, ["fruit", "car"] * 2 + [None] * 4).save(tmp_path)
        assert list(fewlabel.load(tmp_path).predict(items)) == ["fruit", "car"] * 4


def test_a_table_of_numbers_is_matched_by_column_name(name):
    x, y, truth = blobs(10)
    table = pd.DataFrame(x, columns=list("abcd"))
    model = quick(name, estimator=LogisticRegression()).fit(table, y)
    assert (model.predict(table.iloc[:, ::-1].assign(extra="text")) == truth).all()
