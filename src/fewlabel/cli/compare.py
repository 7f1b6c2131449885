"""`fewlabel compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from fewlabel.cli.handover import items_and_labels, working
from fewlabel.cli.source import Source
from fewlabel.cli.terminal import print_notes, print_table, say, with_spread
from fewlabel.cli.unreadable import on_readable
from fewlabel.dataset.dataset import Dataset
from fewlabel.evaluate.comparison import Comparison, compare
from fewlabel.evaluate.output import OUTPUTS, require_room_for_comparison, write_comparison
from fewlabel.methods.base import Method
from fewlabel.store.checkpoint import resumable


def run_compare(
    models: Mapping[str, Method],
    source: Source,
    label_counts: Sequence[int] | None,
    draws: int,
    seed: int,
    out: Path,
) -> None:
    def run(readable: Dataset) -> Comparison:
        x, y = items_and_labels(readable)
        return compare(
            x, y, models, label_counts=label_counts, draws=draws, unlabeled=None, random_state=seed
        )

    require_room_for_comparison(out, source.files)
    notes: list[str] = []
    with resumable(out):
        with working(notes):
            dataset = source.read()
            comparison, _ = on_readable(dataset, run, notes, every_class=True)
        write_comparison(comparison, out, source.files)
    _print_errors(comparison, draws)
    print_notes(dataset.notes + notes)
    say(f"Written to {out}: {', '.join(OUTPUTS)}")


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
