"""Items of any kind as one float32 matrix, and the same treatment for new items later."""

import warnings
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from fewlabel.arrays import Array, Ints
from fewlabel.dataset.columns import conform, conform_and_learn, infer_kinds
from fewlabel.dataset.schema import Kind, Schema, TypedTable
from fewlabel.encode.image.images import Images, KeepImages
from fewlabel.encode.items import UNNAMED_COLUMN, Items, take
from fewlabel.encode.reduce import Projection, sample_rows
from fewlabel.encode.tabular.columns import PERIODS, Categories, Numbers, cycles, days
from fewlabel.encode.text.texts import Texts
from fewlabel.errors import InputError
from fewlabel.io.parsing.locale import Locale
from fewlabel.runtime.memory import require_memory
from fewlabel.runtime.parallel import blocks, stack_blocks
from fewlabel.store.model import Stored

WIDEST_DENSE = 2048
SPARSE_COMPONENTS = 256
WIDEST_SPARSE = 2**16
"""Of more columns, only the fullest are used. Hashed features have millions, nearly all empty."""
SCALED_ROWS, SCALED_CELLS = 20_000, 2**24
"""The columns' scales are set on a sample of at most this size."""
UNCHECKED_BYTES = 10**5
"""Asking for the free memory would take longer than encoding a few rows."""
_STORED_LOCALE = "habits"
"""What model folders call `Encoder.locale`."""


