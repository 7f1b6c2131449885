"""The networks that read texts: BERT from its files, or any model of sentence-transformers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from math import inf
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from fewlabel.arrays import Floats
from fewlabel.encode.hub.layers import Attention, Checkpoint, accelerated, plus, tokens_per_batch
from fewlabel.encode.hub.model_files import ModelFiles
from fewlabel.encode.text.pooling import AttentionPooling
from fewlabel.encode.text.windows import (
    Window,
    batches,
    chunks,
    padded_length,
    pool,
    rounded_up,
    windows,
)
from fewlabel.runtime.devices import sent_to

CHARACTERS_PER_TOKEN, BATCHES_SORTED_TOGETHER = 4, 32
ROW_BITS = 5
"""Rounding a batch's number of tokens to so many binary digits adds about 2%."""


def without_surrogates(texts: Iterable[str]) -> list[str]:
    """Tokenizers refuse the lone ones that a Python string can hold."""
    return [text.encode(errors="replace").decode() for text in texts]


class TextNetwork(ABC):
    device: torch.device
    limit: float
    """The most tokens that it reads at once."""

    @abstractmethod
    def tokenize(self, texts: list[str]) -> Sequence[Sequence[Any]]:
        """All the tokens of each text, with the prompt and the special ones."""

    @abstractmethod
    def __call__(self, batch: list[Window]) -> Tensor: ...

    def embed(self, texts: Iterable[str], whole: bool) -> Iterator[Floats]:
        """The texts' vectors, some at a time. Unless `whole`, only their beginnings are read."""
        tokens = tokens_per_batch(self.device)
        for chunk in chunks(texts, BATCHES_SORTED_TOGETHER * CHARACTERS_PER_TOKEN * tokens):
            parts = windows(without_surrogates(chunk), self.tokenize, self.limit if whole else inf)
            parts.sort(key=lambda part: -len(part.tokens))
            vectors = torch.cat([self(batch) for batch in batches(parts, tokens)])
            yield pool(parts, vectors.float().cpu().numpy())


class Bert(TextNetwork):
    """BERT (Devlin 2019), with mean pooling or a learned one. Sums between layers are float32."""

    def __init__(self, stored: Checkpoint, pooling: AttentionPooling | None = None) -> None:
        self.device, self.tokenizer = stored.device, bert_tokenizer(stored.files)
        self.limit = stored.files.settings("sentence_bert_config.json")["max_seq_length"]
        self.words, self.layers = bert_table(stored, "word"), BertLayers(stored)
        self.pooling = pooling

    def tokenize(self, texts: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]

    def __call__(self, batch: list[Window]) -> Tensor:
        x, real = self._token_vectors(batch)
        if self.pooling is None:
            return (x * real[..., None]).sum(1) / real.sum(1, keepdim=True)
        query, centre, scales = map(x.new_tensor, astuple(self.pooling))
        return (attention_pooled(x, real, query) - centre) * scales

    @torch.inference_mode()
    def token_vectors(self, texts: Sequence[str], done: Callable[[float], None]) -> list[Floats]:
        """For each text, those of its first `limit` tokens, in 16 bits."""
        parts = windows(without_surrogates(texts), self.tokenize)
        parts.sort(key=lambda part: -len(part.tokens))
        found: dict[int, Floats] = {}
        for batch in batches(parts, tokens_per_batch(self.device)):
            padded = self._token_vectors(batch)[0].half().cpu().numpy()
            found |= {p.owner: x[: len(p.tokens)] for p, x in zip(batch, padded, strict=True)}
            done(len(found) / len(texts))
        return [found[at] for at in range(len(texts))]

    def _token_vectors(self, batch: list[Window]) -> tuple[Tensor, Tensor]:
        """Windows x tokens x width, and which of those tokens are not padding."""
        length = int(min(self.limit, max(map(padded_length, batch))))
        padded = np.full((len(batch), length), -1)
        for line, (_, _, tokens) in zip(padded, batch, strict=True):
            # If the window is too long, its end mark is kept.
            line[: len(tokens)] = [*tokens[:-1][: length - 1], tokens[-1]]
        # Only attention sees the padding. For the other layers, the tokens are one long row.
        is_real = padded >= 0
        filled = np.flatnonzero(is_real)
        filled = np.pad(filled, (0, rounded_up(len(filled), ROW_BITS) - len(filled)))
        numbered = is_real.cumsum().reshape(padded.shape) - 1
        ids, slots, in_row, real = (
            sent_to(self.device, torch.from_numpy(part))
            for part in (padded.flat[filled], filled, numbered, is_real.astype(np.float32))
        )
        mask = real.log()[:, None, None] if padded.min() < 0 else None

        def attend(attention: Attention, row: Tensor) -> Tensor:
            mixed = attention.mix(functional.embedding(in_row, attention.project(row)), mask)
            return functional.embedding(slots, mixed.flatten(0, 1))

        row = self.layers(functional.embedding(ids, self.words), slots % length, attend)
        return functional.embedding(in_row, row), real


