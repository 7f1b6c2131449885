"""A task for each of `fit`'s features, for product.py. Each takes the data folder and a size."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

LABELS = 100
CLASSES = np.array(["a", "b", "c", "d", "e"])


class Task(NamedTuple):
    items: pd.DataFrame
    truth: np.ndarray
    """Each item's label, as a file holds it."""
    known: np.ndarray
    options: list[str]


def made_up_table(count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Twenty numbers and two categories, in five classes."""
    from sklearn.datasets import make_classification

    x, truth = make_classification(
        count, 22, n_informative=10, n_classes=5, class_sep=2, random_state=count
    )
    table = pd.DataFrame(x.round(4)).add_prefix("x")
    grades = {name: pd.qcut(table[name], 3, ["low", "fair", "high"]) for name in ("x0", "x1")}
    return table.assign(**grades), truth


def classes(folder: Path, count: int) -> Task:
    """Texts with no label at all, and classes.csv."""
    table = pd.read_csv(folder / "text" / "banking77.csv.gz")
    table["label"].drop_duplicates().to_csv("classes.csv", index=False)
    table = table.sample(count, random_state=0, ignore_index=True)
    known = np.zeros(count, bool)
    return Task(table[["text"]], table["label"].to_numpy(), known, ["--classes", "classes.csv"])


def find(folder: Path, count: int) -> Task:
    items, codes = made_up_table(count)
    known = (codes == 0) & (np.cumsum(codes == 0) <= LABELS // len(CLASSES))
    return Task(items, np.where(codes == 0, "a", "other"), known, ["--find", "a"])


def tags(folder: Path, count: int) -> Task:
    """Each of the five classes has a set of its own, of three tags."""
    items, codes = made_up_table(count)
    sets = np.array(["none", "a", "b", "a;c", "b;c"])
    return Task(items, sets[codes], np.arange(count) < LABELS, ["--task", "tags"])


def reasons(folder: Path, count: int) -> Task:
    items, codes = made_up_table(count)
    return Task(items, CLASSES[codes], np.arange(count) < LABELS, ["--reasons"])


def group(folder: Path, count: int) -> Task:
    """A customer has four rows of one class, which are labelled together."""
    items, codes = made_up_table(count)
    turns = pd.Series(codes).groupby(codes).cumcount().to_numpy() // 4
    items["customer"] = [f"C{turn}-{code}" for turn, code in zip(turns, codes, strict=True)]
    known = turns < LABELS // len(CLASSES) // 4
    return Task(items, CLASSES[codes], known, ["--group", "customer"])
