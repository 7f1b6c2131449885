"""Folders of images.

Images are found by their extension in any letter case, or else by their content. Hidden files,
`Thumbs.db`, `__MACOSX`, recycle bins and folders called `fewlabel-*` are skipped. A symbolic link
is followed unless it leads back up, or from inside a class to a folder that is listed already.
"""

import os
import unicodedata
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path

import pandas as pd

from fewlabel.errors import InputError
from fewlabel.io.file_names import legible
from fewlabel.io.images import IMAGE_SUFFIXES, is_image
from fewlabel.io.limits import MAX_ROWS, check_limit
from fewlabel.io.parsing.cells import STR, spelling_key
from fewlabel.io.readers import read_table
from fewlabel.labels import UNLABELED_WORDS

_CLUTTER = {
    *("thumbs.db", "ehthumbs.db", "desktop.ini", "$recycle.bin", "system volume information"),
    *("__macosx", "icon\r", "@eadir", "#recycle", "lost+found"),
}
OUR_RESULTS = "fewlabel-"
_SPLITS = {
    *("train", "training", "val", "valid", "validation", "dev"),
    *("test", "testing", "eval", "evaluation", "extra"),
}
_METADATA = ("metadata.csv", "metadata.jsonl", "metadata.parquet")


def list_images(folder: Path, notes: list[str]) -> list[str]:
    """The path inside `folder` of each image at any depth, sorted."""
    images: list[str] = []
    others: list[str] = []
    for name in _files(folder):
        # Downloads often lack an extension, or have one like `.jpg_large`.
        is_one = name.lower().endswith(IMAGE_SUFFIXES) or is_image(folder / name)
        (images if is_one else others).append(name)
        check_limit(folder, len(images) + len(others), MAX_ROWS, "files")
    if not images:
        raise InputError(
            f"{folder} holds no images. Give a folder of JPEG, PNG, WebP or TIFF files, or a table."
        )
    if others:
        kinds = {Path(name).suffix.lower(): legible(name) for name in sorted(others, reverse=True)}
        examples = ", ".join(map(repr, sorted(kinds.values())[:5]))
        notes.append(f"Files that are not images were skipped ({len(others):,}): {examples}.")
    return sorted(images)


def _files(root: Path) -> Iterator[str]:
    """Links are followed last, so that a folder is listed where it really is."""
    listed: set[Path] = set()
    waiting = deque([(root, "")])
    while waiting:
        folder, prefix = waiting.popleft()
        real = folder.resolve()
        if prefix and folder.is_symlink():
            leads_up = any(f.resolve().is_relative_to(real) for f in (root, folder.parent))
            # At the top a link names a class. Further down it would give one class another's.
            if leads_up or (real in listed and folder.parent != root):
                continue
        listed.add(real)
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name.lower() in _CLUTTER:
                continue
            if not (Path(entry).is_dir() if entry.is_symlink() else entry.is_dir()):
                yield prefix + entry.name
            elif not entry.name.startswith(OUR_RESULTS):
                add = waiting.append if entry.is_symlink() else waiting.appendleft
                add((Path(entry), f"{prefix}{entry.name}/"))


def folder_labels(images: list[str]) -> pd.Series:
    """Each image's top folder, or "" if it is loose or in `unlabeled/`.

    Folders that hold everything, and splits such as `train/` and `test/`, are no classes.
    """
    folders = [image.split("/")[:-1] for image in images]
    folders = [[] if path and _key(path[0]) in UNLABELED_WORDS else path for path in folders]
    while len({tuple(path[:1]) for path in folders}) == 1 and min(map(len, folders)) > 1:
        folders = [path[1:] for path in folders]
    tops = {_key(path[0]) for path in folders if path}
    holds_folders = any(len(path) > 1 and _key(path[0]) in _SPLITS for path in folders)
    # One sign is not enough: `train/` beside `bus/` is a class.
    if sum([len(tops & _SPLITS) > 1, tops <= _SPLITS, holds_folders]) > 1:
        folders = [path[1:] for path in folders]
    return pd.Series(list(map(_class_of, folders)), dtype=STR)


def metadata_files(folder: Path) -> list[Path]:
    """The tables in which Hugging Face's `imagefolder` lists the labels of a folder or a split."""
    places = [folder, *(inner for inner in folder.iterdir() if inner.name.lower() in _SPLITS)]
    files = sorted(place / name for place in places for name in _METADATA)
    return [file for file in files if file.is_file() and "label" in read_table(file).cells]


def only_keep_order(images: list[str], folders: pd.Series, classes: Collection[str]) -> bool:
    """Whether the top folders, like `2023/` and `2024/`, have nothing to do with `classes`."""
    names = set(map(spelling_key, folders.unique())) - {""}
    tops = {_key(image.partition("/")[0]) for image in images}
    unrelated = names.isdisjoint(map(spelling_key, classes)) and tops.isdisjoint(UNLABELED_WORDS)
    return bool(names) and unrelated


def _key(name: str) -> str:
    return name.strip().lower()


def _class_of(folders: list[str]) -> str:
    names = [unicodedata.normalize("NFC", name).strip() for name in folders]
    if names and names[0].lower() in ("labeled", "labelled"):
        names = names[1:]
    return "" if not names or names[0].lower() in UNLABELED_WORDS else names[0]
