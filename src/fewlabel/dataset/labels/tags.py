"""Whether labels are tags, and each item's tags in one spelling and order."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from enum import Enum, auto
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fewlabel.arrays import Array
from fewlabel.errors import InputError, warn
from fewlabel.io.parsing.cells import as_text, map_distinct, spelling_key
from fewlabel.labels import BLANK_CELLS, FOR_TAGS, as_labels, implied_mark, is_labeled
from fewlabel.tags import (
    CLASSES,
    NO_TAG,
    SEPARATOR,
    TAGS,
    cell_of,
    holds_lists,
    read_tags,
    tags_in,
    tags_of,
)

SEPARATORS = {SEPARATOR: "[;\uff1b]", "|": r"\|", ",": r"[,\uff0c\u3001](?![^()]*\))"}
"""The likeliest first, each with its full-width forms. A comma in brackets is part of a name."""
_IN_A_NUMBER = re.compile(r"(?<!\d,)(?<!\d)\d+,\d+(?![\d,])|\d,\d{3}")


class _Verdict(Enum):
    CLASSES = auto()
    LIKELY_CLASSES = auto()
    UNCLEAR = auto()
    TAGS = auto()


def find_tags(
    labels: list[str], declared: Collection[str], task: str | None, place: str, notes: list[str]
) -> tuple[str | None, list[str]]:
    """What the user joins tags with, and the tags as typed. For classes, None and no tags.

    A `declared` name is never split, and counts as a tag that occurs by itself.
    """
    whole = set(map(spelling_key, declared))
    declared_labels = {label for label in set(labels) if spelling_key(label) in whole}
    pieces, joiner = [label for label in labels if label not in declared_labels], None
    for separator, pattern in SEPARATORS.items() if task != CLASSES else ():
        if not (having := {piece for piece in set(pieces) if re.search(pattern, piece)}):
            continue
        joined = [piece for piece in pieces if piece in having]
        alone = (name for name in declared if not re.search(pattern, name))
        verdict, example = _judge({*pieces, *alone}, separator), f"{joined[0]!r} in {place}"
        is_settled = task == TAGS and (separator == SEPARATOR or not joiner)
        if verdict == _Verdict.TAGS or is_settled:
            if not (joiner or task):
                notes.append(
                    f"{example} was taken as tags. If it is one class, use --task classes."
                )
            typed = Counter(chain.from_iterable(re.findall(f" ?{pattern} ?", c) for c in joined))
            joiner = joiner or typed.most_common(1)[0][0]
            pieces = list(chain.from_iterable(_parts(piece, separator) for piece in pieces))
        elif joiner and verdict != _Verdict.CLASSES:
            notes.append(
                f"{example} was taken as one tag. Join tags with {joiner.strip()!r} alone."
            )
        elif verdict == _Verdict.UNCLEAR:
            raise InputError(
                f"{example} could be one class or several tags. "
                "Say which, with --task classes or --task tags."
            )
        elif verdict == _Verdict.LIKELY_CLASSES:
            notes.append(f"{example} was taken as one class. If it holds tags, use --task tags.")
    if not (joiner or task == TAGS):
        return None, []
    pieces += [label for label in labels if label in declared_labels]
    if any(map(has_separator, declared)):  # Only this one could not be taken for part of a name.
        joiner = SEPARATOR
    return joiner or SEPARATOR, list(filter(_is_tag, pieces))


def has_separator(name: str) -> bool:
    return any(re.search(pattern, name) for pattern in SEPARATORS.values())


def tag_cells(y: Any, unlabeled: object) -> Array | None:
    """Labels from Python as cells, with None for no label. None if they are classes."""
    if holds_lists(y):
        given = read_tags(y, unlabeled)
        return np.where(given.known, given.cells, np.array(None))
    labels = as_labels(y)
    texts = as_text(pd.Series(labels, dtype=object).where(is_labeled(labels, unlabeled)))
    if not are_tags(given_texts := texts[texts != ""].tolist()):
        return None
    cells = as_cells(texts, find_tags(given_texts, (), TAGS, "y", [])[1])
    return cells.mask(cells == "").to_numpy(object, na_value=None)


def are_tags(labels: Collection[str]) -> bool:
    """Whether they plainly are."""
    return any(_judge(set(labels), separator) == _Verdict.TAGS for separator in SEPARATORS)


def warn_of_tags(classes: Array) -> None:
    if isinstance(classes[0], str) and are_tags(classes.tolist()):
        warn(
            f"The labels look like tags, but each combination became a class. {FOR_TAGS}",
            stacklevel=3,
        )


def require_a_tag(source: Path, place: str, cells: pd.Series, mark: str | None) -> None:
    if not tags_in(cells.unique()):
        hint = f" {mark!r} was taken as no label." if mark else ""
        raise InputError(f"{source} has no tag in {place}. Label a few items with each.{hint}")


def as_cells(labels: pd.Series, tags: Iterable[str]) -> pd.Series:
    """Each label as `a;b` or `none`, or "" for none at all, with the known `tags` spelled as there.

    What is no known tag is split at any separator.
    """
    spellings = {spelling_key(tag): tag for tag in tags}

    def split(piece: str, separators: list[str]) -> list[str]:
        if not separators or spelling_key(piece) in spellings:
            return [spellings.setdefault(spelling_key(piece), piece)]
        return [tag for part in _parts(piece, separators[0]) for tag in split(part, separators[1:])]

    def tidy(label: str) -> str:
        parts = [part for part in split(label, list(SEPARATORS)) if part not in BLANK_CELLS]
        return cell_of(sorted(set(filter(_is_tag, parts)))) if parts else ""

    return map_distinct(labels, tidy)


def mark_among_tags(labels: pd.Series, mark: str | None) -> str | None:
    """`none` says that an item has no tag, unless no cell is blank and most cells say so."""
    counts = map_distinct(labels, spelling_key).value_counts().to_dict()
    is_tagless = implied_mark(counts) == NO_TAG and 2 * counts[NO_TAG] <= len(labels)
    return "" if mark is None and is_tagless else mark


def with_renamed_tags(was: pd.Series, now: pd.Series) -> pd.Series:
    """The earlier cells, in which a tag that was renamed throughout has the name it has `now`."""
    old, new = (cells.str.get_dummies(SEPARATOR) for cells in (was, now))
    if not len(gone := old.columns.difference(new.columns).drop(NO_TAG, errors="ignore")):
        return was
    added = new.drop(columns=[*old, NO_TAG], errors="ignore")
    names = {name: added.T.dot(old[name]) for name in gone}
    renames = {name: n.idxmax() for name, n in names.items() if (2 * n > old[name].sum()).any()}
    return map_distinct(
        was, lambda cell: cell and cell_of(sorted({renames.get(t, t) for t in tags_of(cell)}))
    )


def _judge(labels: Collection[str], separator: str) -> _Verdict:
    """Tags occur apart and in other company. The parts of a class's name seldom do."""
    pattern = SEPARATORS[separator]
    if not any(re.search(pattern, label) for label in labels):
        return _Verdict.CLASSES
    orders = {tuple(map(spelling_key, _parts(label, separator))) for label in labels}
    sets = {frozenset(parts) for parts in orders if parts and parts != (NO_TAG,)}
    joined, places = [parts for parts in sets if len(parts) > 1], Counter(chain(*sets))
    is_reordered = len({frozenset(parts) for parts in orders}) < len(orders)
    if not (is_reordered or any(places[part] > 1 for parts in joined for part in parts)):
        return _Verdict.LIKELY_CLASSES if separator == SEPARATOR else _Verdict.CLASSES
    if not any(re.search(pattern, _IN_A_NUMBER.sub("", label)) for label in labels):
        return _Verdict.LIKELY_CLASSES  # Decimal commas, or thousands.
    # In "Paris, Texas" and "Paris, France" each part keeps its place, and none stands alone.
    ends = {(parts[0], parts[-1]) for parts in orders if parts}
    is_free = not {first for first, _ in ends}.isdisjoint(last for f, last in ends if f != last)
    is_free |= any(first == last and places[first] > 1 for first, last in ends)
    if is_reordered or (separator == SEPARATOR and (is_free or len(set(map(len, sets))) > 1)):
        return _Verdict.TAGS
    explained = sum(all(places[part] > 1 for part in parts) for parts in joined)
    if not (is_free and explained):
        return _Verdict.LIKELY_CLASSES
    return _Verdict.TAGS if 2 * explained >= len(joined) else _Verdict.UNCLEAR


def _parts(label: str, separator: str) -> list[str]:
    return list(filter(None, map(str.strip, re.split(SEPARATORS[separator], label))))


def _is_tag(piece: str) -> bool:
    return spelling_key(piece) not in (NO_TAG, *BLANK_CELLS)
