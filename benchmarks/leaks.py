"""How often the search for leaks is wrong: on honest data, and on the same with a leak put in.

python benchmarks/leaks.py DATA_FOLDER [--draws 3]
"""

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from tasks import print_markdown

from fewlabel.arrays import Array, Ints, Mask
from fewlabel.dataset.leaks import find_leaks

Random = np.random.Generator
SHUFFLED, PERFECT = "the label, else any class", "no leak: the true class on every row"
PER_CLASS = (2, 3, 5, 10, 20)


def some_of_each(truth: Array, order: Ints, count: int) -> Ints:
    return order[pd.Series(truth[order]).groupby(truth[order]).cumcount() < count]


def oddness(table: pd.DataFrame) -> pd.DataFrame:
    """For each cell, how far its number or length is from usual, or how rare its category is."""
    columns = {}
    for name, cells in table.items():
        numbers = pd.to_numeric(cells, errors="coerce")
        if numbers.isna().any():
            rarity = cells.map(1 / cells.value_counts())
            numbers = cells.str.len() if cells.nunique() > 100 else rarity
        columns[name] = (numbers - numbers.mean()).abs() / (numbers.std() or 1)
    return pd.DataFrame(columns)


def honest_draws(
    table: pd.DataFrame, truth: Array, odd: pd.DataFrame, count: int, random: Random
) -> Iterator[tuple[str, pd.DataFrame, Array, Ints]]:
    """Ways in which people come by labels: a name, the table, its classes, the labelled rows."""
    order, total = random.permutation(len(table)), count * len(set(truth))
    yield "a few of each class", table, truth, some_of_each(truth, order, count)
    yield "any rows", table, truth, order[:total]

    is_rare = truth == random.choice(truth)
    rows = np.r_[order[is_rare[order]][: 2 * count], order[~is_rare[order]]]
    labeled = some_of_each(truth[rows], np.arange(len(rows)), count)
    yield "a rare class, half of it labelled", table.iloc[rows], truth[rows], labeled

    rows = np.roll(np.arange(len(table)), -random.integers(len(table)))
    hours = np.sort(random.integers(0, 24 * random.choice([30, 365, 3650]), len(table)))
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta(hours, "h")
    parts = {"day": dates.date.astype(str), "month": dates.month_name(), "year": dates.year}
    yield "the first rows by date", table.iloc[rows].assign(**parts), truth[rows], np.arange(total)

    strangest = np.argsort(-odd.max(axis=1).to_numpy() * random.uniform(0.7, 1, len(table)))
    yield "the most unusual rows", table, truth, some_of_each(truth, strangest, count)
    extreme = np.argsort(-odd.iloc[:, random.integers(odd.shape[1])].to_numpy())
    yield "the extremes of one column", table, truth, some_of_each(truth, extreme, count)


def planted(truth: Array, known: Mask, texts: Array | None, random: Random) -> dict[str, Array]:
    codes, count = pd.factorize(truth)[0], len(truth)
    names, numbers = random.choice(["Ann", "Bo", "Cy"], count), np.arange(count).astype(str)
    folders = np.where(known, truth, random.choice(["new", "inbox"], count))
    leaks = {
        "checked by": np.where(known, names, ""),
        "checked by, on 1% of other rows": np.where(
            known | (random.random(count) < 0.01), names, ""
        ),
        "a comment on half": np.where(
            known & (random.random(count) < 0.5), "see " + numbers, "n/a"
        ),
        "the class's number, else 0": np.where(known, codes, 0),
        "the label, else other words": np.where(known, truth, names),
        "the class's folder in an address": "https://example.org/" + folders + "/" + numbers,
    }
    if texts is not None:
        leaks["[class] in the text"] = np.where(known, texts + " [" + truth + "]", texts)
        leaks["class: before the text"] = np.where(known, truth + ": " + texts, texts)
    return leaks


def timed(work: Callable[[], object]) -> float:
    start = process_time()
    work()
    return process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=3)
    options, random = parser.parse_args(), np.random.default_rng(0)
    tried, columns, alarms, put_in, caught = (Counter[str]() for _ in range(5))
    for file in sorted([*options.data.glob("tables/*.csv*"), *options.data.glob("text/*.csv*")]):
        table = pd.read_csv(file, dtype="str", keep_default_na=False)
        truth, odd = table.pop("label").to_numpy(object), oddness(table)
        texts = table["text"].to_numpy(object) if "text" in table else None
        for count in PER_CLASS * options.draws:
            for way, items, classes, rows in honest_draws(table, truth, odd, count, random):
                labels = np.where(np.isin(np.arange(len(items)), rows), classes, None)
                notes = find_leaks(items.assign(spare=0), labels).notes
                tried[way] += 1
                columns[way] += items.shape[1]
                alarms[way] += len(notes)
                for note in notes:
                    print(f"{file.name}, {way}, {count} a class: {note}")
            rows = some_of_each(truth, random.permutation(len(table)), count)
            known = np.isin(np.arange(len(table)), rows)
            # This one shows only beside the table's own columns, and its honest twin must stay.
            for name, column in {SHUFFLED: random.permutation(truth), PERFECT: truth}.items():
                both = table.assign(**{name: np.where(known, truth, column)})
                put_in[name] += 1
                caught.update(find_leaks(both, np.where(known, truth, None)).columns)
            leaky = pd.DataFrame(planted(truth, known, texts, random)).assign(
                spare=range(len(table))
            )
            leaks = find_leaks(leaky, np.where(known, truth, None))
            put_in.update(leaky.columns[:-1])
            caught.update([*leaks.columns, *leaks.untagged])
    print_markdown(
        {"Labels": way, "Draws": tried[way], "Columns": columns[way], "False alarms": alarms[way]}
        for way in tried
    )
    print_markdown(
        {"Leak": leak, "Put in": put_in[leak], "Caught": caught[leak]} for leak in put_in
    )

    large = pd.DataFrame(random.random((1_000_000, 64), np.float32))
    labels = np.where(np.arange(len(large)) < 100, random.choice(["a", "b"], len(large)), None)
    print(f"1,000,000 rows of 64 numbers: {timed(lambda: find_leaks(large, labels)):.2f} s")


if __name__ == "__main__":
    main()
