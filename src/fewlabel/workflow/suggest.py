"""`fewlabel.suggest`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from fewlabel.active.adviser import COVERAGE, Suggestions
from fewlabel.active.suggest import LARGEST_BATCH, choose_items
from fewlabel.dataset.dataset import Dataset
from fewlabel.dataset.labels.file import from_table
from fewlabel.dataset.labels.join import join
from fewlabel.dataset.labels.tags import as_cells, tag_cells
from fewlabel.dataset.write import suggestions_table, write_suggestions
from fewlabel.errors import InputError
from fewlabel.io.frames import as_frame
from fewlabel.io.parsing.cells import spelling_key
from fewlabel.io.readers import read_table
from fewlabel.labels import RANDOM, UNLABELED, require_same_order
from fewlabel.store.folders import is_empty, protect, replacing_file, require_room, starts_with
from fewlabel.tags import NO_TAG
from fewlabel.workflow.classes import learnable_classes
from fewlabel.workflow.notes import working
from fewlabel.workflow.outputs import require_csv
from fewlabel.workflow.source import Source
from fewlabel.workflow.unreadable import on_readable


def suggest(
    X: Any,
    y: Any = None,
    n: int = 20,
    *,
    find: Any = None,
    picked: Any = None,
    strategy: str = COVERAGE,
    random_share: float | None = None,
    unlabeled: Any = UNLABELED,
    encoder: Any = None,
    device: str = "auto",
    random_state: Any = 0,
    out: str | Path | None = None,
    **reading: Any,
) -> Suggestions:
    """Up to `n` unlabelled items to label next.

    The result has their positions as `rows`, how each was `picked`, and for a file or a table the
    `table` to fill in.

    Parameters
    ----------
    X, y, unlabeled, encoder, device, random_state
        As for `AutoClassifier`, but `y` may be None or hold no label. With `label=` in place of
        `y`, or as a path, `X` may be any data that `fewlabel.fit` takes.
    find
        A class to hunt for: the items likeliest to be of it come first. The result's `find` then
        says how many are left.
    picked
        Beside `y`: how each labelled item was picked, as earlier suggestions said.
    strategy
        "coverage" mixes doubt and spread. "least-confidence", "margin" and "entropy" go by doubt
        alone. Until two classes have a label, all of them cover the data's clusters. None of
        these chooses near-copies. "random" draws a check sample, on which the accuracy is measured.
    random_share
        With the other strategies, the share that is drawn by chance all the same. By default it is
        a fifth, except while new classes keep turning up.
    out
        The CSV file to write the suggestions to.
    **reading
        `label`, `labels`, `classes` and the other options by which `fewlabel.fit` reads the data.

    >>> X, y = [[0], [1], [2], [5], [8], [9], [10]], ["low", None, None, None, None, None, "high"]
    >>> suggest(X, y, n=1, strategy="margin").rows
    array([3])
    """
    options: dict[str, Any] = {"strategy": strategy, "random_share": random_share, "find": find}
    options |= {"encoder": encoder, "device": device, "random_state": random_state}
    if y is None and "label" in getattr(as_frame(X), "columns", ()):  # That is no feature.
        reading.setdefault("label", "label")
    if (source := Source.asked_for(X, y, unlabeled, reading, bool(out))) is None:
        if y is not None and (cells := tag_cells(y, unlabeled)) is not None:
            require_same_order(X, y)
            y, unlabeled, options["has_tags"] = cells, None, True
        return choose_items(X, y, n, unlabeled=unlabeled, picked=picked, **options)
    return _suggest_from(source, n, Path(out) if out else None, **options)


def _suggest_from(source: Source, count: int, out: Path | None, **options: Any) -> Suggestions:
    """`options` are those of `choose_items`."""
    if out:
        protect(source.files, [out])
        require_csv(out)

    def choose(readable: Dataset) -> Suggestions:
        items, labels = readable.typed_items, readable.typed_labels
        about: dict[str, Any] = {"groups": readable.groups, "classes": learnable_classes(readable)}
        about |= {"picked": readable.picked, "unlabeled": None, "has_tags": readable.has_tags}
        return choose_items(items, labels, count, **about, **options)

    with working(notes := list[str]()):
        dataset = source.read_to_label()
        notes += dataset.notes
        if out:
            _require_nothing_to_lose(out, dataset)
        chosen, aside = on_readable(dataset, choose, notes)
    rows, picked = chosen
    if not len(rows):
        raise InputError(
            f"Every unlabelled item of {dataset.source} repeats a labelled one. Use `fit`."
        )
    if len(rows) < count and options["strategy"] != RANDOM:
        reason = "No other unlabelled item differs from these and from the labelled ones."
        notes.append(
            f"A batch holds at most {len(rows):,}." if len(rows) == LARGEST_BATCH else reason
        )
    if options["find"] is not None and not chosen.find and options["strategy"] != RANDOM:
        notes.append(f"No item has the label {options['find']!r} yet, so these are of all kinds.")
    if dataset.joiner:
        notes.append(f"Give each item all its tags, as in a{dataset.joiner}b, or else {NO_TAG}.")
    suggestions = Suggestions((~aside.rows).nonzero()[0][rows], picked)
    suggestions.find = chosen.find
    suggestions.table, suggestions.notes = suggestions_table(dataset, *suggestions), notes
    if out:
        with replacing_file(out) as scratch:
            write_suggestions(scratch, suggestions.table)
    return suggestions


def _require_nothing_to_lose(out: Path, dataset: Dataset) -> None:
    """Only earlier suggestions are replaced, and only if any labels in them are known already."""
    is_ours = starts_with(out, "id,label,picked")
    require_room(out.parent, [out.name], [out] if is_ours or is_empty(out) else [])
    if is_ours and not _are_known(out, dataset):
        raise InputError(
            f"{out} holds labels that would be lost. Add --labels {out} and another --out."
        )


def _are_known(suggestions: Path, dataset: Dataset) -> bool:
    file = from_table(suggestions, read_table(suggestions), None, None, None, [])
    joined = join([replace(file, is_ours=True)], dataset.known_as, [])
    known = [spelling_key(label or "") for label in dataset.labels[joined["item"]]]
    said = file.rows["label"]
    said = as_cells(said, dataset.used_names) if dataset.has_tags else said
    return known == list(map(spelling_key, said))
