"""The networks that look at photos: DINOv2 from its files, or any vision model of transformers.

A model of transformers gives its own pooled output, such as CLIP's image embedding. ViT's pooling
layer is often untrained, so ViT gives its class token. So does a model with no pooling, or else the
mean over positions.
"""

from abc import ABC, abstractmethod
from itertools import groupby
from math import isqrt
from typing import Any

import numpy as np
import torch
from PIL.Image import Image, new
from torch import Tensor
from torch.nn import functional

from fewlabel.arrays import Floats
from fewlabel.encode.hub.layers import Checkpoint, Layer, accelerated, plus, tokens_per_batch
from fewlabel.encode.hub.model_files import ModelFiles

SIDE = 224
PIXELS_PER_TOKEN = 14 * 14

Inputs = dict[str, Tensor]
"""A model's arguments, by their names."""


class Squeeze:
    """Squeezed, not cropped: what tells the class may lie at the edge."""

    def __init__(self, settings: dict[str, Any], size: Any = SIDE) -> None:
        self.height, self.width = map(int, np.broadcast_to(size, 2))
        self.side = max(self.height, self.width)
        self.mean = 255 * np.array(settings.get("image_mean") or 0, np.float32)
        self.deviation = 255 * np.array(settings.get("image_std") or 1, np.float32)

    def __call__(self, image: Image) -> Inputs:
        pixels = (np.asarray(image.resize((self.width, self.height))) - self.mean) / self.deviation
        return {"pixel_values": torch.from_numpy(pixels[None]).permute(0, 3, 1, 2)}


class OwnProcessor:
    """Pillow does its work, so that the vectors are the same with and without torchvision."""

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        from transformers import AutoImageProcessor

        self.processor = AutoImageProcessor.from_pretrained(name, backend="pil", **options)
        # Some enlarge a photo before they crop it.
        self.side = 2 * max(self(_blank())["pixel_values"].shape[-2:])

    def __call__(self, image: Image) -> Inputs:
        inputs = self.processor(image, return_tensors="pt")
        return {name: value for name, value in inputs.items() if isinstance(value, Tensor)}


class PhotoNetwork(ABC):
    def __init__(self, device: torch.device, prepare: Squeeze | OwnProcessor) -> None:
        """`prepare` makes the inputs of one photo, which needs `prepare.side` pixels a side."""
        self.device, self.prepare = device, prepare
        tokens = prepare(_blank())["pixel_values"].numel() // (3 * PIXELS_PER_TOKEN)
        self.batch_size = max(1, tokens_per_batch(device) // max(1, tokens))

    @abstractmethod
    def __call__(self, inputs: Inputs) -> Tensor: ...

    def embed(self, photos: list[Inputs]) -> Floats:
        """A vector for each prepared photo. A processor may keep their proportions."""
        vectors = []
        for _, group in groupby(photos, lambda photo: photo["pixel_values"].shape):
            alike = list(group)
            batch = {name: torch.cat([photo[name] for photo in alike]) for name in alike[0]}
            vectors.append(self({name: value.to(self.device) for name, value in batch.items()}))
        return torch.cat(vectors).float().cpu().numpy()


class Dinov2(PhotoNetwork):
    """DINOv2's class token (Oquab 2024). The sums between layers stay in float32."""

    prepare: Squeeze

    def __init__(self, stored: Checkpoint) -> None:
        device, weights = stored.device, stored.weights
        super().__init__(device, Squeeze(stored.files.settings("preprocessor_config.json")))

        def scaled(name: str, scale_name: str) -> Layer:
            (weight, bias), scale = stored.pair(name), weights[f"{scale_name}.lambda1"]
            return stored.layer(name, scale[:, None] * weight, scale * bias)

        weight, bias = stored.pair("embeddings.patch_embeddings.projection")
        self.patch = weight.shape[-1]
        self.project = stored.layer("patches", weight.permute(0, 2, 3, 1).flatten(1), bias)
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
                stored.linear(f"{layer}.mlp.fc1", gelu=True),
                scaled(f"{layer}.mlp.fc2", f"{layer}.layer_scale2"),
            )
            for layer in stored.layers
        ]

    def __call__(self, inputs: Inputs) -> Tensor:
        pixels = inputs["pixel_values"]
        patches = pixels.unfold(2, self.patch, self.patch).unfold(3, self.patch, self.patch)
        x = self.project(patches.permute(0, 2, 3, 4, 5, 1).flatten(3).flatten(1, 2)) + self.places
        x = torch.cat([self.class_token.expand(len(x), 1, -1), x], 1)
        for layer in self.layers:
            first_norm, attend, mix, second_norm, widen, narrow = layer
            tokens = 1 if layer is self.layers[-1] else None  # Only the class token is used.
            x = plus(x[:, :tokens], mix(attend(first_norm(x), first=tokens)))
            x = plus(x, narrow(widen(second_norm(x))))
        return self.norm(x[:, 0])


class AnyPhotoNetwork(PhotoNetwork):
    """A model of transformers, with its own processor and pooling, or as an earlier recipe says."""

    def __init__(self, files: ModelFiles, device: torch.device, recipe: int) -> None:
        from transformers import AutoModel, ImageProcessingMixin

        with files.library_options() as options:
            model = files.load_whole(AutoModel, **options).eval()
            tower = getattr(model, "vision_model", model)
            if getattr(tower, "main_input_name", "pixel_values") != "pixel_values":
                raise ValueError("it is not a model for images")
            settings, _ = ImageProcessingMixin.get_image_processor_dict(files.name, **options)
            if recipe > 2 and settings.keys() & {"size", "image_processor_type"}:
                super().__init__(device, OwnProcessor(files.name, options))
            else:
                standardised = recipe == 1 or settings.get("do_normalize", True)
                super().__init__(device, Squeeze(settings if standardised else {}, _size(tower)))
        if hasattr(tower.config, "mask_ratio"):  # A masked autoencoder hides patches at random.
            tower.config.mask_ratio = 0.0
        names = " ".join(name for name, _ in tower.named_parameters())
        first_token = recipe == 1 or "cls_token" in names or "class_embedding" in names
        # ViT's pooler is a layer that its own classifier bypasses, and is often untrained.
        own_pooling = recipe > 2 and "pooler.dense" not in names
        forward = getattr(model, "get_image_features", tower) if own_pooling else tower

        def summary(inputs: Inputs) -> Tensor:
            output = forward(**inputs)
            if own_pooling and (pooled := getattr(output, "pooler_output", None)) is not None:
                return pooled.float().flatten(1)
            hidden = output.last_hidden_state.float()
            if hidden.ndim == 4:
                return hidden.mean((2, 3))
            return hidden[:, 0] if first_token else hidden.mean(1)

        model.to(device)
        self.run = accelerated(tower, summary)
        self.embed([self.prepare(_blank())])  # Raises if it needs more.

    def __call__(self, inputs: Inputs) -> Tensor:
        return self.run(inputs)


def _size(model: Any) -> Any:
    """DINOv2 takes any size, and most other transformers only the one that they state."""
    is_free = "dinov2" in model.config.model_type
    return SIDE if is_free else getattr(model.config, "image_size", 0) or SIDE


def _blank() -> Image:
    return new("RGB", (SIDE, SIDE))
