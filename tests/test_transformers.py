"""scikit-learn transformers as encoders, and new kinds of column."""

import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import METHODS, blobs, quick, stripes
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_extraction.text import HashingVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
    TargetEncoder,
)
from sklearn.random_projection import GaussianRandomProjection

import fewlabel
from fewlabel import InputError
from fewlabel.dataset.dataset import read_dataset
from fewlabel.encode.kinds import COLUMN_KINDS

pytestmark = pytest.mark.filterwarnings("ignore:.*not connected to any labelled")
WORDS = [["refund", "invoice", "charge", "card"], ["crash", "login", "error", "screen"]]


def tickets(rows=80, seed=0):
    """The title and the team each tell the class; the age does not."""
    rng, truth = np.random.default_rng(seed), np.arange(rows) % 2
    table = pd.DataFrame(
        {
            "title": [" ".join(rng.choice(WORDS[code], 5)) for code in truth],
            "age": rng.normal(size=rows),
            "team": np.array(["Billing", "Support"])[truth],
        }
    )
    return table, np.where(np.arange(rows) < 8, truth, -1), truth


def encoded(model, table):
    return model.encoder_.transform(table, "cpu")


class Lengths(TransformerMixin, BaseEstimator):
    def fit(self, texts, y=None):
        return self

    def transform(self, texts):
        return [len(text) for text in texts]


@pytest.mark.parametrize("name", METHODS)
def test_every_method_takes_a_transformer_for_a_column(name):
    table, y, _ = tickets()
    model = quick(name, encoder={"title": TfidfVectorizer()}).fit(table[["title", "age"]], y)
    new, _, truth = tickets(seed=1)
    assert model.score(new, truth) > 0.9


@pytest.mark.parametrize(
    "transformer",
    [
        HashingVectorizer(),
        make_pipeline(TfidfVectorizer(), TruncatedSVD(3)),
        make_pipeline(FunctionTransformer(lambda texts: texts.str.upper()), TfidfVectorizer()),
        make_union(TfidfVectorizer(), TfidfVectorizer(analyzer="char")),
    ],
)
def test_whatever_takes_texts_gets_them_as_texts_and_no_nan(transformer):
    table, y, truth = tickets()
    table.loc[79, "title"] = None
    by_name = quick("auto", encoder={"title": transformer}).fit(table[["title", "age"]], y)
    assert by_name.score(table, truth) > 0.95
    assert by_name.predict(table.tail(1).assign(title=np.nan)).shape == (1,)
    assert (
        quick("auto", encoder=transformer).fit(list(table.title), y).score(table.title, truth)
        > 0.95
    )


@pytest.mark.parametrize(
    ("column", "transformer", "width"),
    [
        ("age", StandardScaler(), 1),
        ("age", FunctionTransformer(np.exp), 1),
        ("team", OrdinalEncoder(categories=[["Support", "Billing"]]), 1),
        ("team", make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), 2),
        ("team", FunctionTransformer(lambda table: table["team"] == "Billing"), 2),
        ("title", Lengths(), 1),
    ],
)
def test_a_column_reaches_its_transformer_as_it_was_given(column, transformer, width):
    table, y, _ = tickets()
    model = quick("poisson", encoder={column: transformer}).fit(table[[column]], y)
    assert encoded(model, table).shape == (80, width)


def test_the_other_columns_are_encoded_as_usual_and_not_drowned():
    table, y, _ = tickets()
    usual = encoded(quick("poisson").fit(table[["age", "team"]], y), table)
    wide = TfidfVectorizer(analyzer="char", ngram_range=(1, 5))
    x = encoded(quick("poisson", encoder={"title": wide}).fit(table, y), table)
    assert (x[:, :3] == usual).all()
    assert x.shape[1] > 200 and x[:, 3:].var(0).sum() < 25


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_one_transformer_for_all_columns_is_as_a_pipeline(form):
    x, y, _ = blobs()
    reduce = TruncatedSVD(3, random_state=1)
    pipeline = make_pipeline(clone(reduce), quick("auto")).fit(form(x), y)
    model = quick("auto", encoder=reduce).fit(form(x), y)
    assert model.predict_proba(form(x)) == pytest.approx(pipeline.predict_proba(form(x)), abs=1e-5)


