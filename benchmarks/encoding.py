"""The time to encode texts and photos, beside plain sentence-transformers and transformers.

    python benchmarks/encoding.py DATA_FOLDER [--device cpu]

No item repeats and the cache is empty. Our time includes loading the weights, hashing the items and
saving the vectors; the plain libraries have loaded their model beforehand. The column "float32" is
ours with neither 16 nor 8 bits. The second table is of a new process and a single item.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from PIL import Image
from sentence_transformers import SentenceTransformer
from tasks import print_markdown
from transformers import AutoImageProcessor, AutoModel
from transformers.utils import logging

from fewlabel.arrays import Floats
from fewlabel.encode.image.photos import LARGER_MODEL, SMALL_MODEL, PhotoModel
from fewlabel.encode.reduce import unit_rows
from fewlabel.encode.text.texts import ENGLISH_MODEL, MULTILINGUAL_MODEL, TextModel
from fewlabel.runtime.devices import find_device

BATCH_SIZE = 32  # As in sentence-transformers.
CAMERA = (4000, 3000)
FIRST_VECTOR = {
    "text": (
        "from fewlabel.encode.text.texts import TextModel as M\n"
        "M({name!r})([{item!r}], {device!r})",
        "from sentence_transformers import SentenceTransformer as M\n"
        "M({name!r}, device={device!r}).encode([{item!r}])",
    ),
    "photo": (
        "from fewlabel.encode.image.photos import PhotoModel as M\n"
        "M({name!r})([{item!r}], {device!r})",
        "from transformers import AutoImageProcessor as P, AutoModel as M; from PIL import Image\n"
        "pixels = P.from_pretrained({name!r})(Image.open({item!r}), return_tensors='pt')\n"
        "M.from_pretrained({name!r}).to({device!r})(**pixels.to({device!r}))",
    ),
}


def plain_texts(name: str, device: str) -> Callable[[list[str]], Floats]:
    return SentenceTransformer(name, device=device).encode


def plain_photos(name: str, device: str) -> Callable[[list[str]], Floats]:
    # Squeezed as ours are, and not cropped, so that the vectors can be compared.
    size = {"height": 224, "width": 224}
    processor = AutoImageProcessor.from_pretrained(name, size=size, do_center_crop=False)
    model = AutoModel.from_pretrained(name).to(device)

    @torch.inference_mode()
    def encode(paths: list[str]) -> Floats:
        vectors = []
        for at in range(0, len(paths), BATCH_SIZE):
            images = [Image.open(path).convert("RGB") for path in paths[at : at + BATCH_SIZE]]
            vectors.append(model(**processor(images, return_tensors="pt").to(device)).pooler_output)
        return torch.cat(vectors).cpu().numpy()

    return encode


def texts_of(folder: Path, name: str) -> list[str]:
    texts = pd.read_csv(folder / "text" / f"{name}.csv.gz")["text"].drop_duplicates()
    return texts.sample(frac=1, random_state=0).tolist()


def as_from_a_camera(paths: list[str], folder: Path) -> list[str]:
    """Enlarged, with a sensor's noise, which accounts for most of such a file."""
    noise = np.random.default_rng(0).integers(-8, 9, (*CAMERA[::-1], 1), np.int16)
    copies = [str(folder / f"{number}.jpg") for number in range(len(paths))]
    for path, copy in zip(paths, copies, strict=True):
        pixels = np.asarray(Image.open(path).convert("RGB").resize(CAMERA)) + noise
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(copy, quality=90)
    return copies


def timed(work: Callable[[], Floats]) -> tuple[float, Floats]:
    with TemporaryDirectory() as cache, patch.dict(os.environ, FEWLABEL_CACHE=cache):
        start, result = perf_counter(), work()
        return perf_counter() - start, result


def throughput(what: str, name: str, items: list[str], device: str) -> dict[str, object]:
    is_photo = name in (SMALL_MODEL, LARGER_MODEL)
    plain = (plain_photos if is_photo else plain_texts)(name, device)
    ours = partial((PhotoModel if is_photo else TextModel)(name), device=device)
    plain(items[:2])
    plain_seconds, expected = timed(lambda: plain(items))
    seconds, vectors = timed(lambda: ours(items))
    with (
        patch("fewlabel.encode.hub.layers.low_precision", return_value=None),
        patch("fewlabel.encode.hub.int8.prefers_int8", return_value=False),
    ):
        float32_seconds, _ = timed(lambda: ours(items))
    return {
        "Items": f"{len(items):,} {what}",
        "Model": name.partition("/")[2],
        "Plain, s": plain_seconds,
        "Ours, s": seconds,
        "Ratio": plain_seconds / seconds,
        "Ratio in float32": plain_seconds / float32_seconds,
        "Least cosine": f"{(unit_rows(vectors) * unit_rows(expected)).sum(1).min():.4f}",
    }


def first_vectors(photo: str, device: str) -> Iterator[dict[str, object]]:
    for kind, name, item in (("text", ENGLISH_MODEL, "A text"), ("photo", SMALL_MODEL, photo)):
        programs = (code.format(name=name, item=item, device=device) for code in FIRST_VECTOR[kind])
        run = partial(subprocess.run, check=True, capture_output=True)
        ours, plain = (timed(partial(run, [sys.executable, "-c", code]))[0] for code in programs)
        yield {"First vector": kind, "Plain, s": plain, "Ours, s": ours, "Ratio": plain / ours}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="auto")
    options = parser.parse_args()
    folder, device = options.folder, str(find_device(options.device))
    logging.disable_progress_bar()

    news = texts_of(folder, "ag_news")
    # The plain library drops what follows a model's limit, so all of these are within it.
    articles = [" ".join(news[at : at + 8])[:1500] for at in range(0, 8 * 64, 8)]
    reviews = [text[:100] for text in texts_of(folder, "zh_waimai")[:1000]]
    photos = sorted(map(str, folder.glob("photos/flowers/*/*.jpg")))
    photos = np.random.default_rng(0).permutation(photos).tolist()
    with TemporaryDirectory() as scratch:
        cases = [
            ("short texts", ENGLISH_MODEL, texts_of(folder, "banking77")[:1500]),
            ("long texts", ENGLISH_MODEL, articles),
            ("Chinese texts", MULTILINGUAL_MODEL, reviews),
            ("small photos", SMALL_MODEL, photos[:96]),
            ("small photos", LARGER_MODEL, photos[:32]),
            ("JPEGs of 12 megapixels", SMALL_MODEL, as_from_a_camera(photos[:24], Path(scratch))),
        ]
        print_markdown(throughput(*case, device) for case in cases)
    print()
    print_markdown(first_vectors(photos[0], device))


if __name__ == "__main__":
    main()
