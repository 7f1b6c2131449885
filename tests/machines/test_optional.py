"""Installs without PyTorch, as on an Intel Mac, and without the decoder of HEIC photos."""

import subprocess
import sys

import pytest
from PIL import Image

from fewlabel import InputError
from fewlabel.io import images

WITHOUT_TORCH = """
from importlib.machinery import PathFinder

import numpy as np
import pandas as pd
import pytest

left_out = {"torch", "accelerate", "tokenizers", "transformers", "sentence_transformers"}
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name in left_out else find(name, *more)

import fewlabel

rng, y = np.random.default_rng(0), ["a", "b"] * 5 + [None] * 490
sizes = rng.normal(size=500) + np.tile([0, 12], 250)
fewlabel.fit(pd.DataFrame({"size": sizes, "label": y})).save("out")
assert list(fewlabel.predict("out/model", pd.DataFrame({"size": [12.5]}))["label"]) == ["b"]
glyphs = rng.random((500, 12, 12)) + sizes[:, None, None]
assert list(fewlabel.AutoClassifier().fit(glyphs, y).transduction_[-2:]) == ["a", "b"]
with pytest.raises(fewlabel.InputError, match="fixmatch needs PyTorch"):
    fewlabel.create("fixmatch")
with pytest.raises(fewlabel.InputError, match="texts needs PyTorch"):
    fewlabel.AutoClassifier().fit([f"this is the text number {n}" for n in range(500)], y)
"""


def test_without_pytorch_tables_work_and_the_rest_says_why_not(tmp_path):
    ran = subprocess.run([sys.executable, "-c", WITHOUT_TORCH], cwd=tmp_path, capture_output=True)
    assert ran.returncode == 0, ran.stderr.decode()


def test_without_its_decoder_a_heic_photo_names_what_to_install(saved, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    monkeypatch.setattr(images, "_register_heic", images._register_heic.__wrapped__)
    with pytest.raises(InputError, match=r"IMG\.HEIC.*pip install pillow-heif") as raised:
        images.open_image(saved(b"\0\0\0\x18ftypheic" + bytes(99), "IMG.HEIC"))
    assert not isinstance(raised.value, images.UnreadableImages)  # Those would be skipped.
    Image.new("RGB", (3, 2)).save(tmp_path / "converted.heic", "JPEG")
    assert images.open_image(tmp_path / "converted.heic").size == (3, 2)
