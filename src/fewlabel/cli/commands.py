"""The commands and their options."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import fewlabel
from fewlabel.cli.options import (
    Classes,
    Data,
    DateOrder,
    Device,
    Encoder,
    Encoding,
    Find,
    FineTune,
    Id,
    OutFile,
    OutFolder,
    Probabilities,
    Reasons,
    Seed,
    Settings,
    Sheet,
    parse_settings,
    reads_data,
    whole_numbers,
)
from fewlabel.cli.startup import load
from fewlabel.cli.terminal import print_comparison, print_notes, print_result, print_table, say
from fewlabel.registry import METHODS, USUAL_COMPARISON

app = typer.Typer(
    help="Label thousands of rows, texts or photos from a few labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
@reads_data
def fit(
    reading: dict[str, Any],
    classes: Classes = None,
    find: Find = None,
    recall: Annotated[
        float | None, Option(metavar="SHARE", help="With --find: the share to catch, such as 0.9.")
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="See `fewlabel methods`.")] = "auto",
    settings: Settings = None,
    encoder: Encoder = None,
    fine_tune: FineTune = None,
    time_budget: Annotated[
        float | None, Option(metavar="SECONDS", help="How long to spend on learning.")
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    probabilities: Probabilities = False,
    reasons: Reasons = False,
    out: OutFolder = Path("fewlabel-out"),
) -> None:
    """Label every item, estimate the accuracy, and save a model."""
    load("fewlabel.workflow.fit")
    options: dict[str, Any] = {"set": parse_settings(settings), "encoder": encoder, "seed": seed}
    options |= {"time_budget": time_budget, "device": device, "probabilities": probabilities}
    options |= {"classes": classes, "find": find, "recall": recall, "fine_tune": fine_tune}
    print_result(fewlabel.fit(**reading, method=method, reasons=reasons, out=out, **options), out)


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="The model folder that `fit` wrote.")],
    data: Data,
    out: OutFile = Path("predictions.csv"),
    id_column: Id = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    device: Device = "auto",
    probabilities: Probabilities = False,
    reasons: Reasons = False,
) -> None:
    """Label new items with a saved model."""
    load("fewlabel.workflow.predict")
    from fewlabel.workflow.predict import Prediction

    run = Prediction(model, data, id_column, sheet, encoding, device, date_order, reasons)
    run.write(out, probabilities)
    print_notes(run.notes, run.warnings)
    say(f"Labelled {run.count:,} items. Written to {out}")


@app.command()
@reads_data
def suggest(
    reading: dict[str, Any],
    classes: Classes = None,
    find: Find = None,
    count: Annotated[int, Option("-n", min=1, metavar="N", help="How many items.")] = 20,
    strategy: Annotated[
        str, Option(metavar="NAME", help="coverage, least-confidence, margin, entropy or random.")
    ] = "coverage",
    encoder: Encoder = None,
    seed: Seed = 0,
    device: Device = "auto",
    out: OutFile = Path("suggestions.csv"),
) -> None:
    """List the items most worth labelling next. Works with no labels."""
    load("fewlabel.workflow.suggest")
    from fewlabel.report.words import how_many_are_left

    options: dict[str, Any] = {"encoder": encoder, "device": device, "random_state": seed}
    options |= {"strategy": strategy, "classes": classes, "find": find}
    found = fewlabel.suggest(reading.pop("data"), n=count, out=out, **reading, **options)
    print_notes(found.notes)
    if found.find:
        say(how_many_are_left(found.find.to_dict()))
    say(f"Suggested {len(found.rows):,} items. Written to {out}", "bold")
    rounds = " ".join(f"--labels {file}" for file in [*(reading["labels"] or ()), out])
    say(f"Fill in its label column, then give {rounds} to `fewlabel fit` or `suggest`.")


@app.command()
@reads_data
def label(
    reading: dict[str, Any],
    classes: Classes = None,
    find: Find = None,
    encoder: Encoder = None,
    seed: Seed = 0,
    device: Device = "auto",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 is any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, if this is a terminal.")] = True,
    out: OutFolder = Path("fewlabel-out"),
) -> None:
    """Label items on a local page, and watch the model learn."""
    from fewlabel.cli.label import run_label
    from fewlabel.workflow.label import Project
    from fewlabel.workflow.settings import configure
    from fewlabel.workflow.source import Source

    name = "auto" if find is None else "find"
    models = configure([name], {}, find=find, encoder=encoder, device=device, random_state=seed)
    run_label(
        Project(Source(**reading, classes=classes, find=find), models[name], out), port, browser
    )


@app.command()
@reads_data
def compare(
    reading: dict[str, Any],
    methods: Annotated[str, Option(metavar="A,B,...", help="See `fewlabel methods`.")] = ",".join(
        USUAL_COMPARISON
    ),
    label_counts: Annotated[
        str | None, Option(metavar="N,M,...", help="The numbers of labels to train with.")
    ] = None,
    draws: Annotated[int, Option(min=1, metavar="N", help="How many label draws.")] = 3,
    settings: Settings = None,
    encoder: Encoder = None,
    fine_tune: FineTune = None,
    seed: Seed = 0,
    device: Device = "auto",
    out: OutFolder = Path("fewlabel-compare"),
) -> None:
    """Compare methods, each beside its labels-only twin."""
    load("fewlabel.workflow.compare")
    from fewlabel.evaluate.output import OUTPUTS
    from fewlabel.workflow.settings import configure

    names = [name.strip() for name in methods.split(",")]
    shared = {"encoder": encoder, "device": device, "fine_tune": fine_tune}
    models = configure(names, parse_settings(settings), **shared)
    counts = whole_numbers("--label-counts", label_counts) if label_counts else None
    options: dict[str, Any] = {"label_counts": counts, "draws": draws, "random_state": seed}
    found = fewlabel.compare(reading.pop("data"), methods=models, out=out, **reading, **options)
    print_comparison(found.table, draws)
    print_notes(found.notes)
    say(f"Written to {out}: {', '.join(OUTPUTS)}")


@app.command()
def reproduce(
    paper: Annotated[
        str | None,
        Argument(metavar="PAPER", help="lee2013, cifar10 or a recipe. Leave out to list them."),
    ] = None,
    seeds: Annotated[str, Option(metavar="N,M,...", help="The label draws.")] = "0,1,2",
    quick: Annotated[bool, Option("--quick", help="A short trial, not the real figures.")] = False,
    time_budget: Annotated[
        float | None, Option(metavar="SECONDS", help="For cifar10: each run's time, 900.")
    ] = None,
    methods: Annotated[
        str, Option(metavar="A,B,...", help="For cifar10: run only these network methods.")
    ] = "",
    settings: Settings = None,
    device: Device = "auto",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the results: fewlabel-PAPER.")
    ] = None,
) -> None:
    """Reproduce a paper's figures. Run again, it carries on where it stopped."""
    from fewlabel.cli.reproduce import list_papers, run_reproduce
    from fewlabel.reproduce.papers import Experiment

    experiment = Experiment(
        whole_numbers("--seeds", seeds),
        parse_settings(settings),
        quick,
        device,
        time_budget,
        methods.replace(",", " ").split(),
    )
    if paper is None:
        list_papers()
    else:
        run_reproduce(paper, experiment, out or Path(f"fewlabel-{paper}"))


@app.command()
def methods() -> None:
    """List each method, its assumption, and the data it takes."""
    rows = [(name, entry.family, entry.assumption, entry.data) for name, entry in METHODS.items()]
    print_table(["Method", "Family", "Assumption", "Data"], rows)


@app.command()
def demo(out: OutFolder = Path("fewlabel-out"), seed: Seed = 0) -> None:
    """Label 1,797 handwritten digits from 50 labels. Needs no download."""
    load("fewlabel.workflow.demo")
    from fewlabel.workflow.demo import LABELS, run_demo

    say(f"A table of 1,797 handwritten digits, with all but {LABELS} labels hidden.")
    say()
    result, right, right_alone = run_demo(out, seed)
    print_result(result, out, with_next_step=False)
    say()
    checked = f"{right:.1%} right, and {right_alone:.1%} from the labels alone"
    say(f"Checked against the hidden labels: {checked}.", "bold")
    say("Now try your own data: fewlabel fit FILE")
