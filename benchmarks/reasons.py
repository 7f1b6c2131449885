"""Whether the columns and words that `--reasons` names are those that the prediction rests on.

    python benchmarks/reasons.py DATA_FOLDER [--draws 3] [--only NAME ...] [--cost]

What a reason names is really removed from the item, which is then predicted again. So are as many
other columns or words, drawn at random. With --cost, the commands are timed instead.
The figures are in docs/measurements/accuracy.md.
"""

import argparse
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from accuracy import read
from measure import measure_fewlabel
from tasks import print_markdown

import fewlabel
from fewlabel.encode.text.words import words_of

TABLES = ["adult", "spambase", "telco_churn", "hotel_cancellations"]
TEXTS = ["banking77", "stackoverflow_titles"]
ITEMS, TESTED, FEWEST_LABELS, LABELS_A_CLASS = 1000, 200, 100, 3
TIMED = [("telco_churn", 1000), ("telco_churn", 50_000), ("stackoverflow_titles", 500)]


def without_words(texts: pd.DataFrame, words: list[list[str]]) -> pd.DataFrame:
    def deleted(text: str, its: list[str]) -> str:
        for word in its:
            whole = rf"(?<!\w){re.escape(word)}(?!\w)" if word.isascii() else re.escape(word)
            text = re.sub(whole, "", text)
        return " ".join(text.split())

    return texts.assign(text=list(map(deleted, texts["text"], words, strict=True)))


def replacing_by(donors: pd.DataFrame) -> Callable[[pd.DataFrame, list[list[str]]], pd.DataFrame]:
    def without_columns(items: pd.DataFrame, columns: list[list[str]]) -> pd.DataFrame:
        is_named = [[name in its for name in items] for its in columns]
        return items.mask(np.array(is_named), donors.set_axis(items.index))

    return without_columns


def one_draw(items: pd.DataFrame, truth: np.ndarray, seed: int) -> dict[str, float]:
    """The percentage of predictions that change."""
    rng, count = np.random.default_rng(seed), max(FEWEST_LABELS, LABELS_A_CLASS * (truth.max() + 1))
    order = rng.permutation(len(items))
    labels = pd.Series(truth[order[:count]], items.index[order[:count]])
    result = fewlabel.fit(items.assign(label=labels), label="label", id="", seed=seed)
    tested, is_text = items.iloc[order[-TESTED:]], list(items) == ["text"]
    reasons = result.explain(tested.index)
    if is_text:
        named = [[word for cause in one.causes for word in cause.words] for one in reasons]
        parts, remove = list(map(words_of, tested["text"])), without_words
    else:
        named = [[cause.column for cause in one.causes] for one in reasons]
        parts = [result.columns.query("role == 'feature'")["name"].tolist()] * TESTED
        remove = replacing_by(items.sample(TESTED, random_state=rng))
    others = [
        [str(part) for part in rng.permutation(all_parts) if not _is_among(part, its)]
        for all_parts, its in zip(parts, named, strict=True)
    ]
    before = result.model.predict(tested)

    def changed(removed: list[list[str]]) -> float:
        return 100 * float(np.mean(result.model.predict(remove(tested, removed)) != before))

    return {
        "The first named": changed([its[:1] for its in named]),
        "One other": changed([its[:1] for its in others]),
        "All named": changed(named),
        "As many others": changed([o[: len(its)] for o, its in zip(others, named, strict=True)]),
    }


def _is_among(part: str, named: list[str]) -> bool:
    """A pair of Chinese characters may lie inside a named phrase."""
    return any(part == one if part.isascii() else part in one for one in named)


def cost(source: Path, count: int) -> dict[str, object]:
    """Processor seconds, each from an empty cache. A table is enlarged by jittered copies."""
    table, rng = pd.read_csv(source), np.random.default_rng(0)
    table = table.sample(count, replace=count > len(table), random_state=rng)
    for name in table.select_dtypes(float):
        table[name] = (table[name] * rng.normal(1, 0.02, count)).round(2)
    table["label"] = table["label"].where(np.arange(count) < FEWEST_LABELS)
    seconds: dict[str, object] = {"Data": f"`{source.name.partition('.')[0]}`, {count:,} items"}
    with TemporaryDirectory() as folder:
        table.to_csv(data := Path(folder, "data.csv"), index=False)
        commands = {
            "fit": [data, "--label", "label", "--out", Path(folder, "out")],
            "predict": [Path(folder, "out"), data, "--out", Path(folder, "new.csv")],
        }
        for command, arguments in commands.items():
            for options in [], ["--reasons"]:
                os.environ["FEWLABEL_CACHE"] = str(Path(folder, f"cache-{len(seconds)}"))
                used = measure_fewlabel(command, *arguments, *options)
                seconds[f"`{' '.join([command, *options])}`"] = used.processor_seconds
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--only", nargs="+", default=TABLES + TEXTS, help="names of data sets")
    parser.add_argument("--cost", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    def file(name: str) -> Path:
        return next(options.folder.glob(f"*/{name}.csv*"))

    def figures(name: str) -> dict[str, object]:
        items, truth = read(file(name))
        draws = (one_draw(items[:ITEMS], truth[:ITEMS], seed) for seed in range(options.draws))
        return {"Data": f"`{name}`", **pd.DataFrame(draws).mean()}

    costs = (cost(file(name), count) for name, count in TIMED)
    print_markdown(costs if options.cost else map(figures, options.only))


if __name__ == "__main__":
    main()
