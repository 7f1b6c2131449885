"""The commands and their options."""

from pathlib import Path
from time import perf_counter
from typing import Annotated

import typer
from typer import Argument, Option

from fewlabel.cli.source import Data, Encoding, Id, Sheet, Source, with_source
from fewlabel.registry import USUAL_COMPARISON

SECONDS_TO_WRITE = 1.5
"""What a time budget leaves for the report and the other results."""

app = typer.Typer(
    help="Label thousands of rows, texts or photos from a few labels.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A method's parameter. Repeatable.")
]
Encoder = Annotated[
    str | None, Option(metavar="NAME_OR_FOLDER", help="The pretrained model for texts or photos.")
]
Seed = Annotated[int, Option(min=0, max=2**31, metavar="N", help="Same seed, same result.")]
Device = Annotated[str, Option(metavar="D", help="auto, cpu, cuda, mps, ...")]
Probabilities = Annotated[bool, Option("--probabilities", help="Add a column for each class.")]
OutFile = Annotated[Path, Option(metavar="FILE", help="The CSV to write.")]
OutFolder = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]


@app.command()
@with_source
def fit(
    source: Source,
    method: Annotated[str, Option(metavar="NAME", help="See `fewlabel methods`.")] = "auto",
    settings: Settings = None,
    encoder: Encoder = None,
    time_budget: Annotated[
        float | None, Option(metavar="SECONDS", help="How long to spend on learning.")
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    probabilities: Probabilities = False,
    out: OutFolder = Path("fewlabel-out"),
) -> None:
    """Label every item, estimate the accuracy, and save a model."""
    start = perf_counter()
    from fewlabel.cli.fit import run_fit
    from fewlabel.cli.settings import configure

    model = configure([method], settings, encoder, device, seed, time_budget)[method]
    if budget := getattr(model, "time_budget", None):
        overhead = perf_counter() - start + SECONDS_TO_WRITE
        model.set_params(time_budget=max(budget - overhead, budget / 2))
    ignored = time_budget is not None and not hasattr(model, "time_budget")
    notes = [f"{method} runs to its end, whatever the time budget."] if ignored else []
    run_fit(model, source.read, source.files, out, probabilities, notes)


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="The model folder that `fit` wrote.")],
    data: Data,
    out: OutFile = Path("predictions.csv"),
    id_column: Id = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    device: Device = "auto",
    probabilities: Probabilities = False,
) -> None:
    """Label new items with a saved model."""
    from fewlabel.cli.predict import run_predict

    run_predict(model, data, out, id_column, sheet, encoding, device, probabilities)


@app.command()
@with_source
def suggest(
    source: Source,
    count: Annotated[int, Option("-n", min=1, metavar="N", help="How many items.")] = 20,
    strategy: Annotated[
        str, Option(metavar="NAME", help="coverage, least-confidence, margin or entropy.")
    ] = "coverage",
    encoder: Encoder = None,
    seed: Seed = 0,
    device: Device = "auto",
    out: OutFile = Path("suggestions.csv"),
) -> None:
    """List the items most worth labelling next. Works with no labels."""
    from fewlabel.cli.suggest import run_suggest

    options = {"strategy": strategy, "encoder": encoder, "device": device, "random_state": seed}
    run_suggest(source, out, count, **options)


@app.command()
@with_source
def label(
    source: Source,
    encoder: Encoder = None,
    seed: Seed = 0,
    device: Device = "auto",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 is any free one.")] = 0,
    browser: Annotated[bool, Option(help="Open the page, if this is a terminal.")] = True,
    out: OutFolder = Path("fewlabel-out"),
) -> None:
    """Label items on a local page, and watch the model learn."""
    from fewlabel.cli.label import run_label
    from fewlabel.cli.settings import configure

    run_label(source, configure(["auto"], None, encoder, device, seed)["auto"], out, port, browser)


@app.command()
@with_source
def compare(
    source: Source,
    methods: Annotated[str, Option(metavar="A,B,...", help="See `fewlabel methods`.")] = ",".join(
        USUAL_COMPARISON
    ),
    label_counts: Annotated[
        str | None, Option(metavar="N,M,...", help="The numbers of labels to train with.")
    ] = None,
    draws: Annotated[int, Option(min=1, metavar="N", help="How many label draws.")] = 3,
    settings: Settings = None,
    encoder: Encoder = None,
    seed: Seed = 0,
    device: Device = "auto",
    out: OutFolder = Path("fewlabel-compare"),
) -> None:
    """Compare methods, each beside its labels-only twin."""
    from fewlabel.cli.compare import run_compare
    from fewlabel.cli.settings import configure, whole_numbers

    names = [name.strip() for name in methods.split(",")]
    models = configure(names, settings, encoder, device, seed)
    counts = whole_numbers("--label-counts", label_counts) if label_counts else None
    run_compare(models, source, counts, draws, seed, out)


@app.command()
def reproduce(
    paper: Annotated[
        str | None, Argument(metavar="PAPER", help="lee2013 or a recipe. Leave out to list them.")
    ] = None,
    seeds: Annotated[str, Option(metavar="N,M,...", help="The label draws.")] = "0,1,2",
    quick: Annotated[bool, Option("--quick", help="A short trial, not the real figures.")] = False,
    settings: Settings = None,
    device: Device = "auto",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder for the results: fewlabel-PAPER.")
    ] = None,
) -> None:
    """Reproduce a paper's figures. Run again, it carries on where it stopped."""
    from fewlabel.cli.reproduce import list_papers, run_reproduce
    from fewlabel.cli.settings import parse_settings, whole_numbers
    from fewlabel.reproduce.papers import Experiment

    experiment = Experiment(
        whole_numbers("--seeds", seeds), parse_settings(settings), quick, device
    )
    if paper is None:
        list_papers()
    else:
        run_reproduce(paper, experiment, out or Path(f"fewlabel-{paper}"))


@app.command()
def methods() -> None:
    """List each method, its assumption, and the data it takes."""
    from fewlabel.cli.terminal import print_table
    from fewlabel.registry import METHODS

    rows = [(name, entry.family, entry.assumption, entry.data) for name, entry in METHODS.items()]
    print_table(["Method", "Family", "Assumption", "Data"], rows)


@app.command()
def demo(out: OutFolder = Path("fewlabel-out"), seed: Seed = 0) -> None:
    """Label 1,797 handwritten digits from 50 labels. Needs no download."""
    from fewlabel.cli.demo import run_demo

    run_demo(out, seed)
