"""Photos as vectors, from a pretrained model."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from fewlabel.arrays import Array, Floats
from fewlabel.encode.hub.model_files import ModelFiles, why_unusable
from fewlabel.encode.hub.pretrained import Pretrained
from fewlabel.encode.hub.spot_check import Embed, Outcome
from fewlabel.encode.reduce import Sphere
from fewlabel.errors import InputError, warn
from fewlabel.io.images import UnreadableImages, digest_of_image, open_image, why_unreadable
from fewlabel.runtime.parallel import cores
from fewlabel.store.digests import digest
from fewlabel.store.model import Stored

if TYPE_CHECKING:
    import torch
    from PIL.Image import Image

    from fewlabel.encode.image.networks import Inputs, PhotoNetwork

SMALL_MODEL, LARGER_MODEL = "facebook/dinov2-small", "facebook/dinov2-base"
FEW_PHOTOS = 2000
"""Up to here the larger model is the default: it makes fewer errors, in three times the time."""

Photo = str | Array
"""A file's path, or pixels as H x W x C bytes."""


class PhotoModel(Pretrained, tag="PhotoModel"):
    """Before recipe 3, every model got squeezed photos, and gave its class token or else its mean
    over positions. Recipe 1 takes any transformer's first token, and standardises all pixels."""

    what, newest_recipe = "photos", 3
    built_in = (SMALL_MODEL, LARGER_MODEL)

    def __call__(self, photos: Sequence[Photo], device: str) -> Floats:
        """Raises `UnreadableImages` only once all the other photos are in the cache."""
        keys = list(map(_key, photos))
        reasons = {at: key for at, key in enumerate(keys) if isinstance(key, str)}
        opened = {at: key for at, key in enumerate(keys) if isinstance(key, bytes)}
        rows = list(opened)
        vectors, failures = self._vectors(opened.values(), [photos[at] for at in rows], device)
        if reasons := reasons | {rows[at]: why for at, why in failures.items()}:
            raise UnreadableImages({str(photos[at]): reasons[at] for at in sorted(reasons)})
        return vectors

    def _needed_files(self) -> list[str]:
        return ["config.json", "preprocessor_config.json", "model.safetensors"]

    def _load(self, files: ModelFiles, device: torch.device, int8: bool = False) -> Embed:
        from fewlabel.encode.hub.layers import Checkpoint
        from fewlabel.encode.image.networks import AnyPhotoNetwork, Dinov2

        if self.name in self.built_in:  # Importing transformers takes seconds.
            return partial(_outcomes, Dinov2(Checkpoint(files, device, self.adapters, int8)))
        return partial(_outcomes, AnyPhotoNetwork(files, device, self.recipe))


def default_model(photos: int) -> PhotoModel:
    if photos > FEW_PHOTOS:
        return PhotoModel(SMALL_MODEL)
    try:
        model = PhotoModel(LARGER_MODEL)
        model.download()
    except InputError as error:
        model = PhotoModel(SMALL_MODEL)  # Offline, this may be the one on the machine.
        cause = why_unusable(error.__cause__ or error).partition(". ")[0]
        warn(f"{LARGER_MODEL} is not to be had ({cause}), so {SMALL_MODEL} was used.")
    return model


def _outcomes(network: PhotoNetwork, photos: Sequence[Photo]) -> Iterator[list[Outcome]]:
    """While the network looks at one batch, other threads decode the next."""
    read, size = partial(_read, network), network.batch_size
    with ThreadPoolExecutor(cores()) as pool:
        started = (pool.map(read, photos[at : at + size]) for at in range(0, len(photos), size))
        for decoding, _ in pairwise(chain(started, [iter(())])):
            batch = list(decoding)
            good = [inputs for inputs in batch if not isinstance(inputs, str)]
            vectors = iter(network.embed(good) if good else ())
            yield [inputs if isinstance(inputs, str) else next(vectors) for inputs in batch]


def _key(photo: Photo) -> bytes | str:
    """A digest of the content, or why there is none."""
    if not isinstance(photo, str):
        return digest(str(photo.shape).encode() + photo.tobytes())
    try:
        return digest_of_image(photo)
    except (OSError, ValueError) as error:
        return why_unreadable(error)


def _read(network: PhotoNetwork, photo: Photo) -> Inputs | str:
    """The network's inputs, or why there are none."""
    try:
        return network.prepare(opened(photo, network.prepare.side))
    except UnreadableImages as error:
        (reason,) = error.reasons.values()
        return reason


def opened(photo: Photo, side: int) -> Image:
    """In colour. A large file is decoded only as finely as this `side` needs."""
    from PIL.Image import fromarray

    if isinstance(photo, str):
        return open_image(photo, side)
    return fromarray(photo[..., 0] if photo.shape[2] == 1 else photo).convert("RGB")


class Photos(Stored, tag="Photos"):
    """An item with no photo, which is an empty path, gets zeros: the middle of all photos."""

    def __init__(self, model: str | Path | None) -> None:
        self.model_name = model

    def fit_transform(self, photos: Sequence[Photo], device: str) -> Floats:
        present = [photo for photo in photos if len(photo)]
        self.model = PhotoModel(self.model_name) if self.model_name else default_model(len(present))
        vectors = self.model(present, device)
        self.sphere = Sphere(vectors)
        return self._spread(vectors, photos)

    def embed(self, photos: Sequence[Photo], device: str) -> Floats:
        return self._spread(self.model([photo for photo in photos if len(photo)], device), photos)

    def _spread(self, vectors: Floats, photos: Sequence[Photo]) -> Floats:
        rows = np.zeros((len(photos), len(self.sphere.centre)), np.float32)
        if len(vectors):
            rows[[len(photo) > 0 for photo in photos]] = self.sphere(vectors)
        return rows
