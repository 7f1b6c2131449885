"""The files of a result, and which earlier files they may replace."""

import json
from collections.abc import Sequence
from pathlib import Path

from fewlabel.errors import InputError
from fewlabel.report.page import is_report
from fewlabel.store.digests import digest_of_file
from fewlabel.store.folders import at_rest, protect, require_room
from fewlabel.store.model import ARRAYS, DESCRIPTION

RESULT, PREDICTIONS, MODEL, REPORT = "result.json", "predictions.csv", "model", "report.html"


def make_room(out: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before any work is done, if a file that is not ours is in the way."""
    names = [RESULT, PREDICTIONS, REPORT, f"{MODEL}/{DESCRIPTION}", f"{MODEL}/{ARRAYS}"]
    with at_rest(out):
        require_room(out, names, replaceable(out, inputs))


def replaceable(out: Path, inputs: Sequence[Path]) -> list[Path]:
    earlier = _earlier_result(out) + ([out / REPORT] if is_report(out / REPORT) else [])
    protect(inputs, earlier)
    return earlier


def checksum(table: Path) -> str:
    return digest_of_file(table).hex()


def require_csv(out: Path) -> None:
    if out.is_dir() or out.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"The results cannot be written to {out}. Give --out a .csv file's name.")


def _earlier_result(out: Path) -> list[Path]:
    """The files that an earlier run wrote. A table that the user has since corrected is theirs."""
    try:
        labeled = json.loads((out / RESULT).read_bytes())["labeled"]
        tables = [f for f in out.glob("labeled.*") if labeled and f.name == labeled["file"]]
        untouched = [f for f in tables if checksum(f) == labeled["sha256"]]
    except (KeyError, OSError, TypeError, ValueError):
        return []
    model = out / MODEL
    return [out / RESULT, out / PREDICTIONS, *untouched, model / DESCRIPTION, model / ARRAYS]
