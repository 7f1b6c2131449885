"""Time and peak memory across the product, beside what a scikit-learn user would write.

    python benchmarks/product.py DATA_FOLDER [--only PART ...] [--rows PATTERN] [--repeats N]

The parts are commands, features, methods and others. PATTERN is a regular expression for the rows
to run, such as "table, 200 " or "s3vm.*2,000". Of N repeats, the one with the least work is shown.

Each figure is from a new process with an empty cache. "Command" is the whole process, from the
file to the results. "Python" is the call alone, on items in memory. Each is given in seconds, and
in processor seconds. The tables are made up; the texts and photos are samples of DATA_FOLDER's
`banking77` and `flowers`.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter, process_time

import baselines
import feature_tasks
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
FEATURES = {
    feature_tasks.classes: (200, 2000),
    feature_tasks.find: (2000, 50_000),
    feature_tasks.tags: (2000, 50_000),
    feature_tasks.reasons: (2000, 50_000),
    feature_tasks.group: (2000, 50_000),
}
METHOD_SIZES = (2000, 50_000)
METHODS = "self-training fixmatch mean-teacher mixture vae spreading s3vm tri-training"
COMPARED = ["self-training", "spreading"]


@dataclass
class Options:
    folder: Path
    rows: str
    repeats: int

    def wants(self, *cells: str) -> bool:
        return bool(re.search(self.rows, " ".join(cells) + " "))

    def least[Result: tuple](self, run: Callable[..., Result], *arguments: object) -> Result:
        """`run` gives a `Cost`, or a tuple that starts with one."""

        def work(result: tuple) -> float:
            return (result if isinstance(result, Cost) else result[0]).processor_seconds

        return min((run(*arguments) for _ in range(self.repeats)), key=work)


def labelled_items(folder: Path, kind: str, count: int) -> tuple[pd.DataFrame, np.ndarray]:
    if kind == "table":
        return feature_tasks.made_up_table(count)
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
    start, work_before = perf_counter(), process_time()
    with warnings.catch_warnings(action="ignore"):
        guesses = work(y)
    seconds, error = [perf_counter() - start, process_time() - work_before], ""
    if isinstance(guesses, np.ndarray):
        error = f"{100 * (guesses.astype(int) != np.load('truth.npy'))[y < 0].mean():.1f}"
    Path("call.json").write_text(json.dumps([seconds, error]))


def forget_vectors() -> None:
    os.environ["FEWLABEL_CACHE"] = mkdtemp(dir=".")


def in_python(who: str, job: str, method: str) -> tuple[Cost, list[float], str]:
    forget_vectors()
    whole = measure(sys.executable, Path(__file__).resolve(), "--child", who, job, method)
    return whole, *json.loads(Path("call.json").read_text())


def by_command(job: str, *arguments: object) -> Cost:
    """With no earlier result in its place, whose corrections it would look for."""
    forget_vectors()
    if job == "fit":
        shutil.rmtree("out", ignore_errors=True)
    for table in ("predictions.csv", "suggestions.csv"):
        Path(table).unlink(missing_ok=True)
    return measure_fewlabel(job, *arguments)


def by_script(feature: str) -> Cost:
    return measure(sys.executable, baselines.__file__, feature)


def times(heading: str, own: Sequence[float], plain: Sequence[float]) -> dict[str, object]:
    """Each holds the seconds, and then the processor seconds."""
    headings = heading, f"{heading}, processor"
    return {name: f"{own[at]:.2f} / {plain[at]:.2f}" for at, name in enumerate(headings)}


def beside(options: Options, job: str, method: str, command: Cost | None) -> dict[str, object]:
    (whole, call, error), (base, base_call, base_error) = (
        options.least(in_python, who, job, method) for who in ("ours", "baseline")
    )
    return {
        **(times("Command", command, base) if command else {}),
        **times("Python", call, base_call),
        "GB": f"{(command or whole).gigabytes:.2f} / {base.gigabytes:.2f}",
        "Error (%)": error and f"{error} / {base_error}",
    }


def commands(options: Options) -> Iterator[dict[str, object]]:
    for (kind, count), jobs in JOBS.items():
        data = f"{kind}, {count:,}"
        if not (wanted := [job for job in jobs if options.wants(job, data)]):
            continue
        write_task(options.folder, kind, count)
        encoder = ["--encoder", baselines.PHOTO_MODEL] * (kind == "photos")
        labels = fold_labels(pd.read_csv("data.csv")["label"].count())
        once = ["--draws", 1, "--label-counts", labels]
        arguments = {
            "fit": ["data.csv", "--out", "out", *encoder],
            "predict": ["out/model", "data.csv"],
            "suggest": ["data.csv", *encoder],
            "compare": ["data.csv", "--methods", ",".join(COMPARED), *once],
        }
        for job in jobs:
            if job in wanted or (job == "fit" and "predict" in wanted):  # It needs the models.
                command = options.least(by_command, job, *arguments[job])
                yield {"Job": f"`{job}`", "Data": data} | beside(options, job, "auto", command)


def features(options: Options) -> Iterator[dict[str, object]]:
    """For tags, an item is wrong if any of its tags is."""
    for make, counts in FEATURES.items():
        for count in (count for count in counts if options.wants(make.__name__, f"{count:,}")):
            items, truth, known, flags = make(options.folder, count)
            items.assign(label=np.where(known, truth, None)).to_csv("data.csv", index=False)
            flags += ["--label", "label"] * bool(known.any())
            own = options.least(by_command, "fit", "data.csv", "--out", "out", *flags)
            plain = options.least(by_script, make.__name__)
            errors = (
                f"{100 * (pd.read_csv(file)['label'] != truth)[~known].mean():.1f}"
                for file in ("out/predictions.csv", "plain.csv")
            )
            yield {
                "Feature": make.__name__,
                "Items": f"{count:,}",
                **times("Command", own, plain),
                "GB": f"{own.gigabytes:.2f} / {plain.gigabytes:.2f}",
                "Error (%)": " / ".join(errors),
            }


def fold_labels(labels: int) -> int:
    """How many are left to learn from in one of five folds."""
    return labels * 4 // 5


def methods(options: Options) -> Iterator[dict[str, object]]:
    for count in METHOD_SIZES:
        write_task(options.folder, "table", count)
        for name in (name for name in METHODS.split() if options.wants(name, f"{count:,}")):
            yield {"Method": f"`{name}`", "Rows": f"{count:,}"} | beside(options, "fit", name, None)


def others(options: Options) -> Iterator[dict[str, object]]:
    """What has no baseline, and the imports that set the least that a command can take."""
    os.environ["FEWLABEL_DATA"] = str(options.folder)
    imports = "import fewlabel", "import pandas, sklearn.ensemble", "import torch"
    for line in filter(options.wants, imports):
        yield cost_row(line, options.least(measure, sys.executable, "-c", line))
    for line in filter(options.wants, ("--help", "methods", "demo", "reproduce lee2013 --quick")):
        yield cost_row(f"fewlabel {line}", measure_fewlabel(*line.split()))
    for count in (count for count in (200, 50_000) if options.wants("label", f"{count:,}")):
        write_task(options.folder, "table", count)
        cost = options.least(measure, sys.executable, Path(__file__).resolve(), "--until-served")
        yield cost_row("fewlabel label", cost, f", until it serves {count:,} rows")


def cost_row(line: str, cost: Cost, remark: str = "") -> dict[str, object]:
    return {
        "What": f"`{line}`{remark}",
        "Seconds": f"{cost.seconds:.2f}",
        "Processor seconds": f"{cost.processor_seconds:.2f}",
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

    parts = {part.__name__: part for part in (commands, features, methods, others)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--rows", default="", metavar="PATTERN")
    parser.add_argument("--repeats", type=int, default=1, metavar="N")
    given = parser.parse_args()
    options = Options(given.folder, given.rows, given.repeats)
    for name in given.only:
        with TemporaryDirectory() as scratch, chdir(scratch):
            print_markdown(parts[name](options))
        print()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        child(*sys.argv[2:])
    elif sys.argv[1:] == ["--until-served"]:
        until_served()
    else:
        main()