def test_a_column_transformer_finds_its_columns_in_any_order():
    table, y, truth = tickets()
    columns = make_column_transformer((TfidfVectorizer(), "title"), (StandardScaler(), [1]))
    model = quick("poisson", encoder=columns).fit(table, y)
    assert model.score(table[["team", "age", "title"]].assign(extra=1), truth) == 1
    with pytest.raises(InputError, match="no column 'title'"):
        model.predict(table[["age", "team"]])


def test_the_columns_of_an_array_go_by_position_and_images_go_whole():
    x, y, _ = blobs()
    model = quick("poisson", scale=False, encoder={0: FunctionTransformer(np.negative)}).fit(x, y)
    assert encoded(model, x) == pytest.approx(np.column_stack([x[:, 1:], -x[:, 0]]))
    images, y, truth = stripes()
    profile = FunctionTransformer(lambda stack: stack.mean(1))
    assert quick("fixmatch", encoder=profile).fit(images, y).score(images, truth) == 1
    with pytest.raises(InputError, match="Images have no columns"):
        quick("poisson", encoder={0: profile}).fit(images, y)


def test_neither_the_transformer_nor_the_items_are_changed_and_the_seed_holds():
    x, y, _ = blobs()
    given, transformer = (
        x.copy(),
        make_pipeline(StandardScaler(copy=False), GaussianRandomProjection(3)),
    )
    model = quick("mixture", encoder=transformer)
    first, second = (clone(model).fit(x, y), model.fit(x, y))
    assert (first.label_distributions_ == second.label_distributions_).all()
    assert (x == given).all()
    assert transformer[1].random_state is None and not hasattr(transformer[0], "mean_")
    assert model.set_params(encoder__gaussianrandomprojection__n_components=2).fit(
        x, y
    ).encoder_.widths == [2]


def test_a_wrapped_classifier_gets_the_transformed_items():
    x, y, _ = blobs()
    model = quick("self-training", estimator=LogisticRegression(), encoder=PCA(2)).fit(x, y)
    assert model.estimator_.n_features_in_ == 2


def test_each_view_gets_the_transformers_of_its_own_columns():
    table, y, truth = tickets()
    model = quick("co-training", views="title", encoder={"title": TfidfVectorizer()}).fit(table, y)
    assert [one.n_features_in_ for one in model.estimators_] == [8, 3]
    assert model.score(table, truth) == 1


def test_compare_passes_the_columns_on_as_they_were_given():
    table, _, truth = tickets()
    teams = {"team": OrdinalEncoder(categories=[["Support", "Billing"]])}
    methods = {"own": quick("mixture", encoder=teams)}
    runs = fewlabel.compare(table[["team"]], truth, methods, label_counts=[4], draws=1).runs
    assert runs["inductive"].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("encoder", "message"),
    [
        ({"titel": TfidfVectorizer()}, "no column 'titel'. Did you mean 'title'"),
        ({"title": "tfidf"}, "encoder must be .* a transformer for each key"),
        (LogisticRegression(), "encoder must be"),
        (TfidfVectorizer, "encoder must be .*, not <class"),
        (TfidfVectorizer(), "made 3 rows of 80 items"),
        ({"title": PCA()}, r"PCA cannot encode column 'title'(.|\n)*could not convert"),
        ({"age": make_pipeline(StandardScaler(), TargetEncoder())}, "TargetEncoder needs labels"),
    ],
)
def test_an_unusable_encoder_is_named(encoder, message):
    with pytest.raises(InputError, match=message):
        quick("poisson", encoder=encoder).fit(*tickets()[:2])


