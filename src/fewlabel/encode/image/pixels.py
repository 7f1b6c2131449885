"""Pixel values of any type and range, as bytes or as floats from 0 to 1."""

import numpy as np

from fewlabel.arrays import Array
from fewlabel.errors import InputError, warn
from fewlabel.store.model import Stored


class PixelRange(Stored, tag="PixelRange"):
    """The range of the fitted images. The usual two, 0 to 1 and 0 to 255, stand for each other."""

    def __init__(self, stack: Array, scale: bool) -> None:
        self.low, self.high, self.scale = float(stack.min()), float(stack.max()), scale
        white_is_one = stack.dtype != np.uint8 and 0.5 < self.high <= 1
        self.is_usual = self.low >= 0 and (white_is_one or 127 < self.high <= 255)

    def __call__(self, stack: Array) -> Array:
        if stack.dtype == np.uint8 and (self.is_usual or not self.scale):
            return stack
        stack = stack.astype(np.float32)
        if not self.scale:
            return stack
        low, high = float(stack.min()), float(stack.max())
        mismatch = (
            f"These pixels run from {low:g} to {high:g}, and the training images' from "
            f"{self.low:g} to {self.high:g}. Scale them alike."
        )
        if self.is_usual:
            if low < -0.5 or high > 300:
                raise InputError(mismatch)
            return stack / (255 if high > 1.5 else 1)
        span = (self.high - self.low) or 1
        if high > low and not 0.1 < (high - low) / span < 3:
            warn(mismatch)
        return (stack - self.low) / span

    def invert(self, stack: Array) -> Array:
        """Floats in the range of the fitted images again."""
        if not self.scale:
            return stack
        if self.is_usual:
            return stack * (255 if self.high > 1.5 else 1)
        return stack * (self.high - self.low) + self.low
