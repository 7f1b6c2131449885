"""The network that learns which tokens of a text matter, on vectors that are computed once."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from fewlabel.arrays import Floats, Ints
from fewlabel.encode.reduce import sample_rows
from fewlabel.encode.text.networks import attention_pooled
from fewlabel.encode.text.pooling import AttentionPooling

SCALE = 7.0
"""Of the cosines. The network cannot become sure, so it keeps pulling each class together."""
PROTOTYPE_SPEED = 5
"""They start this much shorter than 1, so that Adam's steps turn them this much faster."""
SCALE_SPEED = 3
"""Of the logarithms of the numbers' scales. At 8, half of their gain is lost."""
TEXTS_AT_ONCE = 128
"""So many of like length stay in the processor's cache."""


class Tokens:
    """The vectors of many texts' tokens, end to end in 16 bits, centred and scaled."""

    def __init__(self, by_text: list[Floats]) -> None:
        self.lengths = torch.tensor([len(vectors) for vectors in by_text])
        self.starts = self.lengths.cumsum(0) - self.lengths
        vectors = np.concatenate(by_text)
        sample = sample_rows(vectors).astype(np.float32)
        self.centre, self.deviation = sample.mean(0), float(sample.var(0).mean() ** 0.5) or 1.0
        self.vectors = torch.from_numpy(vectors)
        self.vectors.sub_(torch.from_numpy(self.centre)).div_(self.deviation)

    def __len__(self) -> int:
        return len(self.lengths)

    def batch(self, rows: Tensor) -> Tensor:
        """Texts x tokens x (1 + width): whether the token is there, and its vector."""
        places = torch.arange(int(self.lengths[rows].max()))
        present = places < self.lengths[rows, None]
        vectors = functional.embedding((self.starts[rows, None] + places) * present, self.vectors)
        return torch.cat([present[..., None], vectors], 2).float()


class PoolingNetwork(nn.Module):
    """Attention pooling, a scale for each number, and logits from the cosine to each prototype.

    It starts as the plain mean, with the prototypes at the means of the labelled texts.
    """

    def __init__(self, tokens: Tokens, codes: Ints) -> None:
        super().__init__()
        self.tokens = tokens
        self.query = nn.Parameter(torch.zeros(len(tokens.centre)))
        self.log_scales = nn.Parameter(torch.zeros(len(tokens.centre)))
        labeled = (
            torch.from_numpy(np.flatnonzero(codes == code)) for code in range(codes.max() + 1)
        )
        means = torch.stack([self.embed_rows(rows).mean(0) for rows in labeled])
        self.prototypes = nn.Parameter(functional.normalize(means) / PROTOTYPE_SPEED)

    def forward(self, batch: Tensor) -> Tensor:
        return self.logits(self.embed(batch))

    def logits(self, embeddings: Tensor) -> Tensor:
        return SCALE * embeddings @ functional.normalize(self.prototypes).T

    def embed(self, batch: Tensor) -> Tensor:
        pooled = attention_pooled(batch[..., 1:], batch[..., 0], self.query)
        return functional.normalize(pooled * self.scales())

    def scales(self) -> Tensor:
        return (SCALE_SPEED * self.log_scales).exp()

    @torch.no_grad()
    def embed_rows(self, rows: Tensor) -> Tensor:
        order = self.tokens.lengths[rows].argsort(stable=True)
        parts = [self.embed(self.tokens.batch(part)) for part in rows[order].split(TEXTS_AT_ONCE)]
        return torch.cat(parts)[order.argsort()]

    def pooling(self) -> AttentionPooling:
        """For the encoder's own vectors, which are neither centred nor scaled."""
        query = self.query.numpy(force=True) / self.tokens.deviation
        return AttentionPooling(query, self.tokens.centre, self.scales().numpy(force=True))
