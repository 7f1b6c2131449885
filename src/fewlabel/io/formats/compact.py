"""A large text table in little memory: as text, numbers of six decimals take twice the room.

Arrow's own inference of types would turn the id `007` into 7, and fails at a late stray word.
"""

from collections.abc import Iterable
from itertools import chain

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabel.io.parsing.cells import as_text
from fewlabel.io.parsing.identifiers import is_id_name
from fewlabel.io.parsing.locale import table_decimal_mark
from fewlabel.io.parsing.numbers import bare_floats, decimal_mark
from fewlabel.io.table import HEAD_ROWS, regrouped

_WHOLE = r"^(?:-?[1-9]\d{0,14}|0|)$"  # Not 007, nor so long that a float would round it.
_FEWEST_MEASUREMENTS = 100


def compacted(blocks: Iterable[pd.DataFrame]) -> tuple[pd.DataFrame, str | None]:
    """The blocks as one table, and its decimal mark.

    Columns of plain measurements or plain whole numbers become floats. All others stay text.
    """
    blocks = (block for block, _ in regrouped(blocks, HEAD_ROWS))
    first = next(blocks)
    decimal = table_decimal_mark(first)
    columns = {name: _Column(column.head(HEAD_ROWS)) for name, column in first.items()}
    rows = []
    for block in chain([first], blocks):
        rows.append(block.index)
        for name, column in columns.items():
            column.add(block[name])
    index = rows[0].append(rows[1:])
    return pd.DataFrame(
        {n: c.joined().array for n, c in columns.items()}, index, copy=False
    ), decimal


class _Column:
    def __init__(self, head: pd.Series) -> None:
        # Ids and classes may look like fractions too, and must stay as typed.
        measures = head.nunique() >= _FEWEST_MEASUREMENTS and not is_id_name(str(head.name))
        self.mark = decimal_mark(head) if measures else None
        self.is_text = False
        self.parts: list[pd.Series] = []

    def add(self, text: pd.Series) -> None:
        if not self.is_text:
            is_plain = self.mark or pc.all(pc.match_substring_regex(pa.array(text), _WHOLE)).as_py()
            values = bare_floats(text, self.mark or ".") if is_plain else None
            if values is not None:
                self.parts.append(pd.Series(values, copy=False))
                return
            self.is_text = True
            self.parts = [as_text(part).str.replace(".", self.mark or ".") for part in self.parts]
        self.parts.append(text)

    def joined(self) -> pd.Series:
        """The whole column. Its parts are let go, so that memory never holds the table twice."""
        column, self.parts = pd.concat(self.parts, ignore_index=True), []
        pa.default_memory_pool().release_unused()
        return column
