"""The exports of labelling tools: Prodigy, Label Studio and doccano.

Prodigy's label is `accept`, else `label`, where `answer` is `accept`. Rejected and ignored items
are unlabelled; but if only one label was ever proposed, a rejection is the class `not LABEL`. Label
Studio's is the choice or taxonomy path in `annotations`, and doccano's the list in `label`.
"""

from ast import literal_eval
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from fewlabel.io.parsing.cells import STR, as_text, map_distinct

_PRODIGY = ("answer", "accept", "label", "options", "config", "score", "meta.score", "meta.pattern")
_LABEL_STUDIO_CSV = (
    *("annotation_id", "annotator", "created_at", "updated_at", "lead_time", "agreement"),
)


class Export(NamedTuple):
    tool: str
    columns: list[str]
    """The tool's own, which say nothing of the items."""
    labels: pd.Series | None = None
    """None if they are in a column like any other."""


def read_export(cells: pd.DataFrame) -> Export | None:
    """What the table means, if it is such an export."""
    names = list(cells.columns)
    if "answer" in names and {"_input_hash", "_task_hash", "_view_id"} & set(names):
        own = [n for n in names if n in _PRODIGY or n.startswith(("_", "config.", "accept."))]
        return Export("Prodigy", own, _accepted(cells))
    if "annotations" in names and (labels := _annotated(cells["annotations"])) is not None:
        # Label Studio keeps the item under `data`. Early doccano has it beside the annotations.
        is_nested = any(name.startswith("data.") for name in names)
        own = [n for n in names if n != "id" and not n.startswith("data." if is_nested else "text")]
        return Export("Label Studio" if is_nested else "doccano", own, labels)
    if {"annotation_id", "lead_time"} <= set(names):
        return Export("Label Studio", [name for name in names if name in _LABEL_STUDIO_CSV])
    return None


def _accepted(cells: pd.DataFrame) -> pd.Series:
    """Prodigy proposes a `label` to accept or reject, or offers options to `accept`."""
    text = cells.reindex(columns=["answer", "label", "accept", "accept.0"]).apply(as_text)
    chosen = text["accept"] + text["accept.0"]  # A list of numbers is read as a vector.
    labels = chosen.where(chosen != "", text["label"]).where(text["answer"] == "accept", "")
    proposed = set(text["label"].unique()) - {""}
    if len(proposed) == 1 and (chosen == "").all():  # One question, so "no" is a class too.
        return labels.mask(text["answer"] == "reject", f"not {proposed.pop()}")
    return labels


def _annotated(annotations: pd.Series) -> pd.Series | None:
    """None if the cells are no lists of annotations, which the readers give as Python's text."""
    text = annotations.map(_as_literal, na_action="ignore").fillna("").astype(STR)
    if not text.str.fullmatch(r"(?s)(?:\{'.*\})?").all() or (text == "").all():
        return None
    try:
        return map_distinct(text, lambda cell: _verdict(literal_eval(f"[{cell}]")))
    except SyntaxError, ValueError:
        return None


def _as_literal(cell: object) -> str:
    return ", ".join(map(str, cell)) if isinstance(cell, list) else str(cell)


def _verdict(annotations: list[dict[str, Any]]) -> str:
    """The ground truth if one is marked, else what most annotators chose. A tie is no label."""
    done = [one for one in annotations if not one.get("was_cancelled")]
    done = [one for one in done if one.get("ground_truth")] or done
    votes = Counter(filter(None, (", ".join(sorted(_choices(one))) for one in done)))
    (first, most), (_, second), *_ = [*votes.most_common(2), ("", 0), ("", 0)]
    return first if most > second else ""


def _choices(annotation: dict[str, Any]) -> Iterator[str]:
    if "label" in annotation:
        yield str(annotation["label"])
    for result in annotation.get("result") or ():
        value = result.get("value") or {}
        yield from map(str, value.get("choices") or ())
        yield from (" > ".join(path) for path in value.get("taxonomy") or ())
