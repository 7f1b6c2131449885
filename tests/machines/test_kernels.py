"""GPUs and releases of PyTorch that do not behave as this machine's do."""

from time import sleep
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file
from torch.nn import functional

from fewlabel import FewlabelWarning
from fewlabel.encode.hub import int8, layers
from fewlabel.encode.hub.model_files import ModelFiles
from fewlabel.encode.hub.pretrained import Pretrained
from fewlabel.runtime import devices
from fewlabel.store.digests import digest

NUMBERS = range(12)
needs_x86 = pytest.mark.skipif(
    "AVX" not in torch.backends.cpu.get_cpu_capability(), reason="needs x86"
)


def right(number):
    return np.eye(12, dtype=np.float32)[number]


def no_kernel(number):
    raise NotImplementedError("no such operator")


class OneHot(Pretrained):
    """Six numbers make a batch. The first number stands for an unreadable photo."""

    what, built_in, _needed_files = "numbers", (), None

    def _load(self, files, device, int8=False):
        vector = right if device.type == "cpu" and not int8 else self.quickly
        return lambda numbers: (
            [vector(number) if number else "unreadable" for number in numbers[at : at + 6]]
            for at in range(0, len(numbers), 6)
        )

    def encode(self, device):
        return self._vectors((digest(b"%d" % n) for n in NUMBERS), NUMBERS, device)[0][1:]


@pytest.fixture
def model(monkeypatch, tmp_path):
    monkeypatch.setenv("FEWLABEL_CACHE", str(tmp_path))
    monkeypatch.setattr(devices, "find_device", torch.device)
    return OneHot(tmp_path)


FAULTS = [lambda n: right(n if n < 3 else 1), lambda n: right(n) * np.nan, no_kernel]


@pytest.mark.parametrize("in_8_bits", FAULTS)
def test_faulty_8_bit_arithmetic_gives_way_to_floats(model, monkeypatch, in_8_bits):
    monkeypatch.setattr(int8, "prefers_int8", lambda device: True)
    model.quickly, model.built_in = in_8_bits, (model.name,)
    with pytest.warns(FewlabelWarning, match="cannot run in 8 bits"):
        assert (model.encode("cpu") == np.eye(12)[1:]).all()


@pytest.mark.parametrize("is_built_in", [True, False])
def test_only_built_in_models_run_in_8_bits(model, monkeypatch, is_built_in):
    monkeypatch.setattr(int8, "prefers_int8", lambda device: True)
    model.quickly, model.built_in = lambda n: right(n) + 0.01, (model.name,) * is_built_in
    assert model.encode("cpu") == pytest.approx(np.eye(12)[1:] + 0.01 * is_built_in)


@pytest.mark.parametrize("on_gpu", FAULTS)
def test_a_faulty_gpu_gives_way_to_the_cpu_and_leaves_nothing_in_the_cache(model, on_gpu):
    model.quickly = on_gpu
    with pytest.warns(FewlabelWarning, match="GPU cannot run the encoder.*so the CPU did"):
        assert (model.encode("mps") == np.eye(12)[1:]).all()
    assert (model.encode("cpu") == np.eye(12)[1:]).all()


@pytest.mark.filterwarnings("error::fewlabel.FewlabelWarning")
def test_a_gpu_that_only_rounds_does_all_the_work(model):
    model.quickly = lambda number: right(number) + 0.001
    assert model.encode("mps") == pytest.approx(np.eye(12)[1:] + 0.001)


@pytest.mark.parametrize(("photos", "first"), [(1, 1), (3, 1), (3, None)])
def test_attention_gets_the_plain_strides_that_mps_assumes(monkeypatch, photos, first):
    seen = []

    def attention(query, key, value, *_, **__):
        seen.extend(x.stride() == torch.empty(x.shape).stride() for x in (query, key, value))
        return query

    monkeypatch.setattr(layers, "low_precision", lambda device: None)
    monkeypatch.setattr(functional, "scaled_dot_product_attention", attention)
    attend = layers.Attention(layers.Linear(torch.rand(24, 8, device="meta"), None), heads=2)
    attend(torch.rand(photos, 5, 8, device="meta"), first=first)
    assert seen == [True] * 3


def test_weights_reach_a_device_that_safetensors_does_not_know(tmp_path):
    config = transformers.BertConfig(hidden_size=12, num_hidden_layers=1, vocab_size=5)
    transformers.BertModel(config).save_pretrained(tmp_path)
    with pytest.raises(Exception, match="meta"):
        load_file(tmp_path / "model.safetensors", "meta:0")
    stored = layers.Checkpoint(ModelFiles(str(tmp_path), None), torch.device("meta:0"))
    assert all(weight.is_meta for weight in stored.weights.values())


CHANGED_CALLS = {
    "removed": {},
    "other arguments": {"_reorder_linear_weight": lambda weight: weight},
    "another meaning": {
        "_reorder_linear_weight": lambda weight, rows: weight,
        "_linear_pointwise": lambda x, weight, *_: x @ weight.T,
    },
}


@pytest.mark.parametrize("change", CHANGED_CALLS)
def test_a_change_to_pytorchs_private_calls_breaks_nothing(monkeypatch, change):
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace(**CHANGED_CALLS[change]))
    monkeypatch.setattr(layers, "has_onednn", layers.has_onednn.__wrapped__)
    weight, bias, x = torch.rand(4, 8), torch.rand(4), torch.rand(2, 8)
    expected = functional.gelu(x @ weight.T + bias)
    assert torch.allclose(layers.Linear(weight, bias, gelu=True)(x), expected)


@needs_x86
def test_this_pytorch_still_has_the_quick_calls():
    assert layers.has_onednn(torch.device("cpu"))
    assert int8._passes_trial()


CHANGED_INT8_CALLS = {
    "removed": lambda product: None,
    "another meaning": lambda product: lambda *arguments: 1.1 * product(*arguments),
    "slow": lambda product: lambda *arguments: sleep(0.1) or product(*arguments),
}


@needs_x86
@pytest.mark.parametrize("change", CHANGED_INT8_CALLS)
def test_8_bit_calls_that_are_gone_wrong_or_slow_are_not_used(monkeypatch, change):
    changed = CHANGED_INT8_CALLS[change](torch.ops.onednn.qconv_pointwise)
    monkeypatch.setattr(torch.ops.onednn, "qconv_pointwise", changed)
    assert not int8._passes_trial.__wrapped__()


@needs_x86
@pytest.mark.parametrize("gelu", [False, True])
def test_8_bits_neither_saturate_nor_let_one_token_coarsen_another(gelu):
    torch.manual_seed(0)
    weight, bias, x = torch.randn(32, 64), torch.randn(32), torch.randn(6, 64)
    weight[0], weight[1], weight[2] = 1, -1, 0
    x[0], x[1], x[2], x[3] = 0, 3, (torch.arange(64) > 0).float(), 1e4 * x[3]
    layer, expected = int8.Int8Linear(weight, bias, gelu), x @ weight.T + bias
    expected = functional.gelu(expected) if gelu else expected
    assert ((layer(x) - expected).norm(dim=1) < 0.03 * expected.norm(dim=1)).all()
    assert torch.allclose(layer(x)[4:], layer(x[4:]), atol=1e-5)
