"""The networks that look at photos: DINOv2 from its files, or any vision model of transformers."""

from abc import ABC, abstractmethod
from math import isqrt
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from fewlabel.arrays import Array, Floats
from fewlabel.encode.hub.layers import Checkpoint, Linear, accelerated, tokens_per_batch
from fewlabel.encode.hub.model_files import ModelFiles

SIDE = 224
PIXELS_PER_TOKEN = 14 * 14


class PhotoNetwork(ABC):
    def __init__(self, device: torch.device, settings: dict[str, Any], size: Any = SIDE) -> None:
        self.device = device
        self.height, self.width = map(int, np.broadcast_to(size, 2))
        tokens = self.height * self.width // PIXELS_PER_TOKEN
        self.batch_size = max(1, tokens_per_batch(device) // max(1, tokens))
        self.mean, self.deviation = (
            255 * torch.tensor(settings.get(key) or default, device=device)
            for key, default in (("image_mean", 0.0), ("image_std", 1.0))
        )

    @abstractmethod
    def __call__(self, pixels: Tensor) -> Tensor:
        """From standardised N x C x H x W."""

    def embed(self, photos: list[Array]) -> Floats:
        """A vector for each photo, given as H x W x C bytes of the network's size."""
        pixels = torch.from_numpy(np.stack(photos)).to(self.device)
        pixels = pixels.float().sub_(self.mean).div_(self.deviation)
        return self(pixels.permute(0, 3, 1, 2)).float().cpu().numpy()


class Dinov2(PhotoNetwork):
    """DINOv2's class token (Oquab 2024). The sums between layers stay in float32."""

    def __init__(self, files: ModelFiles, device: torch.device) -> None:
        super().__init__(device, files.settings("preprocessor_config.json"))
        config = files.settings("config.json")
        weights = load_file(files.path("model.safetensors"), str(device))
        stored = Checkpoint(weights, config["num_attention_heads"], config["layer_norm_eps"])

        def scaled(name: str, scale_name: str) -> Linear:
            (weight, bias), scale = stored.pair(name), weights[f"{scale_name}.lambda1"]
            return Linear(scale[:, None] * weight, scale * bias)

        self.patch = config["patch_size"]
        weight, bias = stored.pair("embeddings.patch_embeddings.projection")
        self.project = Linear(weight.permute(0, 2, 3, 1).flatten(1), bias)
        places = weights["embeddings.position_embeddings"]
        self.class_token = weights["embeddings.cls_token"] + places[:, :1]
        grid = places[:, 1:].cpu().mT.unflatten(2, (isqrt(places.shape[1] - 1), -1))
        grid = functional.interpolate(grid, SIDE // self.patch, mode="bicubic")
        self.places, self.norm = grid.flatten(2).mT.to(device), stored.norm("layernorm")
        self.layers = [
            (
                stored.norm(f"{layer}.norm1"),
                stored.attention(f"{layer}.attention.attention"),
                scaled(f"{layer}.attention.output.dense", f"{layer}.layer_scale1"),
                stored.norm(f"{layer}.norm2"),
                Linear(*stored.pair(f"{layer}.mlp.fc1"), gelu=True),
                scaled(f"{layer}.mlp.fc2", f"{layer}.layer_scale2"),
            )
            for layer in (f"encoder.layer.{at}" for at in range(config["num_hidden_layers"]))
        ]

    def __call__(self, pixels: Tensor) -> Tensor:
        patches = pixels.unfold(2, self.patch, self.patch).unfold(3, self.patch, self.patch)
        x = self.project(patches.permute(0, 2, 3, 4, 5, 1).flatten(3).flatten(1, 2)) + self.places
        x = torch.cat([self.class_token.expand(len(x), 1, -1), x], 1)
        for layer in self.layers:
            first_norm, attend, mix, second_norm, widen, narrow = layer
            tokens = 1 if layer is self.layers[-1] else None  # Only the class token is used.
            x = x[:, :tokens].add_(mix(attend(first_norm(x), first=tokens)))
            x.add_(narrow(widen(second_norm(x))))
        return self.norm(x[:, 0])


class AnyPhotoNetwork(PhotoNetwork):
    """Its class token if it has one, or else its mean over positions.

    With `first_token`, any transformer is taken to have one, and to want standardised pixels.
    """

    def __init__(self, files: ModelFiles, device: torch.device, first_token: bool) -> None:
        from transformers import AutoModel, ImageProcessingMixin

        options = files.library_options()
        model, loaded = AutoModel.from_pretrained(
            files.name, output_loading_info=True, **files.weight_options(), **options
        )
        model = getattr(model, "vision_model", model).to(device).eval()
        if getattr(model, "main_input_name", "pixel_values") != "pixel_values":
            raise ValueError("it is not a model for images")
        # transformers fills these with random numbers. The ones let pass are not used here.
        unused = ("pooler", "mask_token", "num_batches_tracked")
        if lacking := [key for key in loaded["missing_keys"] if not any(u in key for u in unused)]:
            raise ValueError(f"its weights lack {min(lacking)}")
        settings, _ = ImageProcessingMixin.get_image_processor_dict(files.name, **options)
        standardised = first_token or settings.get("do_normalize", True)
        # DINOv2 takes any size, and most other transformers only the one that they state.
        size = 0 if "dinov2" in model.config.model_type else getattr(model.config, "image_size", 0)
        super().__init__(device, settings if standardised else {}, size or SIDE)
        if hasattr(model.config, "mask_ratio"):  # A masked autoencoder hides patches at random.
            model.config.mask_ratio = 0.0
        names = " ".join(name for name, _ in model.named_parameters())
        first_token = first_token or "cls_token" in names or "class_embedding" in names

        def summary(pixels: Tensor) -> Tensor:
            hidden = model(pixels).last_hidden_state.float()
            if hidden.ndim == 4:
                return hidden.mean((2, 3))
            return hidden[:, 0] if first_token else hidden.mean(1)

        self.run = accelerated(model, summary)
        self.embed([np.zeros((self.height, self.width, 3), np.uint8)])  # Raises if it needs more.

    def __call__(self, pixels: Tensor) -> Tensor:
        return self.run(pixels)
