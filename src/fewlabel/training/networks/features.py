"""A network's last hidden layer, whoever wrote the network."""

import torch
from torch import Tensor, nn


def logits_and_features(network: nn.Module, batch: Tensor) -> tuple[Tensor, Tensor]:
    """The features are the input of the last linear layer to run; with none, the logits."""
    inputs: list[Tensor] = []
    linear = (layer for layer in network.modules() if isinstance(layer, nn.Linear))
    hooks = [layer.register_forward_pre_hook(lambda _, x: inputs.append(x[0])) for layer in linear]
    try:
        logits = network(batch)
    finally:
        for hook in hooks:
            hook.remove()
    return logits.float(), (inputs[-1] if inputs else logits).flatten(1).float()


@torch.no_grad()
def feature_width(network: nn.Module, shape: tuple[int, ...]) -> int:
    blank = torch.zeros(2, *shape, device=next(network.parameters()).device)
    return logits_and_features(network.eval(), blank)[1].shape[1]
