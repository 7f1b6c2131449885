"""What a scikit-learn user would write for each job: the yardsticks of product.py.

Imports stand inside the functions, so that each job pays only for what it uses.
"""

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


def learner(like: str):
    """scikit-learn's nearest relative of one of our methods."""
    from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression, SGDClassifier
    from sklearn.naive_bayes import GaussianNB
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

    bases = {
        "auto": RandomForestClassifier(n_jobs=-1, random_state=0),
        "self-training": LogisticRegression(max_iter=1000),
        "mixture": GaussianNB(),
        "s3vm": SGDClassifier("modified_huber", random_state=0),  # SVC takes many minutes.
        "tri-training": BaggingClassifier(LogisticRegression(max_iter=1000), 3, random_state=0),
    }
    if like in bases:
        model = SelfTrainingClassifier(bases[like])
    elif like == "spreading":
        model = LabelSpreading("knn", n_neighbors=10, alpha=0.99, n_jobs=-1)
    else:  # One round, since ten take minutes.
        network = MLPClassifier((256, 256), max_iter=20, random_state=0)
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
