"""A text's vector as a weighted mean of its tokens' vectors, with weights that were learned."""

from dataclasses import dataclass

from fewlabel.arrays import Floats
from fewlabel.store.model import Stored

DEPTH = 2 / 3
"""Of the encoder's blocks. The last ones spread the topic over all tokens, and blur the rest."""
LONGEST_TEXT = 64
"""Training reads so many tokens of a text. Time is better spent on more texts."""
CHARACTERS_READ = 20 * LONGEST_TEXT
"""More than those tokens take."""


@dataclass
class AttentionPooling(Stored, tag="AttentionPooling"):
    """Tokens weigh as the softmax of their products with `query`.

    `centre` is then taken off, and each number multiplied by its one of `scales`.
    """

    query: Floats
    centre: Floats
    scales: Floats
