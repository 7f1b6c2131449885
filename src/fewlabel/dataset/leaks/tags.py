"""Leaks in part of a cell: a tag typed into a text, or the class's folder in a path.

A tag is a piece of lower-case text with the signs around it. A line break stands for either end.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from fewlabel.arrays import Mask
from fewlabel.dataset.leaks.evidence import GLANCE, Evidence
from fewlabel.io.parsing.cells import as_text
from fewlabel.io.parsing.numbers import plain_floats

MOST_SEARCHED = 100_000
ENDS = 500
"""Of a longer text, so many characters at each end are searched."""

_WORD = r"[^\W_]+"
_OPENING = "[({<\u3010\uff08"
_MARKED = re.compile(
    rf"(?=([{re.escape(_OPENING)}][^\n]{{1,60}}?[\])}}>\u3011\uff09]"  # [spam]
    rf"|(?:\n[^\w\s]*|[#@*=|/\\_-]){_WORD}[\W_]"  # #spam, /spam/, or the first word
    rf"|[\W_]{_WORD}[^\w\s]*\n))"  # The last word.
)


def find_tags(column: pd.Series, evidence: Evidence) -> list[str]:
    """The tags that tell a class on labelled rows, and that the unlabelled rows lack."""
    if column.dtype.kind != "O":
        return []
    given = as_text(column.iloc[evidence.labeled])
    if plain_floats(given) is not None:
        return []
    texts = [_searched(text) for text in given.tolist()]
    named, others = _class_names_in(texts, evidence), _marks_of_one_class(texts, evidence)
    if not (rows := others | named):
        return []

    def having(tags: Iterable[str]) -> Mask:
        return np.isin(np.arange(len(texts)), [row for tag in tags for row in rows[tag]])

    # Many a text starts with `World`, but not every text of each class with that class's name.
    set_off = [tag for tag in named if not tag[0] == tag[-1] == " "]
    counted = set_off if having(set_off).mean() >= 0.6 else []
    strays = _count_strays(
        column, evidence, rows, lambda tag: np.inf if tag in counted else len(rows[tag]) / 10
    )
    own = [tag for tag in rows if strays[tag] <= len(rows[tag]) / 10]
    total = round(sum(strays[tag] for tag in counted))
    found = counted if evidence.is_in_every_class(having(counted), total, 0.02) else []
    own_names = [tag for tag in own if tag in set_off]
    if evidence.is_widespread(having(own_names)):
        found += own_names
    # A few texts share a rare word by luck, but not those of all classes at once.
    if having(own).mean() >= 0.8 and np.count_nonzero(evidence.by_class(having(own))) > 1:
        found += own
    found += [t for t in own if t in others and len(rows[t]) >= (3 if t[0] in _OPENING else 5)]
    found = sorted(set(found), key=lambda tag: (-len(rows[tag]), -len(tag), tag))
    beyond_luck = evidence.is_exclusive(having(found), 0)
    return found if beyond_luck else []


def without_tags(texts: list[str], tags: list[str]) -> list[str]:
    longest_first = sorted(tags, key=len, reverse=True)
    pattern = re.compile("|".join(map(re.escape, longest_first)), re.IGNORECASE)
    return [pattern.sub(" ", f"\n{text}\n").strip() for text in texts]


def _searched(text: str) -> str:
    return f"\n{text if len(text) <= 2 * ENDS else text[:ENDS] + text[-ENDS:]}\n".lower()


def _class_names_in(texts: list[str], evidence: Evidence) -> dict[str, list[int]]:
    """Each way in which texts hold the name of their own class, with the texts' positions."""
    patterns, rows = list(map(_name_pattern, evidence.names)), defaultdict(list)
    for row, (text, code) in enumerate(zip(texts, evidence.codes, strict=True)):
        for tag in set(patterns[code].findall(text)):
            rows[tag].append(row)
    return rows


def _name_pattern(name: str) -> re.Pattern[str]:
    """The name with the sign on each side. Scripts such as Chinese need none between words."""
    spelled = "[ _-]".join(map(re.escape, re.split("[ _-]", name)))
    edge = r"[\W_]" if name.isascii() else r"[\W_]?"
    return re.compile(edge + spelled + edge)


def _marks_of_one_class(texts: list[str], evidence: Evidence) -> dict[str, list[int]]:
    """The marked, first and last words that most of one class has, and hardly any other."""
    rows = defaultdict(list)
    for row in np.flatnonzero(~evidence.is_repeat).tolist():
        for tag in set(_MARKED.findall(texts[row])) - {texts[row]}:
            rows[tag].append(row)

    def tells_a_class(having: list[int]) -> bool:
        counts = np.bincount(evidence.codes[having])
        count, size = counts.max(), evidence.sizes[counts.argmax()]
        return bool(
            count >= max(0.8 * size, 0.9 * len(having)) and count <= 4 * (len(texts) - size)
        )

    return {tag: found for tag, found in rows.items() if len(found) > 1 and tells_a_class(found)}


def _count_strays(
    column: pd.Series, evidence: Evidence, tags: Iterable[str], enough: Callable[[str], float]
) -> dict[str, float]:
    """How often each tag is on unlabelled rows. Counting stops once that is more than `enough`."""
    rows = evidence.unlabeled[:MOST_SEARCHED]
    strays = dict.fromkeys(tags, 0.0)
    for block in np.split(rows, range(GLANCE, len(rows), 10 * GLANCE)):
        if not (open_tags := [tag for tag, count in strays.items() if count <= enough(tag)]):
            break
        text = "".join(map(_searched, as_text(column.iloc[block]).tolist()))
        for tag in open_tags:
            strays[tag] += text.count(tag) * len(evidence.unlabeled) / len(rows)
    return strays
