"""What a scikit-learn user would write for each job: the yardsticks of product.py.

Imports stand inside the functions, so that each job pays only for what it uses.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

TEXT_MODEL, PHOTO_MODEL = "intfloat/e5-small-v2", "facebook/dinov2-small"


def features(items: pd.DataFrame) -> np.ndarray:
    if "text" in items:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(TEXT_MODEL).encode(items["text"].tolist())
    if "photo" in items:
        return _photo_vectors(items["photo"].tolist())
    return pd.get_dummies(items, dtype=float).to_numpy()


def _photo_vectors(files: list[str]) -> np.ndarray:
    import torch
    from PIL import Image
    from transformers import AutoImageProcessor, AutoModel

    prepare, model = (kind.from_pretrained(PHOTO_MODEL) for kind in (AutoImageProcessor, AutoModel))
    batches = ([Image.open(f) for f in files[at : at + 32]] for at in range(0, len(files), 32))
    with torch.inference_mode():
        outputs = [model(**prepare(batch, return_tensors="pt")).pooler_output for batch in batches]
    return torch.cat(outputs).numpy()


def forest():
    from sklearn.ensemble import RandomForestClassifier

    return RandomForestClassifier(n_jobs=-1, random_state=0)


def learner(like: str):
    """scikit-learn's nearest relative of one of our methods."""
    import sklearn  # It loads each of its modules on first use.
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

    def logistic():
        return sklearn.linear_model.LogisticRegression(max_iter=1000)

    bases = {
        "auto": forest,
        "self-training": logistic,
        "mixture": lambda: sklearn.naive_bayes.GaussianNB(),
        # SVC takes many minutes.
        "s3vm": lambda: sklearn.linear_model.SGDClassifier("modified_huber", random_state=0),
        "tri-training": lambda: sklearn.ensemble.BaggingClassifier(logistic(), 3, random_state=0),
    }
    if like in bases:
        model = SelfTrainingClassifier(bases[like]())
    elif like == "spreading":
        model = LabelSpreading("knn", n_neighbors=10, alpha=0.99, n_jobs=-1)
    else:  # One round, since ten take minutes.
        network = sklearn.neural_network.MLPClassifier((256, 256), max_iter=20, random_state=0)
        model = SelfTrainingClassifier(network, max_iter=1)
    return make_pipeline(StandardScaler(), model)


def fit(items: pd.DataFrame, y: np.ndarray, method: str, model: Path) -> np.ndarray:
    import joblib

    x = features(items)
    joblib.dump(fitted := learner(method).fit(x, y), model)
    return fitted.predict(x)


def predict(items: pd.DataFrame, y: np.ndarray, method: str, model: Path) -> np.ndarray:
    import joblib

    return joblib.load(model).predict(features(items))


def suggest(items: pd.DataFrame, y: np.ndarray, method: str, model: Path) -> None:
    """The items nearest the centres of clusters, weighted by the learner's doubt."""
    from sklearn.cluster import KMeans

    x = features(items)
    doubt = 1 - learner(method).fit(x, y).predict_proba(x).max(1)
    KMeans(20, random_state=0).fit(x, sample_weight=doubt).transform(x).argmin(0)


def compare(items: pd.DataFrame, y: np.ndarray, method: str, model: Path) -> None:
    """Five folds of the labels, for two learners and a labels-only twin of each."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier

    x, known = features(items), np.flatnonzero(y >= 0)
    twins = {"self-training": LogisticRegression(), "spreading": KNeighborsClassifier(1)}
    for name, twin in twins.items():
        for fold in range(5):
            shown = y.copy()
            shown[known[fold::5]] = -1
            learner(name).fit(x, shown).predict(x[known[fold::5]])
            twin.fit(x[shown >= 0], shown[shown >= 0]).predict(x)


# Each of the rest takes the items and their labels as texts, with NaN for none, and labels them.


def classes(items: pd.DataFrame, labels: pd.Series) -> np.ndarray:
    """The name that is nearest to each text."""
    names = pd.read_csv("classes.csv")["label"]
    x = features(pd.DataFrame({"text": [*names.str.replace("_", " "), *items["text"]]}))
    return names.to_numpy()[(x[len(names) :] @ x[: len(names)].T).argmax(1)]


def find(items: pd.DataFrame, labels: pd.Series) -> np.ndarray:
    """Elkan and Noto (2008): labelled against unlabelled, scaled by what labelled items get."""
    x, known = features(items), labels.notna().to_numpy()
    chances = forest().set_params(oob_score=True).fit(x, known).oob_decision_function_[:, 1]
    return np.where(chances > chances[known].mean() / 2, labels[known].iloc[0], "other")


def tags(items: pd.DataFrame, labels: pd.Series) -> np.ndarray:
    """One forest for all the tags, from the labelled items."""
    marks = labels.dropna().str.get_dummies(";").drop(columns="none", errors="ignore")
    x = features(items)
    guesses = forest().fit(x[marks.index], marks).predict(x)
    return np.array([";".join(marks.columns[row == 1]) or "none" for row in guesses])


def reasons(items: pd.DataFrame, labels: pd.Series) -> np.ndarray:
    """For each item, the column whose median in place of its value costs the most confidence."""
    x, (y, names) = features(items), pd.factorize(labels)
    model = learner("auto").fit(x, y)
    rows, guesses, left = np.arange(len(x)), model.predict(x), []
    for column in range(x.shape[1]):
        changed = x.copy()
        changed[:, column] = np.median(x[:, column])
        left.append(model.predict_proba(changed)[rows, guesses])
    pd.Series(np.argmin(left, axis=0)).to_csv("reasons.csv")
    return names.to_numpy()[guesses]


def group(items: pd.DataFrame, labels: pd.Series) -> np.ndarray:
    """The fit, and a forest's accuracy with each customer's labels held out together."""
    from sklearn.model_selection import GroupKFold, cross_val_score

    x, (y, names) = features(items.drop(columns="customer")), pd.factorize(labels)
    known = y >= 0
    cross_val_score(forest(), x[known], y[known], groups=items["customer"][known], cv=GroupKFold())
    return names.to_numpy()[learner("auto").fit(x, y).predict(x)]


if __name__ == "__main__":
    table = pd.read_csv("data.csv", dtype={"label": str})
    guesses = globals()[sys.argv[1]](table.drop(columns="label"), table["label"])
    pd.DataFrame({"label": guesses}).to_csv("plain.csv", index=False)
