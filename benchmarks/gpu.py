"""Training, encoding and the neighbour search on a GPU, beside the same machine's CPU.

    python benchmarks/gpu.py [--device cuda] [--share 1] [--only training ...]

The inputs are made up. `--share` scales their sizes. Each job runs once, small, before it is timed.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from time import perf_counter

import numpy as np
import torch
from PIL import Image
from tasks import print_markdown

import fewlabel
from fewlabel.encode.image.photos import SMALL_MODEL, PhotoModel
from fewlabel.encode.text.texts import ENGLISH_MODEL, TextModel
from fewlabel.runtime.devices import find_device, low_precision

RNG = np.random.default_rng(0)
Job = Callable[[str], object]


def labels(count: int) -> np.ndarray:
    return np.where(np.arange(count) < 50, np.arange(count) % 10, -1)


def training(steps: int) -> Job:
    images = RNG.integers(0, 256, (600, 32, 32, 3), np.uint8)
    settings = {"network": "wrn-28-2", "batch_size": 64, "unlabeled_ratio": 7, "max_steps": steps}
    return lambda device: fewlabel.create("fixmatch", device=device, **settings).fit(
        images, labels(len(images))
    )


def texts(count: int) -> Job:
    words = np.array(__doc__.split())
    made_up = [" ".join(RNG.choice(words, RNG.integers(10, 60))) for _ in range(count)]
    return lambda device: TextModel(ENGLISH_MODEL)(made_up, device)


def photos(count: int) -> Job:
    folder = Path(mkdtemp())
    files = [str(folder / f"{number}.jpg") for number in range(count)]
    for file in files:
        Image.fromarray(RNG.integers(0, 256, (15, 20, 3), np.uint8)).resize((640, 480)).save(file)
    return lambda device: PhotoModel(SMALL_MODEL)(files, device)


def neighbours(count: int) -> Job:
    x = RNG.normal(size=(count := max(count, 100), 64))
    return lambda device: fewlabel.create("poisson", device=device).fit(x, labels(count))


JOBS = {
    "training": (training, 30, "FixMatch steps on WRN-28-2"),
    "neighbours": (neighbours, 300_000, "rows of 64 numbers in `poisson`"),
    "texts": (texts, 10_000, "texts encoded"),
    "photos": (photos, 1000, "photos encoded"),
}


def seconds(job: Job, device: str) -> float:
    """Every job ends with its results on the CPU, so the GPU has finished too."""
    os.environ["FEWLABEL_CACHE"] = mkdtemp()
    start = perf_counter()
    job(device)
    return perf_counter() - start


def row(name: str, device: str, share: float) -> dict[str, object]:
    make, size, what = JOBS[name]
    job = make(size := max(1, int(size * share)))
    _, _, there, on_cpu = (seconds(j, d) for j in (make(1), job) for d in (device, "cpu"))
    return {"Job": f"{size:,} {what}", "CPU": on_cpu, "GPU": there, "Times as fast": on_cpu / there}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--share", type=float, default=1)
    parser.add_argument("--only", nargs="+", choices=JOBS)
    options = parser.parse_args()
    device = find_device(options.device)
    if device.type == "cpu" and options.device == "auto":
        sys.exit("PyTorch finds no GPU on this machine.")
    card = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"{card}, {low_precision(device)}, PyTorch {torch.__version__}, in seconds")
    with TemporaryDirectory() as tempfile.tempdir:
        print_markdown(row(name, str(device), options.share) for name in options.only or JOBS)


if __name__ == "__main__":
    main()
