"""Pretrained models by name or folder, and their vectors, each computed once and then cached."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from fewlabel.arrays import Floats
from fewlabel.encode.hub.model_files import (
    Adapters,
    ModelFiles,
    folder_revision,
    hub_revision,
    why_unusable,
)
from fewlabel.encode.hub.spot_check import GPU, INT8, Embed, Outcome, spot_checked
from fewlabel.errors import InputError, require_torch, warn
from fewlabel.runtime.parallel import blocks
from fewlabel.runtime.processes import shared_map, team_at_work, together
from fewlabel.runtime.progress import stage
from fewlabel.store.cache import VectorCache
from fewlabel.store.digests import digest
from fewlabel.store.model import Stored

if TYPE_CHECKING:
    import torch

KeyedItems = list[tuple[bytes, Any]]


class Pretrained(Stored, ABC):
    """A model at a fixed revision. It is loaded only if some item's vector is not in the cache."""

    what: ClassVar[str]
    newest_recipe: ClassVar[int] = 2
    """Raise this with any change to the vectors, and keep the earlier way for saved models."""
    built_in: ClassVar[tuple[str, ...]] = ()
    """The models that run on this package's own layers, and so can be fine-tuned."""
    revision = ""
    adapters: Adapters | None = None

    def __init__(self, name: str | Path) -> None:
        require_torch(f"Encoding {self.what}")
        folder = Path(name).expanduser()
        self.local, self.recipe = folder.is_dir(), self.newest_recipe
        self.name = str(folder.resolve() if self.local else name)
        with self._naming_faults():
            self.revision = folder_revision(folder) if self.local else hub_revision(self.name)

    def download(self) -> None:
        """Make sure now that the model can be had. Otherwise that waits for its first use."""
        with self._naming_faults():
            for file in self._needed_files():
                ModelFiles(self.name, self.revision).path(file)

    def files(self) -> ModelFiles:
        """Those of a built-in model, downloaded if need be."""
        self.download()
        return ModelFiles(self.name, self.revision, offline=True)

    def tuned(self, adapters: Adapters) -> Self:
        model = copy(self)
        model.adapters = adapters
        return model

    def _upgrade(self, version: int) -> None:
        if version < 3:
            self.recipe = 1

    @abstractmethod
    def _needed_files(self) -> list[str]:
        """With these on the machine, the model is very likely whole. The weights come last."""

    @abstractmethod
    def _load(self, files: ModelFiles, device: torch.device, int8: bool = False) -> Embed:
        """Load the model, and return what gives the items' outcomes in order, some at a time.

        `int8` is for the built-in models alone: those are known to bear it.
        """

    def _changes(self) -> list[Floats]:
        """All that fine-tuning has learned."""
        return list(chain.from_iterable((self.adapters or {}).values()))

    def _cache(self) -> VectorCache:
        source = "folder" if self.local else self.name
        if parts := self._changes():
            source += f" tuned {digest(b''.join(part.tobytes() for part in parts)).hex()}"
        return VectorCache(f"{self.what} {source} {self.revision} recipe {self.recipe}")

    def _vectors(
        self, keys: Iterable[bytes], items: Sequence[Any], device: str
    ) -> tuple[Floats, dict[int, str]]:
        """A row for each item, given its digest; and by position, why some rows are left unset."""
        digests = np.fromiter(keys, "V32", len(items))
        _, firsts, copy_of = np.unique(digests, return_index=True, return_inverse=True)
        vectors = np.empty((len(items), 0), np.float32)
        done, failures = np.zeros(len(items), bool), {}

        def known() -> Iterator[tuple[int, Outcome]]:
            found = self._cache().get(digests[at].tobytes() for at in firsts)
            yield from ((at, v) for at, v in zip(firsts, found, strict=True) if v is not None)

        def new() -> Iterator[tuple[int, Outcome]]:
            if len(missing := np.sort(firsts[~done[firsts]])):
                keyed_items = [(digests[at].tobytes(), items[at]) for at in missing]
                outcomes = together(partial(self._share_out, keyed_items, device))
                yield from zip(missing, outcomes, strict=True)

        for at, outcome in chain(known(), new()):
            if isinstance(outcome, str):
                failures[at] = outcome
                continue
            if not vectors.size:
                vectors = np.empty((len(items), len(outcome)), np.float32)
            vectors[at], done[at] = outcome, True
        origins = firsts[copy_of]
        for part in blocks(len(repeats := np.flatnonzero(~done)), vectors.shape[1]):
            vectors[repeats[part]] = vectors[origins[repeats[part]]]
        failed = np.flatnonzero(~done[origins]).tolist()
        return vectors, {at: failures[origins[at]] for at in failed}

    def _share_out(self, keyed_items: KeyedItems, device: str) -> Iterable[Outcome]:
        """`_encode`, with the items dealt among the processes."""
        rank, size, *_ = team_at_work()
        if size == 1:
            return self._encode(keyed_items, device)

        def by_key(share: KeyedItems) -> dict[bytes, Outcome]:
            return dict(zip(dict(share), self._encode(share, device), strict=True)) if share else {}

        own, *others = shared_map(by_key, [keyed_items[at::size] for at in range(size)])
        if rank:
            return ()
        # Another machine has a cache of its own, and may lack a photo that this one has.
        received = {k: v for share in others for k, v in share.items() if not isinstance(v, str)}
        self._cache().put(received)
        own |= received
        own |= by_key([(key, item) for key, item in keyed_items if key not in own])
        return [own[key] for key, _ in keyed_items]

    def _encode(self, keyed_items: KeyedItems, device: str) -> Iterator[Outcome]:
        """Each item's outcome in turn. Vectors are cached under their keys as they come."""
        with stage(f"Loading {self.name}"):
            embed = self._embedder(device)
        count = 0
        with stage(f"Encoding {self.what}") as report, self._cache().saving() as save:
            for outcomes in embed([item for _, item in keyed_items]):
                keys = (key for key, _ in keyed_items[count : count + len(outcomes)])
                new = {k: v for k, v in zip(keys, outcomes, strict=True) if not isinstance(v, str)}
                if not all(np.isfinite(vector).all() for vector in new.values()):
                    raise self._unusable("it gives numbers that are not finite")
                save(new)
                count += len(outcomes)
                report(count / len(keyed_items))
                yield from outcomes

    def _embedder(self, device_name: str) -> Embed:
        require_torch(f"Encoding {self.what}")
        from fewlabel.encode.hub.int8 import prefers_int8
        from fewlabel.runtime.devices import find_device

        device, cpu = find_device(device_name), find_device("cpu")
        if self.local and folder_revision(Path(self.name)) != self.revision:
            raise InputError(
                f"The encoder in {self.name} is missing, or has changed since this model was "
                "fitted. Put it back, or fit again with --encoder."
            )
        files = ModelFiles(self.name, None if self.local else self.revision, offline=True)
        with self._naming_faults():
            on_cpu = self._load(files, cpu) if self.local else self._load_from_hub(files, cpu)
        if device != cpu:
            return partial(spot_checked, GPU, partial(self._load, files, device), on_cpu)
        if self.name in self.built_in and prefers_int8(cpu):
            return partial(spot_checked, INT8, partial(self._load, files, cpu, int8=True), on_cpu)
        return on_cpu

    def _load_from_hub(self, offline: ModelFiles, device: torch.device) -> Embed:
        """Left to find out that the hub is down, a loader would retry for minutes, file by file."""
        online = ModelFiles(self.name, self.revision)
        try:
            is_new = online.download(self._needed_files())
        except OSError:
            with suppress(OSError):  # A copied cache does not record which files a model lacks.
                embed = self._load(offline, device)
                warn(f"The hub could not confirm that this machine has every file of {self.name}.")
                return embed
            raise
        if not is_new:
            with suppress(OSError, TypeError, ValueError):  # Some rarer file may be lacking.
                return self._load(offline, device)
        return self._load(online, device)

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # A loader raises whatever its parser or HTTP library does.
            raise self._unusable(why_unusable(error)) from error

    def _unusable(self, cause: str) -> InputError:
        commit = f" (revision {self.revision})" if self.revision and not self.local else ""
        return InputError(
            f"The model {self.name}{commit} cannot encode {self.what}: {cause}. --encoder takes "
            "the name of another model, or a folder that holds one."
        )
