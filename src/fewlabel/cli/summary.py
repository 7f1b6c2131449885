"""What `fit` prints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fewlabel.cli.terminal import print_notes, print_table, say
from fewlabel.report.words import how_far_to_trust, what_was_done

CLASSES_SHOWN = 12
LONGEST_NAME = 50


def print_summary(result: dict[str, Any], out: Path, written: Sequence[str]) -> None:
    say(f"{what_was_done(result)} in {result['seconds']:.1f} s.", "bold")
    for line in how_far_to_trust(result):
        say(line)
    say()
    classes = sorted(result["class_counts"].items(), key=lambda pair: -sum(pair[1].values()))
    rows = [
        (_short(name), f"{n['given']:,}", f"{n['predicted']:,}")
        for name, n in classes[:CLASSES_SHOWN]
    ]
    more = [(f"and {len(classes) - len(rows)} more", "", "")] if len(classes) > len(rows) else []
    print_table(["Class", "Given", "Predicted"], rows + more)
    say()
    print_notes(result["notes"])
    say(f"Written to {out}: {', '.join(written)}")


def _short(name: str) -> str:
    """A long name would push the counts off the screen."""
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 3]}..."
