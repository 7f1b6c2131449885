"""`fewlabel compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fewlabel.cli.handover import items_and_labels, working
from fewlabel.cli.source import Source
from fewlabel.cli.terminal import print_notes, print_table, say, with_spread
from fewlabel.cli.unreadable import on_readable
from fewlabel.dataset.dataset import Dataset
from fewlabel.errors import InputError
from fewlabel.evaluate.comparison import Comparison, compare
from fewlabel.io.folder import OUR_RESULTS
from fewlabel.methods.base import Method
from fewlabel.store.checkpoint import resumable
from fewlabel.store.folders import at_rest, protect, replacing, require_room, starts_with

OUTPUTS = TABLE, RUNS, PLOT = "comparison.csv", "comparison-runs.csv", "comparison.png"


def run_compare(
    models: Mapping[str, Method],
    source: Source,
    label_counts: Sequence[int] | None,
    draws: int,
    seed: int,
    out: Path,
) -> None:
    def earlier() -> list[Path]:
        is_ours = starts_with(out / RUNS, "labels,draw,method,twin")
        protect(source.files, files := [out / name for name in OUTPUTS if is_ours])
        return files

    def run(readable: Dataset) -> Comparison:
        return compare(
            *items_and_labels(readable),
            models,
            label_counts=label_counts,
            draws=draws,
            unlabeled=None,
            random_state=seed,
        )

    _require_apart(source.data, out)
    with at_rest(out):
        require_room(out, OUTPUTS, earlier())
    notes: list[str] = []
    with resumable(out):
        with working(notes):
            dataset = source.read()
            comparison, _ = on_readable(dataset, run, notes, every_class=True)
        with replacing(out, earlier) as staging:
            comparison.table.round(3).to_csv(staging / TABLE, index=False)
            comparison.runs.round(3).to_csv(staging / RUNS, index=False)
            comparison.plot().savefig(staging / PLOT)
    _print_errors(comparison, draws)
    print_notes(dataset.notes + notes)
    say(f"Written to {out}: {', '.join(OUTPUTS)}")


def _require_apart(data: Path, out: Path) -> None:
    """The next run would take the plot for a photo, and its folder for a class."""
    if data.is_dir() and out.resolve().is_relative_to(data.resolve()):
        folders = out.resolve().relative_to(data.resolve()).parts
        if not any(name.startswith((".", OUR_RESULTS)) for name in folders):
            raise InputError(
                f"{out / PLOT} would count as one of the images in {data}. Give --out a folder "
                f"elsewhere, or one whose name starts with {OUR_RESULTS}."
            )


def _print_errors(comparison: Comparison, draws: int) -> None:
    say(f"Error in percent: mean ± standard deviation over {draws} label draws.", "bold")
    say("Transductive is on unlabelled training items, inductive on items kept out of training.")
    say()
    print_table(
        ["Method", "Labels", "Transductive", "Inductive", "Seconds"],
        (
            (
                "  labels only" if row.twin else row.method,
                row.labels,
                with_spread(row.transductive, row.transductive_sd),
                with_spread(row.inductive, row.inductive_sd),
                f"{row.seconds:.1f}",
            )
            for row in comparison.table.itertuples()
        ),
    )
    say()
