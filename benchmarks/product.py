"""Time and peak memory across the product, beside what a scikit-learn user would write.

    python benchmarks/product.py DATA_FOLDER [--only commands|methods|others ...]

Each figure is from a new process with an empty cache. "Command" is the whole process, from
the file to the results. "Python" is the call alone, on items in memory. The tables are made up;
the texts and photos are samples of DATA_FOLDER's `banking77` and `flowers`.
"""

import argparse
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter

import baselines
import numpy as np
import pandas as pd
from measure import Cost, measure, measure_fewlabel

# On many texts or photos, every job is the same wait for the encoder.
JOBS = {
    ("table", 200): ["fit", "predict", "suggest", "compare"],
    ("table", 50_000): ["fit", "predict", "suggest", "compare"],
    ("texts", 200): ["fit", "predict", "suggest"],
    ("texts", 10_000): ["fit"],
    ("photos", 40): ["fit", "predict", "suggest"],
    ("photos", 1000): ["fit"],
}
METHOD_SIZES = (2000, 50_000)
METHODS = "self-training fixmatch mean-teacher mixture vae spreading s3vm tri-training"
COMPARED = ["self-training", "spreading"]


def labelled_items(folder: Path, kind: str, count: int) -> tuple[pd.DataFrame, np.ndarray]:
    if kind == "table":
        from sklearn.datasets import make_classification

        x, truth = make_classification(
            count, 22, n_informative=10, n_classes=5, class_sep=2, random_state=count
        )
        table = pd.DataFrame(x.round(4)).add_prefix("x")
        grades = {name: pd.qcut(table[name], 3, ["low", "fair", "high"]) for name in ("x0", "x1")}
        return table.assign(**grades), truth
    if kind == "texts":
        table = pd.read_csv(folder / "text" / "banking77.csv.gz")
    else:
        files = sorted((folder / "photos" / "flowers").resolve().glob("*/*"))
        table = pd.DataFrame([(str(f), f.parent.name) for f in files], columns=["photo", "label"])
    table = table.sample(frac=1, random_state=0).tail(count)
    return table.drop(columns="label"), pd.factorize(table["label"], sort=True)[0]