def test_a_saved_model_labels_tables_and_files_alike(tmp_path, run):
    table, y, truth = tickets()
    title = make_pipeline(TfidfVectorizer(), TruncatedSVD(3))
    encoder = {"title": title, "team": OneHotEncoder(), "age": StandardScaler()}
    model = quick("auto", encoder=encoder).fit(table, y)
    model.save(tmp_path / "model")
    loaded = fewlabel.load(tmp_path / "model")
    assert (loaded.predict_proba(table) == model.predict_proba(table)).all()
    table.to_csv(tmp_path / "new.csv", index=False)
    run("predict", tmp_path / "model", tmp_path / "new.csv", "--out", tmp_path / "out.csv")
    assert (pd.read_csv(tmp_path / "out.csv")["label"] == truth).all()


def test_a_transformer_that_learned_from_a_file_gets_new_tables_in_the_same_form(tmp_path):
    table, y, truth = tickets()
    table[["age", "team"]].to_csv(tmp_path / "old.csv", index=False)
    items = read_dataset(tmp_path / "old.csv", labels_required=False).typed_items
    assert (
        quick("poisson", encoder={"team": OneHotEncoder()}).fit(items, y).score(table, truth) == 1
    )


def test_a_users_own_transformer_is_loaded_only_when_trusted(tmp_path):
    table, y, _ = tickets()
    model = quick("poisson", encoder={"title": Lengths()}).fit(table, y)
    model.save(tmp_path)
    with pytest.raises(InputError, match=r"could run code.*Lengths"):
        fewlabel.load(tmp_path)
    trusted = fewlabel.load(tmp_path, trusted=[f"{__name__}.Lengths"])
    assert (trusted.predict_proba(table) == model.predict_proba(table)).all()


def test_a_lambda_is_refused_when_saving_and_not_when_loading(tmp_path):
    model = quick("poisson", encoder=FunctionTransformer(lambda x: x + 1)).fit(*blobs()[:2])
    with pytest.raises(InputError, match="no lambda"):
        model.save(tmp_path / "model")
    assert not (tmp_path / "model").exists()


@pytest.fixture
def places(monkeypatch):
    """The example's kind, registered for one test."""
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "examples")
    kind = import_module("column_kind").Places
    yield kind
    COLUMN_KINDS[:] = [other for other in COLUMN_KINDS if other is not kind]
    del sys.modules["column_kind"]


def ships(seed):
    """Half are near the date line, on either side of it, and half near Greenwich."""
    rng, truth = np.random.default_rng(seed), np.arange(80) % 2
    east = 170 * truth + rng.uniform(0, 10, 80)
    sides = np.where(np.arange(80) < 8, "E", "W")  # No label is in the west.
    cells = [
        f"{rng.uniform(0, 9):.2f} N {x:.2f} {side}" for x, side in zip(east, sides, strict=True)
    ]
    return pd.DataFrame({"place": cells}), np.where(np.arange(80) < 8, truth, -1), truth


def test_the_example_of_a_new_kind_of_column(places, tmp_path):
    table, y, _ = ships(0)
    table.loc[79, "place"] = None
    model = quick("auto").fit(table, y)
    assert isinstance(model.encoder_.embedders["place"].transformer, places)
    model.save(tmp_path)
    assert fewlabel.load(tmp_path).score(*ships(1)[::2]) == 1
    COLUMN_KINDS.remove(places)
    with pytest.raises(InputError, match=r"column_kind\.Places"):
        fewlabel.load(tmp_path)


def test_a_new_kind_serves_files_too(places, tmp_path, run):
    table, y, truth = ships(0)
    table.assign(sea=np.array(["north", "south", ""])[y]).to_csv("ships.csv", index=False)
    run("fit", "ships.csv", "--label", "sea", "--out", "out")
    assert fewlabel.load("out").encoder_.widths == [3]
    ships(1)[0].to_csv("new.csv", index=False)
    run("predict", "out", "new.csv", "--out", "labels.csv")
    assert (pd.read_csv("labels.csv")["label"] == np.array(["north", "south"])[truth]).all()
