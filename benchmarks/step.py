"""The time of one training step with 64 labelled and 448 unlabelled images, augmentation included.

    python benchmarks/step.py --net small --usb "PYTHON SCRIPT"    # FixMatch beside USB
    python benchmarks/step.py --net small --methods vat mixmatch

The images are random, 32 x 32 and in colour. `--usb` is a command that times the same step in USB
(PyPI: semilearn). It gets --net, --steps and --device, and prints JSON with `total_s`.
"""

import argparse
import json
import shlex
import subprocess
from statistics import median
from time import perf_counter

import numpy as np
import torch
from torch import nn

import fewlabel
from fewlabel.reproduce.recipes import FIXMATCH
from fewlabel.training import loop

WARM_UP = 2


def small() -> nn.Module:
    """Three stages of two convolutions, passed in as any user's module would be."""
    layers: list[nn.Module] = []
    for before, width in ((3, 32), (32, 64), (64, 128)):
        for inputs in (before, width):
            convolution = nn.Conv2d(inputs, width, 3, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
        layers.append(nn.MaxPool2d(2) if width < 128 else nn.AdaptiveAvgPool2d(1))
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(128, 10))


def seconds_a_step(method: str, options: argparse.Namespace, precision: str) -> float:
    starts, progress = [], loop.Plan.progress

    def timed(plan: loop.Plan, step: int, seconds: float) -> float:
        if options.device != "cpu":
            torch.accelerator.synchronize()
        starts.append(perf_counter())
        return progress(plan, step, seconds)

    model = fewlabel.create(method, device=options.device, precision=precision, random_state=0)
    settings = FIXMATCH | {
        "network": small() if options.net == "small" else "wrn-28-2",
        "augment": "flip+shift",
        "strong_augment": "flip+shift+randaugment+cutout",
        "max_steps": WARM_UP + options.steps,
    }
    model.set_params(**{key: settings[key] for key in settings.keys() & model.get_params().keys()})
    images = np.random.default_rng(0).integers(0, 256, (600, 32, 32, 3), np.uint8)
    loop.Plan.progress = timed
    model.fit(images, np.where(np.arange(600) < 100, np.arange(600) % 10, -1))
    loop.Plan.progress = progress
    return median(np.diff(starts)[WARM_UP:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--net", choices=("small", "wrn"), default="small")
    parser.add_argument("--methods", nargs="+", default=["fixmatch"])
    parser.add_argument("--steps", type=int, default=5)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--usb", metavar="COMMAND")
    options = parser.parse_args()
    if not options.usb:
        for method in options.methods:
            print(f"{method}: {seconds_a_step(method, options, 'auto'):.3f} s", flush=True)
        return
    shared = ["--net", options.net, "--steps", str(options.steps), "--device", options.device]
    printed = subprocess.check_output(
        [*shlex.split(options.usb), *shared], stderr=subprocess.DEVNULL
    )
    usb = json.loads(printed)["total_s"]
    print(f"USB: {usb:.3f} s")
    for precision in ("auto", "float32"):
        ours = seconds_a_step("fixmatch", options, precision)
        print(f"fixmatch, precision {precision}: {ours:.3f} s, {usb / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
