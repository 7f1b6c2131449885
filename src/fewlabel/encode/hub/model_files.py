"""Where a pretrained model's files are: in a folder, in the hub's cache, or on the hub."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fewlabel.store.digests import digest, digest_of_file


@dataclass(frozen=True)
class ModelFiles:
    name: str
    revision: str | None
    """A commit on the hub, or None for a folder."""
    offline: bool

    def path(self, file: str) -> str:
        """Of a model on the hub."""
        from huggingface_hub import hf_hub_download

        return hf_hub_download(
            self.name, file, revision=self.revision, local_files_only=self.offline
        )

    def settings(self, file: str) -> dict[str, Any]:
        return json.loads(Path(self.path(file)).read_bytes())

    def library_options(self) -> dict[str, Any]:
        """For transformers and sentence-transformers, whose chatter this also turns off."""
        from transformers.utils import logging

        if self.revision and Path(self.name).is_dir():
            raise ValueError("a folder of that name here would be read in its place")
        logging.disable_progress_bar()
        logging.set_verbosity_error()
        return {
            "revision": self.revision,
            "local_files_only": self.offline,
            "trust_remote_code": False,
        }

    @staticmethod
    def weight_options() -> dict[str, Any]:
        """These overrule a model's settings, which could run a pickle or a kernel off the hub."""
        return {
            "weights_only": True,
            "use_kernels": False,
            "attn_implementation": None,
            "dtype": "float32",  # On most processors, weights saved in float16 run very slowly.
        }


def hub_revision(name: str) -> str:
    """The commit of the copy on this machine, or else of the hub's main branch."""
    config = _cached(name, "config.json", "main")
    config = config or ModelFiles(name, "main", not hub_has(name, "main")).path("config.json")
    return Path(config).parent.name


def are_cached(name: str, files: Iterable[str], revision: str) -> bool:
    return all(_cached(name, file, revision) for file in files)


def _cached(name: str, file: str, revision: str) -> str | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(name, file, revision=revision)
    return path if isinstance(path, str) else None


def hub_has(name: str, revision: str) -> bool:
    """One request. Left to find out that the network is down, loaders retry for minutes."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        get_hf_file_metadata(hf_hub_url(name, "config.json", revision=revision))
    except Exception:  # The classes depend on the hub's HTTP library, and all mean the same here.
        return False
    disable_progress_bars()  # Downloads follow, and their bars would garble ours.
    return True


def folder_revision(folder: Path) -> str:
    """A digest of the settings, vocabularies and weights."""
    kinds = (".json", ".txt", ".model", ".safetensors", ".bin")
    files = sorted(file for file in folder.rglob("*") if file.suffix in kinds and file.is_file())
    return digest(b"".join(map(digest_of_file, files))).hex()