def write_task(folder: Path, kind: str, count: int) -> None:
    """data.csv, with a tenth of the labels but at most ten a class, and truth.npy."""
    items, truth = labelled_items(folder, kind, count)
    turn = pd.Series(truth).groupby(truth).cumcount().to_numpy()
    shown = turn < np.clip(count // 10 // len(set(truth)), 2 if kind != "texts" else 1, 10)
    items.assign(label=pd.array(np.where(shown, truth, None), "Int64")).to_csv(
        "data.csv", index=False
    )
    np.save("truth.npy", truth)


def ours(job: str, method: str, items: pd.DataFrame):
    """The call to time, with its imports done and its model loaded."""
    import fewlabel

    encoder = baselines.PHOTO_MODEL if "photo" in items else None
    if job == "fit":
        model = fewlabel.create(method, encoder=encoder, random_state=0)
        return lambda y: model.fit(items, y).transduction_
    if job == "predict":
        model = fewlabel.load("out/model")
        return lambda _: model.predict(items)
    call = getattr(fewlabel, job)
    if job == "suggest":
        return lambda y: call(items, y, encoder=encoder)
    return lambda y: call(items, y, COMPARED, draws=1, label_counts=[fold_labels((y >= 0).sum())])


def child(who: str, job: str, method: str) -> None:
    table = pd.read_csv("data.csv")
    items, y = table.drop(columns="label"), table["label"].fillna(-1).to_numpy(int)
    if who == "ours":
        work = ours(job, method, items)
    else:
        baselines.learner(method)  # For its imports.
        work = lambda y: getattr(baselines, job)(items, y, method, Path("baseline.joblib"))  # noqa: E731
    start = perf_counter()
    with warnings.catch_warnings(action="ignore"):
        guesses = work(y)
    seconds, error = perf_counter() - start, ""
    if isinstance(guesses, np.ndarray):
        error = f"{100 * (guesses.astype(int) != np.load('truth.npy'))[y < 0].mean():.1f}"
    Path("call.json").write_text(json.dumps([seconds, error]))


def forget_vectors() -> None:
    os.environ["FEWLABEL_CACHE"] = mkdtemp(dir=".")


def in_python(who: str, job: str, method: str) -> tuple[Cost, float, str]:
    forget_vectors()
    whole = measure(sys.executable, Path(__file__).resolve(), "--child", who, job, method)
    return whole, *json.loads(Path("call.json").read_text())


def beside(job: str, method: str, command: Cost | None = None) -> dict[str, object]:
    (whole, call, error), (base, base_call, base_error) = (
        in_python(who, job, method) for who in ("ours", "baseline")
    )
    row = {"Command": f"{command.seconds:.1f} / {base.seconds:.1f}"} if command else {}
    return row | {
        "Python": f"{call:.2f} / {base_call:.2f}",
        "GB": f"{(command or whole).gigabytes:.2f} / {base.gigabytes:.2f}",
        "Error (%)": error and f"{error} / {base_error}",
    }


def commands(folder: Path) -> Iterator[dict[str, object]]:
    for (kind, count), jobs in JOBS.items():
        write_task(folder, kind, count)
        encoder = ["--encoder", baselines.PHOTO_MODEL] * (kind == "photos")
        once = [
            "--draws",
            1,
            "--label-counts",
            fold_labels(pd.read_csv("data.csv")["label"].count()),
        ]
        arguments = {
            "fit": ["data.csv", "--out", "out", *encoder],
            "predict": ["out/model", "data.csv"],
            "suggest": ["data.csv", *encoder],
            "compare": ["data.csv", "--methods", ",".join(COMPARED), *once],
        }
        for job in jobs:
            forget_vectors()
            command = measure_fewlabel(job, *arguments[job])
            yield {"Job": f"`{job}`", "Data": f"{kind}, {count:,}"} | beside(job, "auto", command)


def fold_labels(labels: int) -> int:
    """How many are left to learn from in one of five folds."""
    return labels * 4 // 5


def methods(folder: Path) -> Iterator[dict[str, object]]:
    for count in METHOD_SIZES:
        write_task(folder, "table", count)
        for name in METHODS.split():
            yield {"Method": f"`{name}`", "Rows": f"{count:,}"} | beside("fit", name)


def others(folder: Path) -> Iterator[dict[str, object]]:
    """What has no baseline, and the imports that set the least that a command can take."""
    os.environ["FEWLABEL_DATA"] = str(folder)
    for line in ("import fewlabel", "import pandas, sklearn.ensemble", "import torch"):
        yield cost_row(line, measure(sys.executable, "-c", line))
    for line in ("--help", "methods", "demo", "reproduce lee2013 --quick"):
        yield cost_row(f"fewlabel {line}", measure_fewlabel(*line.split()))
    for count in (200, 50_000):
        write_task(folder, "table", count)
        cost = measure(sys.executable, Path(__file__).resolve(), "--until-served")
        yield cost_row("fewlabel label", cost, f", until it serves {count:,} rows")


def cost_row(line: str, cost: Cost, remark: str = "") -> dict[str, object]:
    return {
        "What": f"`{line}`{remark}",
        "Seconds": f"{cost.seconds:.2f}",
        "GB": f"{cost.gigabytes:.2f}",
    }


def until_served() -> None:
    command = [
        sys.executable,
        "-u",
        "-m",
        "fewlabel",
        "label",
        "data.csv",
        "--out",
        mkdtemp(dir="."),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as page:
        next(line for line in page.stdout if line.startswith("Label at"))
        page.kill()


def main() -> None:
    from tasks import print_markdown

    parts = {part.__name__: part for part in (commands, methods, others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    options = parser.parse_args()
    for name in options.only:
        with TemporaryDirectory() as scratch, chdir(scratch):
            print_markdown(parts[name](options.folder))
        print()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        child(*sys.argv[2:])
    elif sys.argv[1:] == ["--until-served"]:
        until_served()
    else:
        main()
