"""Knowing an item by its content, also after a spreadsheet has re-spelled its numbers and dates.

Label logs and records hold these fingerprints, so a change here needs a new version of both.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from zlib import crc32

import numpy as np
import pandas as pd

from fewlabel.arrays import Array, Floats, Ints
from fewlabel.dataset.kinds import are_image_paths
from fewlabel.io.file_names import on_disk
from fewlabel.io.parsing.cells import as_text, as_texts, cell_text, map_columns
from fewlabel.io.table import Table
from fewlabel.store.digests import digest

BLANK = 0
CONTENT, OLD_DIGEST = "(content)", "(digest)"
"""In place of a column's name: a whole photo or array, and an item in format 1 of the log."""

PANDAS_INDEX = "Unnamed: 0"

DIGITS = 6
"""Of a fraction. A spreadsheet saves no more of a small one."""
ENOUGH_BITS, MOST_COLUMNS, SAMPLE_ROWS = 48, 100, 1000
"""Columns with this much entropy tell billions of rows apart."""
FIRST_BYTES = 2**16
"""With its size, these tell a photo from any other."""

_NUMBER = r"[+-]?(?:\d{1,15}(?:\.\d*)?|\.\d+)(?:e[+-]?\d{1,2})?"
_DATE = r"^(\d{1,4})[-/.](\d{1,2})[-/.](\d{1,4})(?:[ t]\d\d?:.*)?$"


