"""The files of a comparison."""

from collections.abc import Sequence
from pathlib import Path

from fewlabel.errors import InputError
from fewlabel.evaluate.comparison import Comparison
from fewlabel.io.folder import OUR_RESULTS
from fewlabel.store.folders import at_rest, protect, replacing, require_room, starts_with

OUTPUTS = TABLE, RUNS, PLOT = "comparison.csv", "comparison-runs.csv", "comparison.png"


def require_room_for_comparison(out: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before any work is done, a folder that the files cannot safely go to."""
    for photos in filter(Path.is_dir, inputs):
        # The next run would take the plot for a photo, and its folder for a class.
        if out.resolve().is_relative_to(photos.resolve()):
            folders = out.resolve().relative_to(photos.resolve()).parts
            if not any(name.startswith((".", OUR_RESULTS)) for name in folders):
                raise InputError(
                    f"{out / PLOT} would count as one of the images in {photos}. Give --out a "
                    f"folder elsewhere, or one whose name starts with {OUR_RESULTS}."
                )
    with at_rest(out):
        require_room(out, OUTPUTS, _earlier(out, inputs))


def write_comparison(comparison: Comparison, out: Path, inputs: Sequence[Path]) -> None:
    with replacing(out, lambda: _earlier(out, inputs)) as staging:
        comparison.table.round(3).to_csv(staging / TABLE, index=False)
        comparison.runs.round(3).to_csv(staging / RUNS, index=False)
        comparison.plot().savefig(staging / PLOT)


def _earlier(out: Path, inputs: Sequence[Path]) -> list[Path]:
    is_ours = starts_with(out / RUNS, "labels,draw,method,twin")
    protect(inputs, files := [out / name for name in OUTPUTS if is_ours])
    return files
