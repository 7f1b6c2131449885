import numpy as np
import pandas as pd
import pytest
from samples import blobs, pets, quick, stripes
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fewlabel
from fewlabel.evaluate.draws import draw_labels
from fewlabel.methods.disagreement.tri_training import pseudo_label_count
from fewlabel.methods.disagreement.views import view_positions

COMMITTEES = ["co-training", "tri-training"]
TABLE = pd.DataFrame(np.eye(5), columns=["title", "a+b", "size_x", "size_y", "7"])


def two_views(size=30, width=1, gap=8.0):
    truth = np.arange(size) % 2
    x = np.random.default_rng(0).normal(size=(size, 2 * width)) + gap * truth[:, None]
    return x, np.where(np.arange(size) < 4, truth, -1), truth


@pytest.mark.parametrize(
    ("views", "expected"),
    [
        ("title,size_x+size_y", [[0], [2, 3]]),
        ("Title, size_*", [[0], [2, 3]]),
        ("a+b,7", [[1], [4]]),
        ("0:2,2+4", [[0, 1], [2, 4]]),
        ("title", [[0], [1, 2, 3, 4]]),
        ((0, 1, 2), [[0], [1], [2]]),
        ([["title", 1], "3:"], [[0, 1], [3, 4]]),
        ([range(2), slice(3, None)], [[0, 1], [3, 4]]),
        ([np.array([0]), TABLE.columns[2:4]], [[0], [2, 3]]),
    ],
)
def test_views_are_named_in_many_ways(views, expected):
    assert view_positions(views, TABLE) == expected


@pytest.mark.parametrize(
    ("views", "items", "message"),
    [
        ("title+size_x,size_*", TABLE, "'size_x' is in more than one view"),
        ([[0, 1], [1]], TABLE.to_numpy(), "Column 1 is in more than one view"),
        ("titel,size_x", TABLE, "Did you mean 'title'"),
        ([[0], []], TABLE, "names no column"),
        ([], TABLE, "names no column"),
        ([0, 5], TABLE, "numbered 0 to 4"),
        ("0:2,2:9", TABLE, "numbered 0 to 4"),
        ([0, -1], TABLE, "numbered 0 to 4"),
        ("0:5", TABLE, "One view holds every column"),
        ([0, 1.5], TABLE, "names or positions"),
        ("title,size_x", TABLE.to_numpy(), "only positions"),
        ([0, 1], stripes(5)[0], "images have none"),
    ],
)
def test_faulty_views_are_explained(views, items, message):
    with pytest.raises(fewlabel.InputError, match=message):
        quick("co-training", views=views).fit(items, [0, 1, -1, -1, -1])


@pytest.mark.parametrize("settings", [{}, {"preset": "blum1998"}, {"per_round": 2, "pool": 5}])
def test_each_item_is_guessed_once_and_rightly(settings):
    x, y, truth = two_views()
    settings = {"views": [0, 1], "estimator": GaussianNB(var_smoothing=0.1)} | settings
    model = quick("co-training", max_iter=None, **settings).fit(x, y)
    assert ((model.labeled_round_ > 0) == (y < 0)).all()
    for column, learner in enumerate(model.estimators_):
        assert learner.class_count_.tolist() == [15, 15]
        assert learner.theta_[:, 0] == pytest.approx([x[truth == k, column].mean() for k in (0, 1)])


def test_independent_views_teach_each_other():
    x, y, truth = two_views(600, width=20, gap=0.7)
    model = quick("co-training", views=":20")
    assert model.twin().fit(x, y).score(x, truth) < 0.93
    assert model.fit(x, y).score(x, truth) > 0.96


def test_views_of_a_table_are_found_by_name_after_loading(tmp_path):
    table, truth = pets()
    model = quick("co-training", views=[range(1), ["coat", "born"]])
    model.fit(table.drop(columns="kind"), table["kind"]).save(tmp_path)
    assert (fewlabel.load(tmp_path).predict(table.iloc[:, ::-1]) == truth).all()
    with pytest.raises(fewlabel.InputError, match="no column 'weight'"):
        model.predict(table[["born", "coat"]])


def test_views_of_arrays_are_found_by_position():
    x, y, truth = two_views(width=2)
    for form in (np.asarray, sparse.csr_array, pd.DataFrame):
        model = quick("co-training", views="0:2").fit(form(x), y)
        assert (model.predict(x) == truth).all()
        with pytest.raises(ValueError, match="4"):
            model.predict(form(x[:, :3]))


def test_text_beside_numbers_each_with_its_own_classifier(tmp_path):
    x, y, truth = two_views()
    table = pd.DataFrame({"body": np.array(["red apple", "fast car"])[truth], "price": x[:, 0]})
    learners = [make_pipeline(CountVectorizer(), MultinomialNB()), LinearSVC()]
    quick("co-training", views="body", estimator=learners).fit(table, y).save(tmp_path)
    assert (fewlabel.load(tmp_path).predict(table[["price", "body"]]) == truth).all()


