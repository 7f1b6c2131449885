"""`fewlabel fit`."""

import json
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import pandas as pd

from fewlabel.cli.handover import items_and_labels, working
from fewlabel.cli.summary import print_summary
from fewlabel.cli.unreadable import SetAside, on_readable
from fewlabel.dataset.dataset import Dataset
from fewlabel.dataset.write import write_labeled, write_predictions
from fewlabel.diagnostics.assessment import Assessment
from fewlabel.evaluate.check import fit_and_assess
from fewlabel.io.file_names import legible
from fewlabel.methods.base import Method
from fewlabel.registry import method_name
from fewlabel.report.findings import Findings, examine
from fewlabel.report.page import is_report, render_report
from fewlabel.runtime.progress import stage
from fewlabel.store.checkpoint import resumable
from fewlabel.store.digests import digest_of_file
from fewlabel.store.folders import at_rest, protect, replacing, require_room
from fewlabel.store.model import ARRAYS, DESCRIPTION

RESULT, PREDICTIONS, MODEL, REPORT = "result.json", "predictions.csv", "model", "report.html"


def run_fit(
    model: Method,
    read: Callable[[], Dataset],
    inputs: Sequence[Path],
    out: Path,
    with_probabilities: bool = False,
    notes: Sequence[str] = (),
) -> dict[str, Any]:
    """Write the results into `out`, and return what `result.json` holds."""
    start = perf_counter()
    make_room(out, inputs)
    notes = list(notes)
    with resumable(out):
        with working(notes):
            dataset = read()
            (readable, outcome, findings), aside = on_readable(
                dataset, partial(_learn, model), notes, every_class=True
            )
        result = _result(model, readable, outcome, findings, dataset.notes + notes)
        report = render_report(result, findings, readable)  # Of the readable items alone.
        result["counts"]["items"] = len(dataset.ids)
        result["unreadable"] = [
            {"id": dataset.ids[row], **fault._asdict()} for row, fault in aside.faults.items()
        ]
        with replacing(out, partial(_replaceable, out, inputs)) as staging:
            labeled = _write_labels(staging, model, dataset, aside, with_probabilities)
            model.save(staging / MODEL)
            (staging / REPORT).write_text(report, "utf-8")
            result["seconds"] = round(perf_counter() - start, 2)
            result["labeled"] = labeled and {"file": labeled.name, "sha256": _checksum(labeled)}
            (staging / RESULT).write_text(json.dumps(result, indent=2, ensure_ascii=False), "utf-8")
            written = sorted(entry.name for entry in staging.iterdir())
    print_summary(result, out, written)
    return result


def _learn(model: Method, dataset: Dataset) -> tuple[Dataset, Assessment, Findings]:
    items, labels = items_and_labels(dataset)
    outcome = fit_and_assess(model, items, labels, dataset.picked, None)
    model.id_column_ = dataset.id_column
    with stage("Looking over the result"), warnings.catch_warnings(action="ignore"):
        return dataset, outcome, examine(model, dataset.items, labels, outcome)


def _write_labels(
    folder: Path, model: Method, dataset: Dataset, aside: SetAside, with_probabilities: bool
) -> Path | None:
    """Write the predictions and, if the data is a table, that with its blanks filled."""
    given, classes = pd.notna(dataset.labels), model.classes_.astype(str).astype(object)
    shares = aside.spread(model.label_distributions_, 0)
    shares[given & aside.rows] = dataset.labels[given & aside.rows, None] == classes
    names, confidence = classes[shares.argmax(1)], shares.max(1)
    table = pd.DataFrame(shares, columns=model.classes_) if with_probabilities else None
    write_predictions(
        folder / PREDICTIONS, dataset.ids, names, confidence, given, table, unreadable=aside.rows
    )
    return write_labeled(folder, dataset, names, confidence, aside.rows)


def make_room(out: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before any work is done, if a file that is not ours is in the way."""
    names = [RESULT, PREDICTIONS, REPORT, f"{MODEL}/{DESCRIPTION}", f"{MODEL}/{ARRAYS}"]
    with at_rest(out):
        require_room(out, names, _replaceable(out, inputs))


def _replaceable(out: Path, inputs: Sequence[Path]) -> list[Path]:
    earlier = _earlier_result(out) + ([out / REPORT] if is_report(out / REPORT) else [])
    protect(inputs, earlier)
    return earlier


def _earlier_result(out: Path) -> list[Path]:
    """The files that an earlier run wrote. A table that the user has since corrected is theirs."""
    try:
        labeled = json.loads((out / RESULT).read_bytes())["labeled"]
        tables = [f for f in out.glob("labeled.*") if labeled and f.name == labeled["file"]]
        untouched = [f for f in tables if _checksum(f) == labeled["sha256"]]
    except (KeyError, OSError, TypeError, ValueError):
        return []
    return [
        out / RESULT,
        out / PREDICTIONS,
        *untouched,
        out / MODEL / DESCRIPTION,
        out / MODEL / ARRAYS,
    ]


def _checksum(table: Path) -> str:
    return digest_of_file(table).hex()


def _result(
    model: Method, dataset: Dataset, outcome: Assessment, findings: Findings, notes: list[str]
) -> dict[str, Any]:
    known = pd.notna(dataset.labels)
    classes = [str(name) for name in model.classes_]
    given, predicted = (Counter(map(str, model.transduction_[rows])) for rows in (known, ~known))
    return {
        "method": method_name(type(model)),
        "classes": classes,
        "counts": {"items": len(known), "given": given.total(), "predicted": predicted.total()},
        "class_counts": {c: {"given": given[c], "predicted": predicted[c]} for c in classes},
        "estimate": outcome.estimate and asdict(outcome.estimate),
        "estimate_note": outcome.note,
        "labels_only": outcome.labels_only and asdict(outcome.labels_only),
        "unlabeled_helped": outcome.unlabeled_helped,
        "weights": getattr(model, "weights_", None),
        "label_column": dataset.label_column,
        "notes": list(map(legible, notes)),  # They name files.
        "seed": model.random_state,
        "doubtful_labels": [dataset.ids[doubt.row] for doubt in findings.doubtful],
    }
