"""Linear layers in 8-bit integers, which x86 processors multiply twice as fast as float32."""

from collections.abc import Callable
from functools import cache
from time import perf_counter

import torch
from torch import Tensor
from torch.nn import functional

from fewlabel.runtime.devices import low_precision

LARGEST_INPUT, LARGEST_WEIGHT = 255, 127
LEAST_RANGE = 1e-12
"""Keeps a row of equal numbers from dividing by zero."""
POINTWISE = [1, 1], [0, 0], [1, 1], 1
"""Stride, padding, dilation and groups. On AVX2, oneDNN's convolution keeps its weights laid out,
and so is an eighth quicker than its matrix product."""
TRIAL_TOKENS, TRIAL_WIDTH, TRIAL_ROUNDS = 256, 768, 5
"""For each thread, enough work to outweigh the cost of a call."""
MOST_TRIAL_ERROR = 0.03
"""As a share of the result's norm. Rounding gives about 0.01."""
MOST_TRIAL_TIME = 2
"""Beside float32. A quick kernel takes two thirds, and a plain loop in its place dozens of
times as long. The wide margin keeps a busy machine from choosing differently in each run."""


class Int8Linear:
    """A fixed linear layer, and with `gelu` its activation too.

    Each token is rounded to 256 steps between its own least and greatest number, so it needs no
    calibration, and neither an outlier nor another item of the batch coarsens the other tokens.
    """

    def __init__(self, weight: Tensor, bias: Tensor, gelu: bool = False) -> None:
        # Without VNNI, the products of two neighbouring weights are summed in 16 bits, which
        # saturate. It is enough to bound each such pair, which saves half a bit on the usual
        # remedy of weights in 7 bits.
        pairs = (weight[:, ::2] + weight[:, 1::2]).abs_().amax(1)
        largest = torch.stack([pairs, weight.amax(1), -weight.amin(1)]).amax(0)
        self.steps = largest.clamp_(min=LEAST_RANGE) / LARGEST_WEIGHT
        whole = (weight / self.steps[:, None]).round_()
        self.weight = torch.ops.onednn.qconv_prepack(
            whole.to(torch.int8)[..., None, None], self.steps, 1.0, 0, *POINTWISE, None
        )
        self.sums, self.zeros = whole.sum(1) * self.steps, torch.zeros(1, dtype=torch.int64)
        self.bias, self.gelu = bias, gelu

    def __call__(self, x: Tensor) -> Tensor:
        least, greatest = x.amin(-1, keepdim=True), x.amax(-1, keepdim=True)
        step = (greatest - least).clamp_(min=LEAST_RANGE) / (LARGEST_INPUT - 1)
        # Zero stays exact, which takes the spare step: after GELU most numbers lie near it.
        least = (least / step).floor_() * step
        # A cast rounds down, and to bytes it is quicker by way of 16 bits.
        y = self._product((x - (least - step / 2)).mul_(1 / step).short().byte())
        torch.addcmul(self.bias, y, step, out=y).addcmul_(least, self.sums)
        return torch.ops.aten.gelu_(y) if self.gelu else y

    def _product(self, whole: Tensor) -> Tensor:
        image = whole.reshape(1, 1, -1, whole.shape[-1]).permute(0, 3, 1, 2)
        # Each side is given as its numbers, a scale and a zero point.
        inputs, weights = (image, 1.0, 0), (self.weight, self.steps, self.zeros)
        as_floats = 1.0, 0, torch.float32, "none", (), ""
        y = torch.ops.onednn.qconv_pointwise(*inputs, *weights, None, *POINTWISE, *as_floats)
        return y.permute(0, 2, 3, 1).reshape(*whole.shape[:-1], -1)


def prefers_int8(device: torch.device) -> bool:
    """On x86 with no 16-bit type. oneDNN's calls are private to PyTorch, so they get a trial."""
    is_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and low_precision(device) is None and _passes_trial()


@cache
def _passes_trial() -> bool:
    draw = torch.Generator().manual_seed(0)
    x = torch.rand(TRIAL_TOKENS * torch.get_num_threads(), TRIAL_WIDTH, generator=draw) - 0.5
    weight = torch.randn(TRIAL_WIDTH, TRIAL_WIDTH, generator=draw)
    bias = weight[0]
    try:
        layer, expected = Int8Linear(weight, bias), functional.linear(x, weight, bias)
        if not (layer(x) - expected).norm() <= MOST_TRIAL_ERROR * expected.norm():
            return False
    except AttributeError, RuntimeError, TypeError:
        return False
    return any(
        _seconds(lambda: layer(x)) < MOST_TRIAL_TIME * _seconds(lambda: x @ weight)
        for _ in range(TRIAL_ROUNDS)
    )


def _seconds(work: Callable[[], Tensor]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start