class Encoder(Stored, tag="Encoder"):
    """The matrix holds numbers, dates and categories first, then a block for each text or image.

    With `keep_images`, items that are small images and nothing else stay as N x C x H x W.

    Attributes
    ----------
    kinds
        The kind of each column that is used; empty if the items were an array.
    widths
        The width of each block.
    is_tabular
        Whether the first block holds columns that each mean something, and not an embedding.
    """

    def __init__(
        self, model: str | Path | None, scale: bool | str, keep_images: KeepImages
    ) -> None:
        self.model, self.scale, self.keep_images = model, scale, keep_images
        self.columns: list[str] = []
        self.kinds: dict[str, Kind] = {}
        self.locale: Locale | None = None
        self.fullest: Ints | None = None
        self.projection: Projection | None = None
        self.numbers: Numbers | None = None
        self.categories: dict[str, Categories] = {}
        self.embedders: dict[str, Texts | Images] = {}

    def fit_transform(self, items: Items, device: str, schema: Schema | None = None) -> Array:
        """A table with no `schema` has its own inferred."""
        self.width = items.shape[1]
        if isinstance(items, pd.DataFrame):
            self.columns, self.kinds = list(map(str, items.columns)), _kinds_of(items, schema)
            items, shown = conform_and_learn(items, self.kinds)
            self.locale = schema.locale if schema and schema.locale else shown
            self.categories = {name: Categories(items[name]) for name in self._named("category")}
        elif sparse.issparse(items) and items.shape[1] > WIDEST_DENSE:
            self.fullest = _fullest_columns(items) if self.width > WIDEST_SPARSE else None
            self.projection = Projection(self._sparse_part(items), SPARSE_COMPONENTS)
        self.embedders = self._new_embedders(items)
        if width := self._raw_numbers(take(items, np.arange(1))).shape[1]:
            count = min(SCALED_ROWS, max(SCALED_CELLS // width, 500))
            sample = take(items, sample_rows(np.arange(items.shape[0]), count))
            self.numbers = Numbers(self._raw_numbers(sample), self.scale)
        plain = self._plain_block(items)
        embedded = [
            embedder.fit_transform(_values(items, name), device)
            for name, embedder in self.embedders.items()
        ]
        self.is_tabular = bool(self.categories or (self.numbers and not self.numbers.is_embedding))
        self.widths = [block.shape[1] for block in [plain, *embedded] if block.shape[1]]
        return _join([plain, *embedded])

    def transform(self, items: Items, device: str) -> Array:
        items = self._like_fitted(items)
        plain = self._plain_block(items)
        embedded = [e.transform(_values(items, name), device) for name, e in self.embedders.items()]
        return _join([plain, *embedded])

    def decode(self, x: Array) -> Array:
        """Pixels and plain numbers in the form they were given in. All else stays encoded."""
        if x.ndim == 4:
            stack = self._images().range.invert(x.transpose(0, 2, 3, 1))
            return stack[..., 0] if stack.shape[3] == 1 else stack
        only_numbers = set(self.kinds.values()) <= {"number"} and not self.projection
        return self.numbers.invert(x) if self.numbers and only_numbers else x

    def switch_to_vectors(self, x: Array) -> Array:
        """The fitted images `x`, and all later ones, as vectors after all."""
        vectors = self._images().fit_components(x.transpose(0, 2, 3, 1))
        self.widths = [vectors.shape[1]]
        return vectors

    def _state(self) -> dict[str, Any]:
        return {_STORED_LOCALE if key == "locale" else key: v for key, v in vars(self).items()}

    def _upgrade(self, version: int) -> None:
        self.locale = vars(self).pop(_STORED_LOCALE, None)
        if version < 3:
            self.fullest = None

    def _images(self) -> Images:
        (images,) = self.embedders.values()
        return cast(Images, images)

    def _named(self, kind: Kind) -> list[str]:
        return [name for name, its_kind in self.kinds.items() if its_kind == kind]

    def _new_embedders(self, items: Items) -> dict[str, Texts | Images]:
        if items.ndim > 2:
            return {UNNAMED_COLUMN: Images(self.model, self.keep_images, bool(self.scale))}
        texts, images = self._named("text"), self._named("image")
        # One name cannot serve both kinds. Beside photos, texts keep their default model.
        embedders: dict[str, Texts | Images] = {
            name: Texts(None if images else self.model) for name in texts
        }
        alone = len(self.kinds) == 1 and self.keep_images
        return embedders | {name: Images(self.model, alone) for name in images}

    def _raw_numbers(self, items: Items) -> Array:
        if isinstance(items, pd.DataFrame):
            dates = [days(items[name]) for name in self._named("date")]
            return np.column_stack([items[self._named("number")].to_numpy(float), *dates])
        if self.projection:
            return self.projection(self._sparse_part(sparse.csr_array(items)))
        if items.ndim > 2:
            return np.empty((len(items), 0))
        return _dense(items)

    def _sparse_part(self, items: sparse.csr_array) -> sparse.csr_array:
        """The columns that are used, with zeros for blanks."""
        items = items if self.fullest is None else items[:, self.fullest]
        values = np.nan_to_num(items.data.astype(np.float32), posinf=0, neginf=0)
        return sparse.csr_array((values, items.indices, items.indptr), shape=items.shape)

    def _plain_block(self, items: Items) -> Array:
        """A few rows at a time, since the steps in between are in float64."""
        count, width = items.shape[0], self._plain_width()
        # A text or a photo becomes some 600 numbers. Joining the blocks holds them all twice.
        embedded = 600 * len(self._named("text") + self._named("image"))
        if (needed := 4 * count * (width + embedded) * (2 if embedded else 1)) > UNCHECKED_BYTES:
            cure = "Use fewer items at a time, or leave out columns: first any of many categories."
            require_memory(needed, f"Encoding {count:,} items", cure)
        rows = items.iloc if isinstance(items, pd.DataFrame) else items
        return stack_blocks(lambda part: self._plain_rows(rows[part]), blocks(count, width))

    def _plain_width(self) -> int:
        numbers = len(self.numbers.centre) + len(self.numbers.often_blank) if self.numbers else 0
        categories = sum(len(column.values) for column in self.categories.values())
        return numbers + categories + 2 * len(PERIODS) * len(self._named("date"))

    def _plain_rows(self, items: Items) -> Array:
        numbers = self._raw_numbers(items)
        scaled = self.numbers(numbers) if self.numbers else numbers.astype(np.float32)
        categories = [encode(items[name]) for name, encode in self.categories.items()]
        return _join([scaled, *categories, *(cycles(items[name]) for name in self._named("date"))])

    def _like_fitted(self, items: Items) -> Items:
        """New items in the form of the fitted ones. Where one side has no names, order decides."""
        one_image = [type(e) for e in self.embedders.values()] == [Images] and len(self.widths) == 1
        if items.ndim > 2:
            if not one_image:
                raise InputError(f"The model does not take images, and X has shape {items.shape}.")
            return items
        kinds: dict[str, Kind] = self.kinds or ({UNNAMED_COLUMN: "image"} if one_image else {})
        names = self.columns or list(kinds)
        if not kinds:
            if isinstance(items, pd.DataFrame):
                items = conform(items, dict.fromkeys(map(str, items.columns), "number")).to_numpy()
            _require_width(items, self.width)
            return items
        if not isinstance(items, pd.DataFrame):
            if one_image:
                raise InputError(f"The model takes images, but X has shape {items.shape}.")
            items = pd.DataFrame(_dense(items))
        nameless = list(items.columns) in ([UNNAMED_COLUMN], list(range(items.shape[1])))
        nameless &= not set(kinds) <= set(map(str, items.columns))
        if items.shape[1] == 1 == len(kinds) and (nameless or names == [UNNAMED_COLUMN]):
            items = items.set_axis(list(kinds), axis=1)
        elif nameless:
            _require_width(items, len(names))
            items = items.set_axis(names, axis=1)
        return conform(items, kinds, self.locale)


def with_schema(items: Items, schema: Schema | None) -> Items | TypedTable:
    """For many fits on parts of one table, which then need not each work out its columns."""
    if isinstance(items, pd.DataFrame):
        return TypedTable(items, schema or Schema(infer_kinds(items)))
    return items


def _require_width(items: Items, width: int) -> None:
    if items.shape[1] != width:
        raise InputError(f"The model takes {width} columns, but these items have {items.shape[1]}.")


def _kinds_of(table: pd.DataFrame, schema: Schema | None) -> dict[str, Kind]:
    kinds = (schema and schema.of_columns(table.columns).kinds) or infer_kinds(table)
    if not kinds:
        raise InputError("Every column is empty. Add columns that describe the items.")
    if unused := [name for name in table.columns if str(name) not in kinds]:
        warnings.warn(
            f"Columns left out as empty or as only naming the rows: {unused}.", stacklevel=2
        )
    return dict(kinds)


def _values(items: Items, name: str) -> Any:
    return items[name].tolist() if isinstance(items, pd.DataFrame) else items


def _dense(items: Any) -> Array:
    return items.toarray() if sparse.issparse(items) else items


def _fullest_columns(items: sparse.csr_array) -> Ints:
    columns, counts = np.unique(items.indices, return_counts=True)
    fullest = np.sort(columns[np.argsort(-counts, kind="stable")[:WIDEST_SPARSE]])
    return fullest if len(fullest) else np.zeros(1, int)


def _join(parts: list[Array]) -> Array:
    filled = [block for block in parts if block.shape[1]]
    return filled[0] if len(filled) == 1 else np.hstack(filled or parts)
