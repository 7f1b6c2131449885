"""Run by torchrun, as if on two machines: each has its own cache, and the second lacks a file."""

import json
import os
from pathlib import Path

import numpy as np

from fewlabel.encode.hub.pretrained import Pretrained
from fewlabel.runtime.processes import distributed

RANK = os.environ["RANK"]
os.environ["FEWLABEL_CACHE"] = f"cache-{RANK}"
seen = []


class Doubling(Pretrained):
    what = "numbers"

    def _needed_files(self):
        return []

    def _load(self, files, device):
        import __main__  # This process's own, not the one that the class was sent from.

        def embed(numbers):
            __main__.seen += numbers
            lacking = {4, 5} if __main__.RANK == "1" else {4}
            yield ["missing" if n in lacking else np.array([n, 2 * n], "f") for n in numbers]

        return embed


def program():
    Path("model").mkdir()
    numbers = [0, 1, 2, 3, 4, 5, 6, 1]
    keys = [bytes([number]) * 32 for number in numbers]
    vectors, failures = Doubling("model")._vectors(keys, numbers, "cpu")
    assert failures == {4: "missing"}
    assert np.delete(vectors, 4, 0).tolist() == [[n, 2 * n] for n in numbers if n != 4]
    Doubling("model")._vectors(keys, numbers, "cpu")


distributed(program)
Path(f"seen-{RANK}.json").write_text(json.dumps(seen))
