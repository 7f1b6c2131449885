"""`fewlabel compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fewlabel.cli.handover import items_and_labels, protect, working
from fewlabel.cli.terminal import print_table, say, with_spread
from fewlabel.cli.unreadable import on_readable
from fewlabel.data.dataset import Dataset
from fewlabel.evaluate.comparison import Comparison, compare
from fewlabel.methods.base import Method
from fewlabel.store.folders import at_rest, replacing, require_room, starts_with

OUTPUTS = TABLE, RUNS, PLOT = "comparison.csv", "comparison-runs.csv", "comparison.png"


def run_compare(
    models: Mapping[str, Method],
    dataset: Dataset,
    inputs: Sequence[Path],
    label_counts: Sequence[int] | None,
    draws: int,
    seed: int,
    out: Path,
) -> None:
    def earlier() -> list[Path]:
        is_ours = starts_with(out / RUNS, "labels,draw,method,twin")
        protect(inputs, files := [out / name for name in OUTPUTS if is_ours])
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

    with at_rest(out):
        require_room(out, OUTPUTS, earlier())
    with working(dataset.notes):
        comparison, _ = on_readable(dataset, run, dataset.notes, every_class=True)
    table = comparison.table
    with replacing(out, earlier) as staging:
        table.round(3).to_csv(staging / TABLE, index=False)
        comparison.runs.round(3).to_csv(staging / RUNS, index=False)
        comparison.plot().savefig(staging / PLOT)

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
            for row in table.itertuples()
        ),
    )
    say()
    for note in dataset.notes:
        say(f"Note: {note}")
    say(f"Written to {out}: {', '.join(OUTPUTS)}")
