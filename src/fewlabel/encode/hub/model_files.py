"""Where a pretrained model's files are: in a folder, in the hub's cache, or on the hub."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fewlabel.arrays import Floats
from fewlabel.runtime.progress import paused
from fewlabel.store.digests import digest, digest_of_file

if TYPE_CHECKING:
    from tokenizers import Tokenizer

UNUSED_WEIGHTS = ("pooler", "mask_token", "num_batches_tracked")
"""Many a sound model is saved without these, and no vector depends on random numbers in them."""

Adapters = dict[str, tuple[Floats, Floats]]
"""What fine-tuning has changed. By a layer's name, (down, up): up @ down is added to its weight."""
LONGEST_TIMEOUT = (2**31 - 1) // 1000
"""In seconds: 24 days. The hub's client fails to connect if it is set to wait for longer."""


@dataclass(frozen=True)
class ModelFiles:
    name: str
    revision: str | None
    """A commit on the hub, or None for a folder."""
    offline: bool = False

    def __post_init__(self) -> None:
        if self.revision and not self.offline:
            from huggingface_hub import constants

            constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_TIMEOUT)

    def path(self, file: str) -> str:
        """The hub's client downloads it if need be, with its own retries and progress bar."""
        from huggingface_hub import hf_hub_download

        if self.revision is None:
            return str(Path(self.name, file))
        with paused():
            return hf_hub_download(
                self.name, file, revision=self.revision, local_files_only=self.offline
            )

    def settings(self, file: str) -> Any:
        return json.loads(Path(self.path(file)).read_bytes())

    @cached_property
    def tokenizer(self) -> Tokenizer:
        """A large one takes a second to read, so a network and its spot check share it."""
        from tokenizers import Tokenizer

        return Tokenizer.from_file(self.path("tokenizer.json"))

    def download(self, files: Iterable[str]) -> bool:
        """Whether the hub had to be asked. Its cache also remembers which files a model lacks."""
        from huggingface_hub import errors, try_to_load_from_cache

        new = [f for f in files if not try_to_load_from_cache(self.name, f, revision=self.revision)]
        for file in new:
            try:
                self.path(file)
            except errors.RepositoryNotFoundError, errors.RevisionNotFoundError:
                raise
            except OSError as error:
                # If a model needs a file that it lacks, the loader will say so.
                if _status(error) != HTTPStatus.NOT_FOUND:
                    raise
        return bool(new)

    @contextmanager
    def library_options(self) -> Iterator[dict[str, Any]]:
        """For transformers and sentence-transformers, which are quiet in here but for downloads."""
        import torch
        from transformers.utils import logging

        if self.revision and Path(self.name).is_dir():
            raise ValueError("a folder of that name here would be read in its place")
        verbosity = logging.get_verbosity()
        hook = logging.set_tqdm_hook(lambda bar, args, kw: bar(*args, **kw | {"disable": True}))
        logging.set_verbosity_error()
        try:
            with paused(), torch.random.fork_rng([]):
                yield {
                    "revision": self.revision,
                    "local_files_only": self.offline,
                    "trust_remote_code": False,
                }
        finally:
            logging.set_verbosity(verbosity)
            logging.set_tqdm_hook(hook)

    @staticmethod
    def weight_options() -> dict[str, Any]:
        """These overrule a model's settings, which could run a pickle or a kernel off the hub."""
        return {
            "weights_only": True,
            "use_kernels": False,
            "attn_implementation": None,
            "dtype": "float32",  # On most processors, weights saved in float16 run very slowly.
        }

    def load_whole(self, loader: Any, **options: Any) -> Any:
        """A model of transformers, which would fill in random numbers where weights do not fit."""
        model, report = loader.from_pretrained(
            self.name,
            output_loading_info=True,
            ignore_mismatched_sizes=True,  # Its own error only points to a log that is off.
            **self.weight_options() | options,
        )
        unfit = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
        if lacking := [key for key in unfit if not any(part in key for part in UNUSED_WEIGHTS)]:
            raise ValueError(f"its weights lack {min(lacking)} as its config.json describes it")
        return model


def hub_revision(name: str) -> str:
    """The commit of the copy on this machine, or else of the hub's main branch."""
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    config = config if isinstance(config, str) else ModelFiles(name, "main").path("config.json")
    return Path(config).parent.name


def folder_revision(folder: Path) -> str:
    """A digest of the settings, vocabularies and weights."""
    kinds = (".json", ".txt", ".model", ".safetensors", ".bin")
    files = sorted(file for file in folder.rglob("*") if file.suffix in kinds and file.is_file())
    return digest(b"".join(map(digest_of_file, files))).hex()


def why_unusable(error: BaseException) -> str:
    """The cause and the cure, from what the hub's client or a loader raised."""
    from huggingface_hub import errors

    match error:
        case errors.GatedRepoError():
            return "it is gated. Ask for access on its page, and log in with `hf auth login`"
        case errors.RepositoryNotFoundError() | errors.HFValidationError():
            return (
                "there is no such folder, and no such model on the hub. Check the spelling; for a "
                "private model, log in with `hf auth login`"
            )
        case errors.RevisionNotFoundError():
            return "the hub no longer has that revision"
        case errors.RemoteEntryNotFoundError():
            return f"it has no {Path(error.response.url.path).name}"
        case _ if status := _status(error):
            is_busy = status >= HTTPStatus.TOO_MANY_REQUESTS
            cure = "Try again later" if is_busy else "Check the name, and any mirror or proxy"
            return f"it is not on this machine, and the hub answers HTTP {status}. {cure}"
        case errors.LocalEntryNotFoundError():
            return "it is not on this machine, and the hub cannot be reached. Check the network"
    return str(error).strip().partition("\n")[0][:200].rstrip(".")


def _status(error: BaseException) -> int | None:
    """The hub's answer. A mirror's may come wrapped in an error about the cache."""
    response = getattr(error, "response", getattr(error.__cause__, "response", None))
    return None if response is None else response.status_code
