"""`fewlabel.compare`."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from fewlabel.dataset.dataset import Dataset
from fewlabel.dataset.labels.tags import tag_cells
from fewlabel.errors import InputError
from fewlabel.evaluate.comparison import Comparison, compare_methods
from fewlabel.evaluate.output import require_room_for_comparison, write_comparison
from fewlabel.labels import UNLABELED, require_same_order
from fewlabel.methods.base import Method
from fewlabel.registry import USUAL_COMPARISON
from fewlabel.store.checkpoint import resumable
from fewlabel.workflow.notes import working
from fewlabel.workflow.source import Source
from fewlabel.workflow.tags.methods import those_for_tags
from fewlabel.workflow.unreadable import on_readable


def compare(
    X: Any,
    y: Any = None,
    methods: Sequence[str] | Mapping[str, Method] = USUAL_COMPARISON,
    *,
    label_counts: Sequence[int] | None = None,
    draws: int = 3,
    unlabeled: Any = UNLABELED,
    groups: Any = None,
    random_state: int | None = 0,
    out: str | Path | None = None,
    **reading: Any,
) -> Comparison:
    """Compare methods on the same label draws, each beside its labels-only twin.

    If every item has a label, each draw keeps a fifth of the items out of training and hides all
    but `label_counts` of the other labels. Otherwise the given labels are cross-validated.
    The result has each draw's errors in percent as `runs`, their means as `table`, and `plot()`.

    Parameters
    ----------
    X, y, unlabeled, groups, random_state
        As for `AutoClassifier`. Without `y`, `X` may be any data that `fewlabel.fit` takes.
    methods
        Names, or your own names for configured methods.
    label_counts, draws
        The numbers of labels to train with, and how often each is drawn.
    out
        The folder to write the tables and the plot to.
    **reading
        `label`, `labels`, `group` and the other options by which `fewlabel.fit` reads the data.

    >>> from sklearn.datasets import load_iris
    >>> compare(*load_iris(return_X_y=True), ["mixture"], label_counts=[9]).table.shape
    (2, 8)
    """
    options: dict[str, Any] = {"label_counts": label_counts, "draws": draws}
    options["random_state"] = random_state
    if "classes" in reading:
        raise InputError("Give `classes` to the method, as in AutoClassifier(classes=...).")
    if (source := Source.asked_for(X, y, unlabeled, reading, y is None or bool(out))) is None:
        if (cells := tag_cells(y, unlabeled)) is not None:
            require_same_order(X, y)
            able = those_for_tags(methods)
            return compare_methods(X, cells, able, unlabeled=None, groups=groups, **options)
        return compare_methods(X, y, methods, unlabeled=unlabeled, groups=groups, **options)
    if groups is not None:
        raise InputError("With a file or options for reading, name the groups' column as `group=`.")
    return _compare_on(source, methods, Path(out) if out else None, **options)


def _compare_on(source: Source, methods: Any, out: Path | None, **options: Any) -> Comparison:
    """`options` are those of `compare_methods`."""

    def run(readable: Dataset) -> Comparison:
        items, labels, groups = readable.typed_items, readable.typed_labels, readable.groups
        able = those_for_tags(methods) if readable.has_tags else methods
        return compare_methods(items, labels, able, unlabeled=None, groups=groups, **options)

    if out:
        require_room_for_comparison(out, source.files)
    with resumable(out) if out else nullcontext():
        with working(notes := list[str]()):
            dataset = source.read()
            notes += dataset.notes
            comparison, _ = on_readable(dataset, run, notes, every_class=True)
        if out:
            write_comparison(comparison, out, source.files)
    return Comparison(comparison.runs, notes)
