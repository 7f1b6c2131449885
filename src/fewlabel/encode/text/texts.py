"""Texts as vectors: their meaning from a pretrained model, beside their spelling."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import astuple
from functools import partial
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.encode.hub.model_files import ModelFiles
from fewlabel.encode.hub.pretrained import Pretrained
from fewlabel.encode.hub.spot_check import Embed
from fewlabel.encode.reduce import Sphere, sample_rows
from fewlabel.encode.text.ngrams import MAX_CHARACTERS, Ngrams
from fewlabel.encode.text.pooling import CHARACTERS_READ, DEPTH, LONGEST_TEXT, AttentionPooling
from fewlabel.encode.text.windows import Window, pool, windows
from fewlabel.runtime.parallel import blocks, stack_blocks
from fewlabel.runtime.progress import stage
from fewlabel.store.digests import digest
from fewlabel.store.model import Stored

if TYPE_CHECKING:
    import torch

    from fewlabel.encode.text.networks import Bert

ENGLISH_MODEL = "intfloat/e5-small-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SECOND_ENGLISH_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
"""It joins the first where names stand in for labels, or time is spare. The two err differently."""
CHARACTERS_A_SECOND = 20_000
"""What that model reads on two slow cores."""
DEFAULT_MODELS = (ENGLISH_MODEL, MULTILINGUAL_MODEL, SECOND_ENGLISH_MODEL)
SHARES = {"meaning": 0.66, "letters": 0.24, "words": 0.1}
"""Each view's share of the vector's variance."""

# Common in English of any kind, and not words of its neighbours (as "a", "in", "is", "to" are).
ENGLISH_WORDS = re.compile(
    r"\b(?:the|and|you|your|that|this|with|from|what|how|why|who|where|when|which|not|have|my|"
    r"are|it|can|for|of|be|but|they|were|been|there|would|please)\b"
)


def is_english(texts: Sequence[str]) -> bool:
    """Whether nearly all is English. In doubt no: the multilingual model reads English too."""
    sample = [text[:500].lower() for text in texts[:: 1 + len(texts) // 1000] if text]
    foreign = [sum(c.isalpha() and not c.isascii() for c in text) > 1 for text in sample]
    # A phrase of a few words may lack such words in any language.
    sentences = [text for text in sample if len(text.split()) >= 8] or sample
    marked = [bool(ENGLISH_WORDS.search(text)) for text in sentences]
    return sum(foreign) <= 0.05 * len(sample) and sum(marked) >= 0.75 * len(marked)


class TextModel(Pretrained, tag="TextModel"):
    """Recipe 1 reads only the beginning of a text."""

    what, built_in = "texts", DEFAULT_MODELS
    pooling: AttentionPooling | None = None

    def __call__(self, texts: Sequence[str], device: str) -> Floats:
        return self._vectors(map(_key, texts), texts, device)[0]

    def token_vectors(self, texts: Sequence[str], device: str) -> list[Floats]:
        """Of each text's beginning, at the depth where a learned pooling takes them."""
        from fewlabel.encode.hub.int8 import prefers_int8
        from fewlabel.runtime.devices import find_device

        found = find_device(device)
        bert = self._bert(self.files(), found, prefers_int8(found), is_cut=True)
        bert.limit = LONGEST_TEXT
        with stage("Encoding the texts' tokens") as done:
            return bert.token_vectors([text[:CHARACTERS_READ] for text in texts], done)

    def pooled(self, pooling: AttentionPooling, known: Mapping[str, Floats]) -> Self:
        """A copy with this pooling, which need not encode the `known` texts again."""
        model = copy(self)
        model.pooling = pooling
        model._cache().put({_key(text): vector for text, vector in known.items()})
        return model

    def _changes(self) -> list[Floats]:
        return [*super()._changes(), *(astuple(self.pooling) if self.pooling else ())]

    @property
    def reads_all(self) -> bool:
        return self.recipe > 1

    def _needed_files(self) -> list[str]:
        files = ["config.json", "sentence_bert_config.json", "tokenizer.json", "model.safetensors"]
        others = ["modules.json", "config_sentence_transformers.json", "tokenizer_config.json"]
        return files if self.name in DEFAULT_MODELS else others + files

    def _load(self, files: ModelFiles, device: torch.device, int8: bool = False) -> Embed:
        from fewlabel.encode.text.networks import AnyTextNetwork

        # The defaults do without transformers, whose import takes seconds. e5 gets no "query: "
        # prefix, with which `auto` makes more errors.
        if self.name in self.built_in:
            bert = self._bert(files, device, int8, is_cut=self.pooling is not None)
            return partial(bert.embed, whole=self.reads_all)
        return partial(AnyTextNetwork(files, device).embed, whole=self.reads_all)

    def _bert(self, files: ModelFiles, device: torch.device, int8: bool, is_cut: bool) -> Bert:
        from fewlabel.encode.hub.layers import Checkpoint
        from fewlabel.encode.text.networks import Bert

        stored = Checkpoint(files, device, self.adapters, int8)
        if is_cut:
            stored.layers = stored.layers[: round(DEPTH * len(stored.layers))]
        return Bert(stored, self.pooling)


