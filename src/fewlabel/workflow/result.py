"""What `fewlabel.fit` gives."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from time import perf_counter
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.base import clone

from fewlabel.arrays import Floats
from fewlabel.dataset.roles import Column
from fewlabel.dataset.write import (
    label_columns,
    predictions_table,
    write_labeled,
    write_predictions,
    write_record,
)
from fewlabel.diagnostics.accept import Acceptance
from fewlabel.diagnostics.advice import Caution, cautions
from fewlabel.diagnostics.label_issues import LabelIssue
from fewlabel.diagnostics.per_class import ClassFigures, Interval
from fewlabel.explain.fitted import FittedReasons
from fewlabel.find.outlook import Outlook
from fewlabel.io.file_names import legible
from fewlabel.io.formats.text_file import mark_as_utf8
from fewlabel.io.frames import FrameTable, with_changes
from fewlabel.registry import method_name
from fewlabel.report.page import Report, render_report
from fewlabel.report.summary import summary_lines
from fewlabel.store.folders import replacing
from fewlabel.store.record import RECORD, remember
from fewlabel.tags import CLASSES, TAGS
from fewlabel.workflow.classes import unlearned_classes
from fewlabel.workflow.learn import Fitted, read_and_learn
from fewlabel.workflow.next_step import next_step, next_step_in_hunt
from fewlabel.workflow.notes import working
from fewlabel.workflow.outputs import (
    MODEL,
    PREDICTIONS,
    REPORT,
    RESULT,
    checksum,
    keep_edited,
    replaceable,
)
from fewlabel.workflow.source import Source


class Result:
    """A label for every item, and how far to trust them.

    A notebook shows it as the report, and a terminal as the summary. Its tables of items are on
    the index of the DataFrame that was given.

    Attributes
    ----------
    model
        The fitted method.
    estimate
        The `accuracy` of the predicted labels, its 90% interval from `low` to `high`, and its
        `basis`. None if the labels allow none, which `estimate_note` explains.
    labels_only, unlabeled_helped
        The same estimate for the labels alone, and whether the model is significantly better.
    find
        With `find=`: how many of that class are `found` already, `flagged` and still `missing`.
    labels_needed
        How many more random labels would narrow the interval to five points either way.
    warnings
        Each reason not to take the result at face value, with a `kind` and a `message`.
    notes
        What was assumed or left out.
    next_step
        What would most improve or confirm the result.
    files
        The names that `save` last wrote.
    """

    def __init__(self, fitted: Fitted, source: Source, reasons: bool = False) -> None:
        self.model, self._dataset, self._outcome, self._aside, notes, self.seconds = fitted
        self._source, self._given = source, pd.notna(self._dataset.labels)
        self.classes: list[Any] = self.model.classes_.tolist()
        self._names = list(map(str, self.classes))
        self.notes = list(map(legible, notes))  # They name files.
        found = self._outcome.assessment
        self.estimate, self.estimate_note = found.estimate, found.note
        self.labels_only, self.unlabeled_helped = found.labels_only, found.unlabeled_helped
        self.labels_needed = found.labels_needed
        unlearned = unlearned_classes(self._dataset, self._names)
        self.find: Outlook | None = getattr(self.model, "outlook_", None)
        self.warnings: list[Caution] = [*self._cautions(), *unlearned]
        self.next_step = self._next_step()
        self.files: list[str] = []
        self._why = FittedReasons(self.model, self._dataset, self._outcome.dataset)
        self._reasons = self._why.for_every_item() if reasons else None

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """`id`, `label`, `confidence`, `source` and any `reason`, as in `predictions.csv`."""
        labels, confidence = self._answers
        table = predictions_table(
            self._dataset.ids, labels, confidence, self._given, self._aside.rows
        )
        table = table if self._reasons is None else table.assign(reason=self._reasons)
        return table.set_axis(self._dataset.index)

    @property
    def probabilities(self) -> pd.DataFrame:
        """A column for each class."""
        return pd.DataFrame(self._probabilities, self._dataset.index, self.classes)

    @property
    def labeled(self) -> pd.DataFrame | None:
        """The table with its blanks filled, as in `labeled.*`. None if the data was no table."""
        if (table := self._dataset.table) is None:
            return None
        answers = *self._answers, self._aside.rows, self._reasons
        changes = label_columns(self._dataset, table.cells, *answers)
        numbers = pd.Series(range(1, 1 + len(table.cells)), table.cells.index)
        changes = {name: cells.set_axis(numbers[cells.index]) for name, cells in changes.items()}
        frame = table.frame if isinstance(table, FrameTable) else table.cells.reset_index(drop=True)
        return with_changes(frame, changes)

    @property
    def per_class(self) -> pd.DataFrame:
        """Each class's labels and predictions; and among the predicted items its precision, recall
        and true count, each with a 90% interval. NaN where the labels cannot tell.
        """
        unknown = Interval(np.nan, np.nan, np.nan)
        names = [figure + end for figure in ClassFigures._fields for end in ("", "_low", "_high")]
        rows = [[end for one in figures for end in one or unknown] for figures in self._figures]
        return self._class_counts.join(pd.DataFrame(rows, self._class_counts.index, names))

    @property
    def accept(self) -> pd.DataFrame:
        """The `count` predictions with at least this `confidence` reach this `accuracy`."""
        return pd.DataFrame(self._outcome.assessment.accept, columns=Acceptance._fields)

    @property
    def label_issues(self) -> pd.DataFrame:
        """The given labels that look wrong, the most doubtful first."""
        issues, dataset = self._outcome.findings.label_issues, self._dataset
        rows = np.flatnonzero(~self._aside.rows)[[issue.row for issue in issues]]
        columns = {
            "id": [dataset.ids[row] for row in rows],
            "label": self._answers[0][rows],
            "looks_like": list(map(self._looks_like, issues)),
            "lead": [issue.lead for issue in issues],
        }
        return pd.DataFrame(columns, dataset.index[rows])

    @property
    def columns(self) -> pd.DataFrame:
        """Each column's `name` and `role`, and its `kind` or the `reason` it was left out."""
        return pd.DataFrame(self._dataset.columns, columns=Column._fields)

    @property
    def top_features(self) -> pd.DataFrame:
        """What matters to each `label`: a `column`, and a `condition` that sets its items apart."""
        return self._why.top_features_table()

    def explain(self, index: Iterable[Any]) -> pd.Series:
        """A `Reason` for each of these items alone, given by the index of `predictions`."""
        return self._why.of(list(index))

    @cached_property
    def report(self) -> Report:
        """What `report.html` holds."""
        shown = self.to_dict()
        shown["next_step"] = self._next_step(names_only=True)
        shown["counts"]["items"] = len(self._outcome.dataset.ids)  # The readable ones alone.
        return render_report(shown, self._outcome.findings, self._outcome.dataset)

    def correct(self, labels: Mapping[Any, Any] | pd.Series) -> Result:
        """Fit again with these labels too, given by the index of `predictions`.

        A corrected prediction teaches the model, but is no fair sample to test it on.
        """
        dataset = self._dataset.with_corrections(dict(labels.items()))
        fitted = read_and_learn(clone(self.model), lambda: dataset, [])
        return type(self)(fitted, self._source, self._reasons is not None)

    def save(self, out: str | Path, probabilities: bool = False) -> None:
        """Write the files of `fewlabel fit` into the folder `out`.

        An earlier result there is replaced only once this one is complete. Tables in it that have
        been edited are kept under other names.
        """
        start, out, kept = perf_counter(), Path(out), list[Path]()
        with replacing(out, partial(replaceable, out, self._source.files, kept)) as staging:
            with working(self.notes):
                checksums = self._write_tables(staging, probabilities)
            self.model.save(staging / MODEL)
            (staging / REPORT).write_text(self.report.html, "utf-8")
            kept += keep_edited(out, staging, self.notes)
            self.seconds += perf_counter() - start
            text = json.dumps(self.to_dict() | checksums, indent=2, ensure_ascii=False)
            (staging / RESULT).write_text(text, "utf-8")
            self.files = sorted(file.name for file in staging.iterdir() if file.name != RECORD)

    def to_dict(self) -> dict[str, Any]:
        """What `result.json` holds."""
        dataset, counts, seed = self._dataset, self._class_counts, self.model.random_state
        return {
            "method": method_name(type(self.model)),
            "task": TAGS if dataset.has_tags else CLASSES,
            "classes": self._names,
            "counts": {"items": len(dataset.ids), **self._counts},
            "class_counts": counts.set_axis(self._names).to_dict("index"),
            "estimate": self.estimate and asdict(self.estimate),
            "estimate_note": self.estimate_note,
            "labels_needed": self.labels_needed,
            "unchecked": self._outcome.assessment.unchecked,
            "labels_only": self.labels_only and asdict(self.labels_only),
            "unlabeled_helped": self.unlabeled_helped,
            "majority": self._majority(),
            "per_class": {
                name: {key: one and one._asdict() for key, one in figures._asdict().items()}
                for name, figures in zip(self._names, self._figures, strict=True)
            },
            "find": self.find and self.find.to_dict(),
            "accept": [row._asdict() for row in self._outcome.assessment.accept],
            "warnings": [warning._asdict() for warning in self.warnings],
            "next_step": self.next_step,
            "weights": getattr(self.model, "weights_", None),
            "label_column": dataset.label_column,
            "group_column": dataset.group_column,
            "columns": [column._asdict() for column in dataset.columns],
            "top_features": self._why.top_features,
            "notes": self.notes,
            "seed": seed if isinstance(seed, int) else None,
            "doubtful_labels": self.label_issues["id"].tolist(),
            "unreadable": [
                {"id": dataset.ids[row], **fault._asdict()}
                for row, fault in self._aside.faults.items()
            ],
            "seconds": round(self.seconds, 2),
        }

    def __getstate__(self) -> bytes:
        return cloudpickle.dumps(vars(self))  # A file's reader leaves a closure to copy it by.

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def __repr__(self) -> str:
        return "\n".join(summary_lines(self.to_dict()))

    def _repr_html_(self) -> str:
        return self.report._repr_html_()

    def _write_tables(self, folder: Path, probabilities: bool) -> dict[str, Any]:
        """Write the predictions, their record and `labeled.*`, and return the checksums."""
        dataset, unreadable, file = self._dataset, self._aside.rows, folder / PREDICTIONS
        shares = self.probabilities if probabilities or self.find else None
        answers = dataset.ids, *self._answers, self._given
        write_predictions(file, *answers, shares, False, unreadable, self._reasons)
        mark_as_utf8(file)
        write_record(folder / RECORD, dataset, self.predictions)
        remember(folder / RECORD, file)
        labeled = write_labeled(folder, dataset, *self._answers, unreadable, self._reasons)
        table = labeled and {"file": labeled.name, "sha256": checksum(labeled)}
        return {"labeled": table, "predictions_sha256": checksum(file)}

    @cached_property
    def _probabilities(self) -> Floats:
        shares = self._aside.spread(self.model.label_distributions_, 0)
        unread = self._given & self._aside.rows
        shares[unread] = self._dataset.labels[unread, None] == np.array(self._names, object)
        return shares

    @cached_property
    def _answers(self) -> tuple[Any, Floats]:
        """Each item's class and confidence."""
        return self.model.answers(self._probabilities)

    @cached_property
    def _counts(self) -> dict[str, int]:
        """Of the items that could be read."""
        given = self._given[~self._aside.rows]
        return {"given": int(given.sum()), "predicted": int((~given).sum())}

    @cached_property
    def _class_counts(self) -> pd.DataFrame:
        codes = self.model.decide(self.model.label_distributions_)
        given = self._given[~self._aside.rows]
        count = partial(np.bincount, minlength=len(self.classes))
        columns = {"given": count(codes[given]), "predicted": count(codes[~given])}
        return pd.DataFrame(columns, pd.Index(self.classes, name="class"))

    @property
    def _figures(self) -> list[ClassFigures]:
        return self._outcome.assessment.per_class or [ClassFigures()] * len(self.classes)

    def _cautions(self) -> Iterable[Caution]:
        if self.find:
            return self.model.warnings_
        predicted = self._class_counts["predicted"].to_numpy()
        return cautions(self._outcome.assessment, self._names, predicted)

    def _looks_like(self, issue: LabelIssue) -> Any:
        return self.classes[issue.guess]

    def _majority(self) -> dict[str, Any] | None:
        """The largest class, and how often always guessing it would be right."""
        counts = [figures.count.value if figures.count else 0 for figures in self._figures]
        share = max(counts) / max(self._class_counts["predicted"].sum(), 1)
        largest = self._names[np.argmax(counts)]
        return {"label": largest, "accuracy": float(share)} if share else None

    def _next_step(self, names_only: bool = False) -> str:
        if not (left := self._counts["predicted"]):
            return "Label new items with the model: fewlabel predict MODEL DATA"
        label, found = self._dataset.label_column, self._outcome.assessment
        command = partial(self._source.command, label_column=label, names_only=names_only)
        if self.find:
            return legible(next_step_in_hunt(self.find, command, left))
        method, kinds = method_name(type(self.model)), {kind for kind, _ in self.warnings}
        return legible(next_step(found, method, kinds, command, left, self._dataset.has_tags))
