"""Texts of any length as windows that a model can read whole, and those as batches.

Windows are of like size, and are cut between words where they can be. A model that names a default
prompt gets it before every window. `e5-small-v2` names none and gets none, although its authors
advise `query: `: with that, `auto` made more errors on two of four sets, and about as many on the
others.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from math import ceil, inf
from typing import Any, NamedTuple

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.encode.reduce import unit_rows

FILL = 0.85
"""Texts are cut by characters. This leaves room for parts that hold more tokens than the rest."""

Tokenize = Callable[[list[str]], Sequence[Sequence[Any]]]


class Window(NamedTuple):
    owner: int
    """The position of the text that it is part of."""
    text: str
    tokens: Sequence[Any]


def windows(texts: list[str], tokenize: Tokenize, limit: float = inf) -> list[Window]:
    """Windows of at most `limit` tokens, which together hold every character."""
    done: list[Window] = []
    pending = list(enumerate(texts))
    while pending:
        tried = zip(pending, tokenize([text for _, text in pending]), strict=True)
        pending = []
        for (owner, text), tokens in tried:
            if len(tokens) <= limit or len(text) < 2:
                done.append(Window(owner, text, tokens))
            else:
                pending += [(owner, part) for part in _cut(text, len(tokens) / (FILL * limit))]
    return done


def _cut(text: str, parts: float) -> list[str]:
    """At least this many parts of like length, which end between words where there are spaces."""
    count = min(ceil(parts), len(text))
    reach = len(text) // count // 10
    marks = (len(text) * part // count for part in range(1, count))
    spaces = ((text.rfind(" ", mark - reach, mark), mark) for mark in marks)
    ends = [0, *(space if space > 0 else mark for space, mark in spaces), len(text)]
    return [text[start:end] for start, end in pairwise(ends)]


def pool(parts: list[Window], vectors: Floats) -> Floats:
    """For each text, the mean direction of its windows' `vectors`, weighted by their tokens."""
    owners = [part.owner for part in parts]
    sizes = np.array([[len(part.tokens) or 1] for part in parts], np.float32)
    sums = np.zeros((max(owners) + 1, vectors.shape[1]), np.float32)
    np.add.at(sums, owners, sizes * unit_rows(vectors))
    return unit_rows(sums)


def chunks(texts: Iterable[str], characters: int) -> Iterator[list[str]]:
    """The texts in order, in lists of about this many characters."""
    chunk, size = [], 0
    for text in texts:
        chunk.append(text)
        if (size := size + len(text) + 10) >= characters:  # Even an empty text has tokens.
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def rounded_up(size: int, bits: int) -> int:
    """To so many leading binary digits, since oneDNN keeps megabytes of code for each shape."""
    step = 2 ** max(0, size.bit_length() - bits)
    return step * ceil(size / step)


def padded_length(window: Window) -> int:
    """Longer by at most an eighth."""
    return rounded_up(len(window.tokens), 4) or 1


def batches(longest_first: list[Window], tokens: int) -> Iterator[list[Window]]:
    """Batches that hold at most this many tokens when padded, or one window."""
    start = 0
    while start < len(longest_first):
        size = max(1, tokens // padded_length(longest_first[start]))
        yield longest_first[start : (start := start + size)]