def _key(text: str) -> bytes:
    return digest(text.encode(errors="replace"))


class Texts(Stored, tag="Texts"):
    second: TextModel | None = None

    def __init__(
        self, model: str | Path | None, for_names: bool = False, spare_seconds: float = 0
    ) -> None:
        self.model_name, self.for_names, self.spare_seconds = model, for_names, spare_seconds

    def fit_transform(self, texts: Sequence[str], device: str) -> Floats:
        default = ENGLISH_MODEL if is_english(texts) else MULTILINGUAL_MODEL
        self.model = TextModel(self.model_name or default)
        has_time = sum(map(len, texts)) < CHARACTERS_A_SECOND * self.spare_seconds
        if (self.for_names or has_time) and not self.model_name and default == ENGLISH_MODEL:
            self.second = TextModel(SECOND_ENGLISH_MODEL)
        meanings = self._meanings(texts, device)
        rows = sample_rows(np.arange(len(texts)))
        passages = self._passages([texts[at] for at in rows])
        sample = [passages[at].text for at in sample_rows(np.arange(len(passages)))]
        self.ngrams = [Ngrams("letters"), Ngrams("words")]
        spelling = [view.fit_transform(sample) for view in self.ngrams]
        if len(passages) > len(rows):
            spelling = self._spelling([texts[at] for at in rows])
        views = [*(meaning[rows] for meaning in meanings), *spelling]
        shares = [SHARES["meaning"] / len(meanings)] * len(meanings)
        shares += SHARES["letters"], SHARES["words"]
        self.spheres = [Sphere(*pair) for pair in zip(views, shares, strict=True)]
        is_whole = len(rows) == len(texts)
        return self._join(views) if is_whole else self._with_spelling(meanings, texts)

    def transform(self, texts: Sequence[str], device: str) -> Floats:
        return self._with_spelling(self._meanings(texts, device), texts)

    def _meanings(self, texts: Sequence[str], device: str) -> list[Floats]:
        return [model(texts, device) for model in (self.model, self.second) if model]

    @property
    def sphere(self) -> Sphere:
        """That of the model's vectors, which come first."""
        return self.spheres[0]

    def use_pooling(self, pooling: AttentionPooling, known: Mapping[str, Floats]) -> None:
        """Encode with it from now on. `known` holds the vectors that it gives some texts."""
        self.model = self.model.pooled(pooling, known)
        self.sphere.centre = np.zeros_like(self.sphere.centre)  # It has a centre of its own.

    def embed(self, texts: Sequence[str], device: str) -> Floats:
        """The first columns of `transform`: those that the pretrained model gives."""
        return self.sphere(self.model(texts, device))

    def _passages(self, texts: list[str]) -> list[Window]:
        """Parts that are short enough for the n-grams, which drop whatever follows."""
        return windows(texts, lambda parts: parts, MAX_CHARACTERS if self.model.reads_all else inf)

    def _spelling(self, texts: list[str]) -> list[Floats]:
        passages = self._passages(texts)
        return [pool(passages, view([part.text for part in passages])) for view in self.ngrams]

    def _with_spelling(self, meanings: list[Floats], texts: Sequence[str]) -> Floats:
        def join(part: slice) -> Floats:
            return self._join(
                [*(one[part] for one in meanings), *self._spelling(list(texts[part]))]
            )

        return stack_blocks(join, blocks(len(texts), meanings[0].shape[1]))

    def _join(self, views: list[Floats]) -> Floats:
        return np.hstack([sphere(view) for sphere, view in zip(self.spheres, views, strict=True)])