@dataclass
class Items:
    """What labels are joined to."""

    source: Path
    ids: list[str]
    content: pd.DataFrame | pd.Series | Array
    """A table's cells less its labels, a folder's paths, or an array."""
    id_column: str | None = None
    table: Table | None = None
    label_column: str | None = None
    added: Sequence[str] = ()
    """Columns that the table did not have when an old log's digests were made."""
    folder: Path | None = None
    """Where the table's paths of photos start from."""

    @property
    def columns(self) -> list[str]:
        """Those whose cells describe an item. An index that pandas wrote is numbered anew."""
        if not isinstance(self.content, pd.DataFrame):
            return [CONTENT]
        own = [n for n in self.content if n != self.id_column and not n.startswith(PANDAS_INDEX)]
        return own + [CONTENT] * bool(self.photo_columns)

    @cached_property
    def photo_columns(self) -> list[str]:
        """Those that name photos. Another folder may have other photos under the same names."""
        if not (self.folder and isinstance(self.content, pd.DataFrame)):
            return []
        texts = self.content.head(SAMPLE_ROWS).select_dtypes(exclude="number")
        columns = map_columns(texts, pd.Series.tolist)
        return [name for name, cells in columns.items() if are_image_paths(Counter(cells))]

    @cached_property
    def telling_columns(self) -> list[str]:
        """The few columns that best tell the items apart."""
        if len(self.columns) < 2:
            return self.columns
        rows = np.arange(0, len(self.ids), 1 + len(self.ids) // SAMPLE_ROWS)
        bits = self.fingerprints(self.columns, rows).apply(_entropy, raw=True)
        bits = bits.sort_values(ascending=False, kind="stable").head(MOST_COLUMNS)
        is_needed = (bits.cumsum() - bits < ENOUGH_BITS) | (bits.index == CONTENT)
        return list(bits.index[is_needed])

    def fingerprints(self, columns: Iterable[str], rows: Ints | None = None) -> pd.DataFrame:
        rows = np.arange(len(self.ids)) if rows is None else rows
        columns = list(columns)
        found = self._of_texts(columns, rows)
        every = {n: found[n] if n in found else self._fingerprints(n, rows) for n in columns}
        return pd.DataFrame(every, range(len(rows)), dtype=np.uint32)

    def are_alike(self, rows: Ints) -> bool:
        """Whether nothing but their ids tells these items apart."""
        columns = [name for name in self.columns if name not in self.photo_columns]
        return len(columns) > 0 and bool(self.fingerprints(columns, rows).nunique().max() == 1)

    def old_digest(self, row: int) -> str:
        if isinstance(self.content, np.ndarray):
            return digest(self.content[row].tobytes()).hex()[:12]
        cells = (column[row] for column in self._typed_columns)
        texts = (cell_text(cell).strip() for cell in cells if pd.isna(cell) is not True)
        return digest("\0".join(sorted(filter(None, texts))).encode(errors="replace")).hex()[:12]

    @cached_property
    def _typed_columns(self) -> list[pd.api.extensions.ExtensionArray]:
        if not (table := self.table):
            return []
        cells = table.read_typed() if table.read_typed else table.cells
        left_out = {self.label_column, *self.added}
        return [column.array for name, column in cells.items() if name not in left_out]

    def _of_texts(self, columns: list[str], rows: Ints) -> dict[str, Array]:
        if not isinstance(cells := self.content, pd.DataFrame):
            return {}
        own = cells[[name for name in dict.fromkeys(columns) if name not in (CONTENT, OLD_DIGEST)]]
        return map_columns(
            own.loc[:, [kind.kind != "f" for kind in own.dtypes]].iloc[rows], of_cells
        )

    def _fingerprints(self, name: str, rows: Ints) -> Array | list[int]:
        if name == OLD_DIGEST:
            return [crc32(self.old_digest(row).encode()) for row in rows]
        if name == CONTENT and self.folder and self.photo_columns:
            paths = as_texts(pd.DataFrame(self.content)[self.photo_columns].iloc[rows])
            return [_of_photos(self.folder, own) for own in paths.to_numpy()]
        if isinstance(self.content, pd.DataFrame):
            return of_cells(self.content[name].iloc[rows])
        if isinstance(self.content, pd.Series):
            return [_of_file(Path(on_disk(path))) for path in self.content.iloc[rows]]
        return [crc32(self.content[row].tobytes()) for row in rows]


def of_cells(cells: pd.Series) -> Array:
    """A 32-bit hash of each cell, the same for `1.50` and `1,5`, or `2024-03-01` and `3/1/24`."""
    if cells.dtype.kind == "f":
        return _of_numbers(cells.to_numpy(float, na_value=np.nan))
    codes, distinct = pd.factorize(as_text(cells))
    text = pd.Series(distinct).str.lower().str.lstrip("'").str.replace(r"\s+", " ", regex=True)
    numbers, is_date = _numbers(text), text.str.fullmatch(_DATE)
    # Each locale puts the day, month and year in its own order.
    parts = text[is_date].str.extract(_DATE).to_numpy(int) % 100
    numbers[is_date] = np.sort(parts) @ [10_000, 100, 1]
    hashes, is_word = _of_numbers(numbers), np.isnan(numbers) & (text != "").to_numpy()
    hashes[is_word] = _hashed(text[is_word].to_numpy(object))
    return hashes[codes]


def _numbers(text: pd.Series) -> Floats:
    text = text.str.replace("[ $€£%'\xa0]", "", regex=True)
    for grouping, decimal in (",.", ".,"):
        is_grouped = text.str.fullmatch(rf"[+-]?\d{{1,3}}(?:[{grouping}]\d{{3}})+[{decimal}]\d+")
        text = text.mask(is_grouped, text[is_grouped].str.replace(grouping, ""))
    text = text.str.replace(",", ".")
    return text.where(text.str.fullmatch(_NUMBER)).to_numpy(float, copy=True, na_value=np.nan)


def _of_numbers(values: Floats) -> Array:
    rounded, is_fraction = values + 0.0, np.isfinite(values) & (values != np.round(values))
    fractions = values[is_fraction].astype(np.float32).astype(float)  # As a large table holds them.
    scale = 10.0 ** (DIGITS - 1 - np.floor(np.log10(np.abs(fractions) + 1e-50)))
    rounded[is_fraction] = np.round(fractions * scale) / scale
    return np.where(np.isnan(values), np.uint32(BLANK), _hashed(rounded))


def _hashed(values: Array) -> Array:
    return (pd.util.hash_array(values, categorize=False) % (2**32 - 1) + 1).astype(np.uint32)


def _of_file(file: Path) -> int:
    try:
        with file.open("rb") as stream:
            return crc32(stream.read(FIRST_BYTES), file.stat().st_size)
    except OSError:  # It is reported as unreadable when it is encoded.
        return BLANK


def _of_photos(folder: Path, paths: Iterable[str]) -> int:
    """A photo that is not there is known by its path."""
    files = {path: Path(on_disk(str(folder / path.replace("\\", "/")))) for path in paths}
    known = [_of_file(file) if file.is_file() else path for path, file in files.items()]
    return crc32(ascii(known).encode())


def _entropy(values: Array) -> float:
    shares = np.sort(np.unique_counts(values).counts) / len(values)
    return float(-shares @ np.log2(shares))
