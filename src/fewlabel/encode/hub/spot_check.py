"""The first vectors of a GPU, or of 8-bit arithmetic, against the CPU's in floating point.

Kernels that are wrong in silence are not rare, and their vectors would stay in the cache.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.encode.reduce import unit_rows
from fewlabel.errors import warn

Outcome = Floats | str
"""An item's vector, or why it has none."""
Outcomes = Iterator[list[Outcome] | Floats]
Embed = Callable[[Sequence[Any]], Outcomes]


class FastPath(NamedTuple):
    warning: str
    """With a place for the fault."""
    items_checked: int
    least_cosine: float


GPU = FastPath("The GPU cannot run the encoder ({}), so the CPU did. Try a newer PyTorch.", 4, 0.99)
"""Against float32, 16 bits give above 0.999 with the defaults, and 0.997 with ResNet-50."""
INT8 = FastPath("The encoder cannot run in 8 bits ({}), so it ran more slowly, in 32.", 1, 0.97)
"""Odd items come down to 0.99. Each item checked costs what the 8 bits save on two."""


def spot_checked(
    path: FastPath, load: Callable[[], Embed], plain: Embed, items: Sequence[Any]
) -> Outcomes:
    """The outcomes of what `load` gives if its first batch is right, or else the `plain` ones."""
    try:
        batches, first = load()(items), list[Outcome]()
        for batch in batches:
            first += list(batch)
            if any(not isinstance(outcome, str) for outcome in batch):
                break
    except RuntimeError as error:  # A missing kernel, or too little memory.
        fault = str(error).partition("\n")[0][:200]
    else:
        if _agrees(first, plain, items, path):
            return chain([first], batches)
        fault = "its vectors are wrong"
    warn(path.warning.format(fault))
    return plain(items)


def _agrees(outcomes: list[Outcome], plain: Embed, items: Sequence[Any], path: FastPath) -> bool:
    rows = [at for at, outcome in enumerate(outcomes) if not isinstance(outcome, str)]
    if not rows:
        return True
    rows = rows[:: -max(1, len(rows) // path.items_checked)]  # Wrong strides spare the first row.
    expected = np.array(list(chain.from_iterable(plain([items[at] for at in rows]))))
    found = np.array([outcomes[at] for at in rows])
    return bool(((unit_rows(found) * unit_rows(expected)).sum(1) >= path.least_cosine).all())