def test_views_from_the_command_line(run):
    table, truth = pets()
    table.to_csv("pets.csv", index=False)
    fit = ["fit", "pets.csv", "--method", "co-training", "--set"]
    run(*fit, "views=weight,coat+born")
    run("predict", "fewlabel-out/model", "pets.csv", "--out", "new.csv")
    for file in ("fewlabel-out/predictions.csv", "new.csv"):
        assert (pd.read_csv(file, dtype=str)["label"] == truth).all()
    assert "Did you mean 'weight'" in run(*fit, "views=wieght,coat", code=2).err


@pytest.mark.parametrize("name", COMMITTEES)
def test_learners_differ_by_algorithm_or_by_sample(name):
    x, y, truth = blobs(15)
    unlike = [LinearSVC(), GaussianNB(var_smoothing=0.1), DecisionTreeClassifier()]
    model = quick(name, estimator=unlike, max_iter=None).fit(x, y)
    assert list(map(type, model.estimators_)) == list(map(type, unlike))
    assert (model.transduction_ == truth).all()
    assert model.predict_proba(x).shape == (45, 3)
    assert model.predict_proba(x).sum(1) == pytest.approx(1)

    copies = quick(name, estimator=GaussianNB())
    first, second, *_ = copies.fit(x[:9], y[:9]).estimators_
    assert (first.theta_ != second.theta_).any()
    first, second, *_ = copies.twin().fit(x, y).estimators_
    assert (first.theta_ == second.theta_).all()
    with pytest.raises(fewlabel.InputError, match="the list has 1"):
        quick(name, estimator=unlike[:1]).fit(x, y)


def test_tri_training_needs_only_votes_and_follows_the_majority():
    x, y, truth = blobs()
    voter = OutputCodeClassifier(LinearSVC(), code_size=5)
    assert (quick("tri-training", estimator=voter).fit(x, y).transduction_ == truth).all()
    model, new = quick("tri-training").fit(x, y), np.random.default_rng(0).random((300, 4)) * 8
    votes = np.sort(
        [one.predict(model.encoder_.transform(new, "cpu")) for one in model.estimators_], 0
    )
    has_majority = (votes[1] == votes[0]) | (votes[1] == votes[2])
    assert (model.predict(new) == votes[1])[has_majority].all()


def test_a_lesson_must_grow_and_hold_fewer_errors():
    assert pseudo_label_count(100, error=0, last_size=0, last_error=0.5) == 100
    assert pseudo_label_count(100, error=0.125, last_size=0, last_error=0.5) == 3
    assert pseudo_label_count(30, error=0.125, last_size=20, last_error=0.25) == 30
    assert pseudo_label_count(100, error=0.125, last_size=20, last_error=0.25) == 39
    assert pseudo_label_count(20, error=0.125, last_size=20, last_error=0.25) == 0
    assert pseudo_label_count(100, error=0.25, last_size=20, last_error=0.25) == 0


@pytest.mark.parametrize("name", ["self-training", *COMMITTEES])
def test_the_users_classifier_is_left_as_it_was(name):
    x, y, _ = blobs()
    given = LogisticRegression()
    model = quick(name, estimator=given).fit(x, y)
    assert not hasattr(given, "coef_")
    assert not any(
        one.warm_start for one in getattr(model, "estimators_", None) or [model.estimator_]
    )


@pytest.mark.parametrize("name", [*COMMITTEES, "s3vm"])
def test_unlabelled_digits_help(name):
    x, truth = load_digits(return_X_y=True)
    y, model = draw_labels(truth, 50, seed=0), quick(name)
    assert model.fit(x, y).score(x, truth) > model.twin().fit(x, y).score(x, truth) > 0.6


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("mincut", {}),
        ("s3vm", {}),
        ("s3vm", {"kernel": "linear", "scale": False}),
        ("co-training", {}),
        ("co-training", {"views": "0+1+4,2+3+5"}),
        ("tri-training", {}),
        ("tri-training", {"estimator": LogisticRegression()}),
    ],
)
@pytest.mark.filterwarnings("ignore:.*not connected to any labelled")
def test_a_class_with_one_label_beside_odd_columns(name, settings):
    x, y, truth = blobs()
    x = np.column_stack([x, np.full(len(x), 7.0), 1e6 + x[:, 0]])
    y[[5, 8]] = -1
    if "estimator" in settings:  # It gets the numbers as they are.
        x[:, -1] -= 1e6
    assert (quick(name, **settings).fit(x, y).transduction_ == truth).mean() > 0.95


@pytest.mark.filterwarnings("ignore")
def test_a_subclass_of_logistic_regression_is_fitted_afresh():
    x, y, truth = blobs(labels=4)
    model = fewlabel.create("self-training", estimator=LogisticRegressionCV(Cs=[1.0], cv=2))
    assert (model.fit(x, y).transduction_ == truth).all()


@pytest.mark.parametrize(("longest", "taught"), [(None, 500), (40, 40), (10**6, 591)])
def test_a_lesson_is_no_longer_than_its_limit(longest, taught):
    model = quick("tri-training", estimator=LogisticRegression(), longest_lesson=longest)
    assert model.fit(*blobs(200)[:2]).taught_ == [taught] * 3
