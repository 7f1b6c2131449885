"""A GPU's first vectors against the CPU's. Kernels that are wrong in silence are not rare, and
their vectors would stay in the cache, for every device."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.encode.reduce import unit_rows
from fewlabel.errors import warn

ITEMS_CHECKED = 4
LEAST_COSINE = 0.99
"""Against float32, 16 bits give above 0.999 with the defaults, and 0.997 with ResNet-50."""

Outcome = Floats | str
"""An item's vector, or why it has none."""
Outcomes = Iterator[list[Outcome] | Floats]
Embed = Callable[[Sequence[Any]], Outcomes]


def spot_checked(load_on_gpu: Callable[[], Embed], on_cpu: Embed, items: Sequence[Any]) -> Outcomes:
    """The GPU's outcomes if its first batch is right, or else the CPU's."""
    try:
        batches, first = load_on_gpu()(items), list[Outcome]()
        for batch in batches:
            first += list(batch)
            if any(not isinstance(outcome, str) for outcome in batch):
                break
    except RuntimeError as error:  # A missing kernel, or too little memory.
        fault = str(error).partition("\n")[0][:200]
    else:
        if _agrees(first, on_cpu, items):
            return chain([first], batches)
        fault = "its vectors differ from the CPU's"
    warn(f"The GPU cannot run the encoder ({fault}), so the CPU did. Try a newer PyTorch.")
    return on_cpu(items)


def _agrees(outcomes: list[Outcome], on_cpu: Embed, items: Sequence[Any]) -> bool:
    rows = [at for at, outcome in enumerate(outcomes) if not isinstance(outcome, str)]
    if not rows:
        return True
    rows = rows[:: -max(1, len(rows) // ITEMS_CHECKED)]  # Wrong strides spare the first row.
    expected = np.array(list(chain.from_iterable(on_cpu([items[at] for at in rows]))))
    found = np.array([outcomes[at] for at in rows])
    return bool(((unit_rows(found) * unit_rows(expected)).sum(1) >= LEAST_COSINE).all())