def attention_pooled(x: Tensor, real: Tensor, query: Tensor) -> Tensor:
    """See `AttentionPooling`. `real` is 1 for a token of `x`, and 0 for padding."""
    return ((x @ query + real.log()).softmax(1)[:, None] @ x)[:, 0]


class BertLayers:
    def __init__(self, stored: Checkpoint) -> None:
        self.places = bert_table(stored, "position") + bert_table(stored, "token_type")[0]
        self.norm = stored.norm("embeddings.LayerNorm")
        self.layers = [
            (
                stored.attention(f"{layer}.attention.self"),
                stored.linear(f"{layer}.attention.output.dense"),
                stored.norm(f"{layer}.attention.output.LayerNorm"),
                stored.linear(f"{layer}.intermediate.dense", gelu=True),
                stored.linear(f"{layer}.output.dense"),
                stored.norm(f"{layer}.output.LayerNorm"),
            )
            for layer in stored.layers
        ]

    def __call__(
        self, words: Tensor, places: Tensor, attend: Callable[[Attention, Tensor], Tensor]
    ) -> Tensor:
        """Each token's vector. `attend` knows which tokens belong to one text."""
        x = self.norm(words + self.places[places])
        for attention, mix, first_norm, widen, narrow, second_norm in self.layers:
            x = first_norm(plus(x, mix(attend(attention, x))))
            x = second_norm(plus(x, narrow(widen(x))))
        return x


def bert_table(stored: Checkpoint, name: str) -> Tensor:
    return stored.weights[f"embeddings.{name}_embeddings.weight"]


def bert_tokenizer(files: ModelFiles) -> Tokenizer:
    tokenizer = files.tokenizer
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


class AnyTextNetwork(TextNetwork):
    """It gets the prompt that the model names as its default, if any."""

    def __init__(self, files: ModelFiles, device: torch.device) -> None:
        from sentence_transformers import SentenceTransformer
        from transformers import PreTrainedTokenizerBase

        with files.library_options() as options:
            weights = files.weight_options() | {"ignore_mismatched_sizes": True}
            model = SentenceTransformer(files.name, device="cpu", model_kwargs=weights, **options)
            # It does not say which weights it made up, so transformers maps the file once more.
            if (inner := getattr(model[0], "auto_model", None)) is not None:
                where = {"config": inner.config, "subfolder": _first_folder(files), "dtype": "auto"}
                files.load_whole(type(inner), **where, **options)
        model.to(device)
        self.device, self.prompt = device, model.prompts.get(model.default_prompt_name or "") or ""
        self.tokenizer = getattr(model, "tokenizer", None)
        if isinstance(self.tokenizer, PreTrainedTokenizerBase):
            self.limit = model.max_seq_length or inf
            # transformers makes up an empty vocabulary when it finds none.
            if len(self.tokenizer) <= len(self.tokenizer.all_special_tokens):
                raise ValueError("its tokenizer's files are missing")
        else:  # Word vectors, which take any length.
            self.tokenizer, self.limit = None, inf

        def encode(texts: list[str]) -> Tensor:
            return model.encode(
                texts, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False
            )

        self.run = accelerated(model, encode)
        self.run(["trial"])  # Raises if it is no model for texts.

    def tokenize(self, texts: list[str]) -> Sequence[Sequence[Any]]:
        if self.tokenizer is None:
            return [text.split() for text in texts]
        return self.tokenizer([self.prompt + text for text in texts], verbose=False)["input_ids"]

    def __call__(self, batch: list[Window]) -> Tensor:
        return self.run([window.text for window in batch])


def _first_folder(files: ModelFiles) -> str:
    """Where the transformer's files lie among the model's. A bare one has no list of modules."""
    with suppress(FileNotFoundError):
        return replace(files, offline=True).settings("modules.json")[0]["path"]
    return ""
