"""The outcome of `fit`, in words for someone who is no specialist.

`result` is what `result.json` holds.
"""

from collections.abc import Iterator
from typing import Any

from fewlabel.diagnostics.sample import RANDOM_SAMPLE
from fewlabel.tags import TAGS

CLASS_COLUMNS = ("Class", "Given", "Predicted", "True count", "Precision", "Recall")
DOMINANT = 0.6
"""From this share on, always guessing one class scores well enough to flatter any model."""
CLASSES_SHOWN = 12
LONGEST_NAME = 50
"""A longer one would push the figures off the screen."""


def has_tags(result: dict[str, Any]) -> bool:
    return result["task"] == TAGS


def what_was_done(result: dict[str, Any]) -> str:
    counts = result["counts"]
    if counts["predicted"] and (find := result["find"]):
        return f"Flagged {find['flagged']:,} of {counts['predicted']:,} items as {find['label']!r}"
    if counts["predicted"]:
        basis = f"your {counts['given']:,} labels" if counts["given"] else "the classes' names"
        return f"Labelled {counts['predicted']:,} items from {basis}"
    return f"All {counts['items']:,} items had a label, so only a model was made"


def how_far_to_trust(result: dict[str, Any]) -> Iterator[str]:
    if result["find"]:  # Flagging nothing would be accurate too, so accuracy says little.
        yield from _what_is_caught(result["find"])
        return
    if (estimate := result["estimate"]) is None:
        yield result["estimate_note"]
        return
    expected = f"about {estimate['accuracy']:.0%} of predicted labels to be right"
    if has_tags(result):
        expected = f"the predicted tags to have an F1 of about {estimate['accuracy']:.0%}"
    low, high = estimate["low"], estimate["high"]
    yield f"Expect {expected} ({low:.0%} to {high:.0%}, with 90% certainty)."
    is_measured = estimate["basis"] == RANDOM_SAMPLE
    basis = "That was measured on items drawn at random."
    if not is_measured:
        basis = "That is judged from your own labels, and holds as far as they are typical."
        if result["unchecked"] and not result["warnings"]:
            noun = "tag" if has_tags(result) else "class"
            basis += f" The low end allows for a {noun} or a kind of item that has no label yet."
    if 0 < (needed := result["labels_needed"] or 0) < result["counts"]["predicted"]:
        verb = "narrow" if is_measured else "measure"
        basis += f" {needed:,} {'more ' * is_measured}random labels would {verb} it to ±5 points."
    yield basis
    if (majority := result["majority"]) and DOMINANT <= majority["accuracy"] < 1:
        yield f"Always guessing {majority['label']!r} would be {majority['accuracy']:.0%} right."
    if result["unlabeled_helped"]:
        alone = result["labels_only"]["accuracy"]
        yield f"The unlabelled items helped: the labels alone give about {alone:.0%}."
    elif result["unlabeled_helped"] is not None:
        yield "Your labels do not show that the unlabelled items helped."


def how_many_are_left(find: dict[str, Any]) -> str:
    left, verdict = find["count"], " Most have been found." if find["most_found"] else ""
    return (
        f"Labelled as {find['label']!r}: {find['found']:,}. Left to find: about {left['value']:,} "
        f"({left['low']:,} to {left['high']:,}, with 90% certainty).{verdict}"
    )


def _what_is_caught(find: dict[str, Any]) -> Iterator[str]:
    yield how_many_are_left(find)
    if find["precision"] and find["recall"]:
        recall, precision = find["recall"]["value"], find["precision"]["value"]
        yield f"The flags catch about {recall:.0%}, and about {precision:.0%} of them are right."
    yield "That holds as far as your labels of it are typical: a kind that has none may be missed."


def what_to_accept(result: dict[str, Any]) -> Iterator[str]:
    for row in result["accept"]:
        yield (
            f"The {row['count']:,} rows with the source `predicted` and a confidence of "
            f"{row['confidence']} or more are at least {row['accuracy']:.0%} right"
            f"{' in all their tags' * has_tags(result)}."
        )


def class_rows(result: dict[str, Any]) -> list[tuple[str, ...]]:
    """The cells under `CLASS_COLUMNS`, for the largest classes."""
    classes = sorted(result["class_counts"].items(), key=lambda pair: -sum(pair[1].values()))
    rows = []
    for name, counts in classes[:CLASSES_SHOWN]:
        figures = result["per_class"][name]
        rows.append(
            (
                name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 3]}...",
                f"{counts['given']:,}",
                f"{counts['predicted']:,}",
                _interval(figures["count"], "{:,}", 1, ""),
                *(_interval(figures[rate], "{:.0f}", 100, "%") for rate in ("precision", "recall")),
            )
        )
    if more := len(classes) - len(rows):
        rows.append((f"and {more} more", *[""] * (len(CLASS_COLUMNS) - 1)))
    return rows


def _interval(figure: dict[str, float] | None, form: str, scale: int, unit: str) -> str:
    if figure is None:
        return "?"
    value, low, high = (form.format(scale * figure[end]) for end in ("value", "low", "high"))
    return f"{value}{unit} ({low}-{high})"
