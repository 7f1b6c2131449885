"""The arithmetic of pretrained transformers, done in the way that is quickest on each device."""

from collections.abc import Callable
from functools import cache
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from fewlabel.encode.hub.int8 import Int8Linear
from fewlabel.encode.hub.model_files import Adapters, ModelFiles
from fewlabel.runtime.devices import low_precision

TOKENS_PER_THREAD, MOST_TOKENS = 1024, 32_768
SHORT = 100
"""On rows shorter than this, a processor's softmax is quicker in float32 than in bfloat16."""
TOO_FINE_FOR_INT8 = ("patches", "encoder.layer.0.mlp.")
"""DINOv2's first layers. In 8 bits they move a plain photo's vector more than all others do."""

type Layer = Callable[[Tensor], Tensor]


def tokens_per_batch(device: torch.device) -> int:
    """A processor is quickest while a batch stays in its caches, an accelerator when it is full."""
    on_cpu = device.type == "cpu"
    return min(TOKENS_PER_THREAD * torch.get_num_threads(), MOST_TOKENS) if on_cpu else MOST_TOKENS


@cache
def has_onednn(device: torch.device) -> bool:
    """Its calls are private to PyTorch, so they are used only if they pass a trial."""
    if device.type != "cpu" or not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return False
    weight, x = torch.linspace(-1, 1, 48).view(6, 8), torch.linspace(1, -1, 48).view(2, 3, 8)
    try:
        return all(
            torch.allclose(
                Linear(weight, bias, gelu, packed=True)(x).float(),
                Linear(weight, bias, gelu, packed=False)(x).float(),
                atol=0.05,  # Rounding in bfloat16.
            )
            for bias, gelu in ((None, False), (weight[:, 0].clone(), True))
        )
    except AttributeError, RuntimeError, TypeError:
        return False


class Linear:
    """A fixed linear layer, in 16 bits if those are quick, and with `gelu` its activation too.

    On x86 the weights are laid out once for oneDNN. PyTorch's own layer does that at every call in
    bfloat16, and in float32 calls MKL, which runs at half the speed on AMD's processors.
    """

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None,
        gelu: bool = False,
        packed: bool | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        self.dtype = dtype or low_precision(weight.device) or torch.float32
        self.gelu, self.packed = gelu, has_onednn(weight.device) if packed is None else packed
        self.weight = weight.detach().to(self.dtype).contiguous()
        self.bias = None if bias is None else bias.detach().to(self.dtype)
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, TOKENS_PER_THREAD)

    def __call__(self, x: Tensor) -> Tensor:
        x = x.to(self.dtype)
        if self.packed:
            then = "gelu" if self.gelu else "none"
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, then, [], "none")
        x = functional.linear(x, self.weight, self.bias)
        return functional.gelu(x) if self.gelu else x

    def __deepcopy__(self, memo: Any) -> Self:
        """It never changes, so the copies of a network share it."""
        return self


def plus(x: Tensor, change: Tensor) -> Tensor:
    """In place, which is quicker, unless a backward pass will need `x`."""
    return x + change if change.requires_grad else x.add_(change)


class Checkpoint:
    """Layers from a file's weights, by their names, with any `adapters` added to them."""

    def __init__(
        self,
        files: ModelFiles,
        device: torch.device,
        adapters: Adapters | None = None,
        int8: bool = False,
    ) -> None:
        self.files, self.device, self.adapters, self.int8 = files, device, adapters or {}, int8
        config = files.settings("config.json")
        self.heads, self.epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self.layers = [f"encoder.layer.{at}" for at in range(config["num_hidden_layers"])]
        # safetensors has its own list of devices, which lacks `mps:0`.
        weights = load_file(files.path("model.safetensors"))
        self.weights = {name: weight.to(device) for name, weight in weights.items()}

    def pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def linear(self, name: str, gelu: bool = False) -> Layer:
        return self.layer(name, *self.pair(name), gelu)

    def layer(self, name: str, weight: Tensor, bias: Tensor, gelu: bool = False) -> Layer:
        """A linear layer of these weights. Its adapter goes by the `name`."""
        if name in self.adapters:
            down, up = (torch.tensor(part, device=self.device) for part in self.adapters[name])
            weight = weight + up @ down
        is_int8 = self.int8 and not name.startswith(TOO_FINE_FOR_INT8)
        return (Int8Linear if is_int8 else Linear)(weight, bias, gelu)

    def norm(self, name: str) -> Layer:
        (weight, bias), epsilon = self.pair(name), self.epsilon
        return lambda x: functional.layer_norm(x, weight.shape, weight, bias, epsilon)

    def attention(self, name: str) -> Attention:
        query, key, value = (self.pair(f"{name}.{part}") for part in ("query", "key", "value"))
        scale = (len(query[0]) / self.heads) ** -0.5
        parts = zip([scale * part for part in query], key, value, strict=True)
        weight, bias = map(torch.cat, parts)
        return Attention(self.layer(name, weight, bias), self.heads)


class Attention:
    """Self-attention, from one layer that gives scaled queries, keys and values side by side."""

    def __init__(self, project: Layer, heads: int) -> None:
        self.project, self.heads = project, heads

    def __call__(self, x: Tensor, mask: Tensor | None = None, first: int | None = None) -> Tensor:
        """The result for the `first` so many tokens, or all. `mask` is added to the scores."""
        return self.mix(self.project(x), mask, first)

    def mix(self, x: Tensor, mask: Tensor | None = None, first: int | None = None) -> Tensor:
        """The same, from what `project` gave."""
        parts = x.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        query, key, value = parts[0, :, :, :first], parts[1], parts[2]
        mask = None if mask is None else mask.to(query.dtype)
        if x.is_cpu and query.dtype == torch.bfloat16:  # Here the fused kernel takes twice as long.
            # Centred keys give the same weights from smaller scores, which round more finely.
            scores = query @ key.contiguous().sub_(key.mean(2, keepdim=True)).mT
            scores = scores.float() if x.shape[1] < SHORT else scores
            weights = (scores if mask is None else scores.add_(mask)).softmax(-1)
            mixed = weights.to(value.dtype) @ value
        else:
            # MPS misreads slices. `contiguous` would leave the strides of a single token alone.
            query, key, value = (
                part if x.is_cpu else part.clone(memory_format=torch.contiguous_format)
                for part in (query, key, value)
            )
            mixed = functional.scaled_dot_product_attention(query, key, value, mask, scale=1.0)
        return mixed.transpose(1, 2).flatten(2)


def accelerated[Batch](
    model: nn.Module, run: Callable[[Batch], Tensor]
) -> Callable[[Batch], Tensor]:
    """`run`, which calls a library's `model`, with quick linear layers and in low precision."""
    device = next(model.parameters(), torch.empty(0)).device
    dtype = low_precision(device)
    if has_onednn(device):
        for layer in model.modules():
            if type(layer) is nn.Linear:  # It keeps its weights, which some models look at.
                layer.forward = Linear(layer.weight, layer.bias)  # type: ignore[assignment]

    @torch.no_grad()
    def quick_run(batch: Batch) -> Tensor:
        if dtype is None:
            return run(batch)
        with torch.autocast(device.type, dtype):
            vectors = run(batch)
        # Some models, such as T5, overflow in float16.
        return run(batch) if dtype == torch.float16 and not vectors.isfinite().all() else vectors

    return quick_run
