"""The name of a run's checkpoints. It changes with anything that would change the weights."""

import json
from hashlib import sha256
from typing import Any

import numpy as np
import torch
from torch import nn

from fewlabel.arrays import Array, Ints
from fewlabel.runtime.devices import same_draws, seed_draws
from fewlabel.training.batches import as_float, as_tensor


def fingerprint(parameters: dict[str, Any], x: Array, codes: Ints) -> str:
    def describe(value: Any) -> Any:
        if isinstance(value, nn.Module):
            weights = value.state_dict().values()
            digests = [_digest(w.detach().cpu().double().numpy()) for w in weights]
            frozen = [name for name, w in value.named_parameters() if not w.requires_grad]
            return [repr(value), *digests, *frozen]
        if callable(value):  # An augmentation is known by what it does.
            with same_draws(cpu := torch.device("cpu")):
                seed_draws(cpu, 0)
                return _digest(np.asarray(value(as_float(as_tensor(x[:8])).clone())))
        return str(value)

    recipe = [parameters, _digest(x), _digest(codes.astype("<i8"))]
    return sha256(json.dumps(recipe, sort_keys=True, default=describe).encode()).hexdigest()[:16]


def _digest(array: Array) -> str:
    return f"{array.shape} {sha256(np.ascontiguousarray(array).data).hexdigest()}"
