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
TRIAL_TOKENS, TRIAL_WIDTH, TRIAL_ROUNDS = 128, 384, 5
MOST_TRIAL_ERROR = 0.02
"""As a share of the result's norm. Rounding gives under 0.01."""
MOST_TRIAL_TIME = 1.5
"""Beside float32. A quick kernel takes about half, and oneDNN's stand-in for a missing one dozens
of times as long. The wide margin keeps a busy machine from choosing differently in each run."""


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
        self.weight = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), None)
        self.sums, self.zeros = whole.sum(1) * self.steps, torch.zeros(1, dtype=torch.int64)
        self.bias, self.gelu = bias, gelu

    def __call__(self, x: Tensor) -> Tensor:
        least, greatest = x.amin(-1, keepdim=True), x.amax(-1, keepdim=True)
        step = (greatest - least).clamp_(min=LEAST_RANGE) / (LARGEST_INPUT - 1)
        # Zero stays exact, which takes the spare step: after GELU most numbers lie near it.
        least = (least / step).floor_() * step
        # A cast rounds down, and to bytes it is quicker by way of 16 bits.
        whole = (x - (least - step / 2)).mul_(1 / step).short().byte()
        y = torch.ops.onednn.qlinear_pointwise(
            whole,
            1.0,
            0,
            self.weight,
            self.steps,
            self.zeros,
            None,
            1.0,
            0,
            x.dtype,
            "none",
            [],
            "",
        )
        torch.addcmul(self.bias, y, step, out=y).addcmul_(least, self.sums)
        return torch.ops.aten.gelu_(y) if self.gelu else y


def prefers_int8(device: torch.device) -> bool:
    """On x86 with no 16-bit type. oneDNN's calls are private to PyTorch, so they get a trial."""
    is_x86 = device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_x86 and low_precision(device) is None and _passes_trial()


@cache
def _passes_trial() -> bool:
    draw = torch.Generator().manual_seed(0)
    x = torch.rand(TRIAL_TOKENS, TRIAL_WIDTH, generator=draw) - 0.5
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
