"""Items of any kind as one float32 matrix, and the same treatment for new items later."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd
from scipy import sparse

from fewlabel.arrays import Array, Ints, Mask
from fewlabel.dataset.columns import conform, conform_and_learn, find_columns
from fewlabel.dataset.kinds import infer_kinds
from fewlabel.dataset.schema import Kind, Schema
from fewlabel.encode.image.images import Images, KeepImages
from fewlabel.encode.items import UNNAMED_COLUMN, Items, as_table, dense, is_image_stack, take
from fewlabel.encode.reduce import Projection, fullest_columns, sample_rows
from fewlabel.encode.tabular.columns import PERIODS, Categories, Numbers, cycles, days
from fewlabel.encode.tabular.compound import COMPOUNDS, Compound
from fewlabel.encode.text.texts import Texts
from fewlabel.encode.transformers import ALL_COLUMNS, EncoderSetting, Transformed, transformers_for
from fewlabel.errors import InputError, warn
from fewlabel.io.parsing.locale import Locale, are_fractions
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
KIND_OF_DTYPE: dict[str, Kind] = {"i": "number", "u": "number", "f": "number", "M": "date"}
"""How to read from a file what a transformer learned from a DataFrame. All else is text."""
_STORED_LOCALE = "habits"
"""What model folders call `Encoder.locale`."""

Embedder = Texts | Images | Transformed
"""Encodes one column, or all the items, by `fit_transform` and `transform` of (cells, device)."""


class Encoder(Stored, tag="Encoder"):
    """The matrix holds numbers, dates and categories first, then a block for each column of
    texts or images, and for each transformer.

    With `keep_images`, items that are small images and nothing else stay as N x C x H x W.
    `for_names` says that texts will be matched to the names of classes. They get a second model
    for that, or if it takes no more than the `spare_seconds`.

    Attributes
    ----------
    kinds
        The kind of each column that is used; empty if the items were an array.
    transformed, raw_columns
        The columns that go to a transformer, and those of them that it gets exactly as given.
    widths
        The width of each block.
    is_tabular
        Whether the first block holds columns that each mean something, and not an embedding.
    """

    transformed: Sequence[str] = ()
    raw_columns: Sequence[str] = ()

    def __init__(
        self,
        model: EncoderSetting,
        scale: bool | str,
        keep_images: KeepImages,
        for_names: bool = False,
        spare_seconds: float = 0,
    ) -> None:
        self.model, self.scale, self.keep_images = model, scale, keep_images
        self.for_names, self.spare_seconds = for_names, spare_seconds
        self.columns: list[str] = []
        self.kinds: dict[str, Kind] = {}
        self.locale: Locale | None = None
        self.fullest: Ints | None = None
        self.projection: Projection | None = None
        self.numbers: Numbers | None = None
        self.categories: dict[str, Categories] = {}
        self.compounds: dict[str, Compound] = {}
        self.embedders: dict[str, Embedder] = {}

    def fit_transform(self, items: Items, device: str, schema: Schema | None = None) -> Array:
        """A table with no `schema` has its own inferred."""
        self.width = items.shape[1]
        items = as_table(items) if isinstance(self.model, Mapping) else items
        transformers = transformers_for(items, self.model)
        if isinstance(items, pd.DataFrame):
            items = self._fit_table(items, schema, list(transformers))
        elif sparse.issparse(items) and self.width > WIDEST_DENSE and not transformers:
            self.fullest = (
                fullest_columns(items, WIDEST_SPARSE) if self.width > WIDEST_SPARSE else None
            )
            self.projection = Projection(self._sparse_part(items), SPARSE_COMPONENTS)
        self.embedders = dict(self._new_embedders(items, transformers))
        if width := self._raw_numbers(take(items, np.arange(1))).shape[1]:
            count = min(SCALED_ROWS, max(SCALED_CELLS // width, 500))
            sample = take(items, sample_rows(np.arange(items.shape[0]), count))
            self.numbers = Numbers(self._raw_numbers(sample), self.scale)
        plain = self._plain_block(items)
        embedded = [e.fit_transform(cells, device) for e, cells in self._embedded_cells(items)]
        has_numbers = self.numbers and not self.numbers.is_embedding
        self.is_tabular = bool(self.categories or self.compounds or has_numbers)
        first = None if plain.shape[1] else next(iter(self.embedders.values()), None)
        self.is_tabular |= isinstance(first, Transformed) and first.encoder.is_tabular
        self.widths = [block.shape[1] for block in [plain, *embedded] if block.shape[1]]
        return _join([plain, *embedded])

    def transform(self, items: Items, device: str) -> Array:
        return self._encoded(self._like_fitted(items), device)

    def transform_with_blanks(self, items: Items, device: str) -> tuple[Array, Mask | None]:
        """Also which of the number columns' cells were blank, and so were filled."""
        items = self._like_fitted(items)
        has_cells = self.numbers and not sparse.issparse(items)
        blanks = ~np.isfinite(self._raw_numbers(items)) if has_cells else None
        return self._encoded(items, device), blanks

    def texts(self, items: Items) -> list[str]:
        """Each item's columns of text as one, which is "" if it has none."""
        if not (names := self.columns_of("text")):
            return [""] * items.shape[0]
        table = cast(pd.DataFrame, self._like_fitted(items))
        return ["\n".join(cells) for cells in table[names].to_numpy(object)]

    def cells(self, items: Items) -> list[tuple[Any, Any]]:
        """Each of the `embedders`, with the cells that it takes."""
        return list(self._embedded_cells(self._like_fitted(items)))

    def _encoded(self, items: Items, device: str) -> Array:
        plain = self._plain_block(items)
        embedded = [e.transform(cells, device) for e, cells in self._embedded_cells(items)]
        return _join([plain, *embedded])

    @property
    def gives_pixels(self) -> bool:
        """Whether the encoded items are images, as N x C x H x W, and not vectors."""
        return any(isinstance(e, Images) and e.gives_pixels for e in self.embedders.values())

    def decode(self, x: Array) -> Array:
        """Pixels and plain numbers in the form they were given in. All else stays encoded."""
        if self.gives_pixels:
            stack = self._images().range.invert(x.transpose(0, 2, 3, 1))
            return stack[..., 0] if stack.shape[3] == 1 else stack
        is_plain = set(self.kinds.values()) <= {"number"} and not self.projection
        return self.numbers.invert(x) if self.numbers and is_plain and not self.embedders else x

    def switch_to_vectors(self, x: Array) -> Array:
        """The fitted images `x`, and all later ones, as vectors after all."""
        vectors = self._images().fit_components(x.transpose(0, 2, 3, 1))
        self.widths = [vectors.shape[1]]
        return vectors

    def _state(self) -> dict[str, Any]:
        return {_STORED_LOCALE if key == "locale" else key: v for key, v in vars(self).items()}

    def _upgrade(self, version: int) -> None:
        self.locale = vars(self).pop(_STORED_LOCALE, None)
        vars(self).setdefault("compounds", {})
        if version < 3:
            self.fullest = None
        if version < 4 and self.locale and self.numbers:
            medians = zip(self.columns_of("number"), self.numbers.median[:, None], strict=False)
            self.locale.fractions = {name: are_fractions(median) for name, median in medians}

    def _images(self) -> Images:
        (images,) = self.embedders.values()
        return cast(Images, images)

    def columns_of(self, *kinds: Kind) -> list[str]:
        """The columns of these kinds that no transformer takes."""
        return [n for n, its in self.kinds.items() if its in kinds and n not in self.transformed]

    def _fit_table(self, table: pd.DataFrame, schema: Schema | None, taken: list[str]) -> Items:
        self.columns = list(map(str, table.columns))
        self.transformed = self.columns if ALL_COLUMNS in taken else taken
        self.kinds = dict((schema and schema.of_columns(table.columns).kinds) or infer_kinds(table))
        # What a reader has tidied for a transformer to learn from must be tidied in new items too.
        tidied = self.kinds if schema and schema.locale else {}
        self.raw_columns = [name for name in self.transformed if name not in tidied]
        raw = self._raw_part(table)
        self.kinds |= {name: KIND_OF_DTYPE.get(raw[name].dtype.kind, "text") for name in raw}
        _check_columns_in_use(table, self.kinds)
        tidy, shown = conform_and_learn(table, self._tidied(self.kinds))
        self.locale = schema.locale if schema and schema.locale else shown
        categories = self.columns_of("category", "case-sensitive category")
        self.categories = {name: Categories(tidy[name]) for name in categories}
        self.compounds = {n: COMPOUNDS[self.kinds[n]](tidy[n]) for n in self.columns_of(*COMPOUNDS)}
        return pd.concat([tidy, raw], axis=1)

    def _tidied(self, kinds: dict[str, Kind]) -> dict[str, Kind]:
        return {name: kind for name, kind in kinds.items() if name not in self.raw_columns}

    def _raw_part(self, table: pd.DataFrame) -> pd.DataFrame:
        found = find_columns(self.raw_columns, table.columns)
        return table.rename(columns=str)[found].set_axis(self.raw_columns, axis=1)

    def _embedded_cells(self, items: Items) -> Iterator[tuple[Any, Any]]:
        """Each embedder, with what it is to encode."""
        for name, embedder in self.embedders.items():
            if not isinstance(items, pd.DataFrame):
                yield embedder, items
            elif isinstance(embedder, Transformed):
                yield embedder, items[self.transformed if name == ALL_COLUMNS else [name]]
            else:
                yield embedder, items[name].tolist()

    def _new_embedders(self, items: Items, own: dict[str, Any]) -> Iterator[tuple[str, Embedder]]:
        for name, transformer in own.items():
            yield name, Transformed(name, transformer, Encoder(None, self.scale, keep_images=False))
        model = self.model if isinstance(self.model, str | Path) else None
        if is_image_stack(items) and not own:
            yield UNNAMED_COLUMN, Images(model, self.keep_images, bool(self.scale))
        for name in (texts := self.columns_of("text")):
            # One name cannot serve both kinds. Beside photos, texts keep their default model.
            named = None if self.columns_of("image") else model
            yield name, Texts(named, self.for_names, self.spare_seconds / len(texts))
        for name in self.columns_of("image"):
            yield name, Images(model, len(self.kinds) == 1 and self.keep_images)

    def _raw_numbers(self, items: Items) -> Array:
        if isinstance(items, pd.DataFrame):
            dates = [days(items[name]) for name in self.columns_of("date")]
            return np.column_stack([items[self.columns_of("number")].to_numpy(float), *dates])
        if self.projection:
            return self.projection(self._sparse_part(sparse.csr_array(items)))
        return np.empty((items.shape[0], 0)) if self.embedders else dense(items)

    def _sparse_part(self, items: sparse.csr_array) -> sparse.csr_array:
        """The columns that are used, with zeros for blanks."""
        items = items if self.fullest is None else items[:, self.fullest]
        values = np.nan_to_num(items.data.astype(np.float32), posinf=0, neginf=0)
        return sparse.csr_array((values, items.indices, items.indptr), shape=items.shape)

    def _plain_block(self, items: Items) -> Array:
        """A few rows at a time, since the steps in between are in float64."""
        count, width = items.shape[0], self._plain_width()
        # A text or a photo becomes some 600 numbers. Joining the blocks holds them all twice.
        embedded = 600 * len(self.columns_of("text") + self.columns_of("image"))
        if (needed := 4 * count * (width + embedded) * (2 if embedded else 1)) > UNCHECKED_BYTES:
            cure = "Use fewer items at a time, or leave out columns: first any of many categories."
            require_memory(needed, f"Encoding {count:,} items", cure)
        rows = items.iloc if isinstance(items, pd.DataFrame) else items
        # Each category is begun anew for each block, so even wide blocks get some hundred rows.
        parts = blocks(count, min(width, WIDEST_DENSE) if self.categories else width)
        return stack_blocks(lambda part: self._plain_rows(rows[part]), parts)

    def _plain_width(self) -> int:
        numbers = len(self.numbers.centre) + len(self.numbers.often_blank) if self.numbers else 0
        categories = sum(column.width for column in (self.categories | self.compounds).values())
        return numbers + categories + 2 * len(PERIODS) * len(self.columns_of("date"))

    def _plain_rows(self, items: Items) -> Array:
        numbers = self._raw_numbers(items)
        scaled = self.numbers(numbers) if self.numbers else numbers.astype(np.float32)
        cells = [encode(items[n]) for n, encode in (self.categories | self.compounds).items()]
        return _join([scaled, *cells, *(cycles(items[name]) for name in self.columns_of("date"))])

    def _like_fitted(self, items: Items) -> Items:
        """New items in the form of the fitted ones. Where one side has no names, order decides."""
        one_image = [type(e) for e in self.embedders.values()] == [Images] and len(self.widths) == 1
        if ALL_COLUMNS in self.embedders and not self.kinds:
            return items
        if is_image_stack(items):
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
            items = as_table(items)
        nameless = list(items.columns) in ([UNNAMED_COLUMN], list(range(items.shape[1])))
        nameless &= not set(kinds) <= set(map(str, items.columns))
        if items.shape[1] == 1 == len(kinds) and (nameless or names == [UNNAMED_COLUMN]):
            items = items.set_axis(list(kinds), axis=1)
        elif nameless:
            _require_width(items, len(names))
            items = items.set_axis(names, axis=1)
        tidy = conform(items, self._tidied(kinds), self.locale)
        return pd.concat([tidy, self._raw_part(items)], axis=1) if self.raw_columns else tidy


def _require_width(items: Items, width: int) -> None:
    if items.shape[1] != width:
        raise InputError(f"The model takes {width} columns, but these items have {items.shape[1]}.")


def _check_columns_in_use(table: pd.DataFrame, kinds: dict[str, Kind]) -> None:
    if not kinds:
        raise InputError("Every column is empty. Add columns that describe the items.")
    if unused := [name for name in table.columns if str(name) not in kinds]:
        warn(f"Columns left out as empty, or as ids that fewlabel.fit(keep=...) keeps: {unused}.")


def _join(parts: list[Array]) -> Array:
    filled = [block for block in parts if block.shape[1]]
    return filled[0] if len(filled) == 1 else np.hstack(filled or parts)
