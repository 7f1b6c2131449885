"""Two CPU processes on loopback."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from samples import NETWORK_METHODS, blobs

from fewlabel.training.exchange import record

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
LOOPBACK = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
ENVIRONMENT = os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}


def launch(folder, *arguments):
    command = [*TORCHRUN, *LOOPBACK, *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=300
    )


def test_a_row_drawn_twice_gets_its_last_value():
    table = torch.zeros(4)
    record(table, torch.tensor([2, 0, 2, 3, 2]), torch.tensor([1.0, 2, 3, 4, 5]))
    assert table.tolist() == [2, 0, 5, 4]


def test_every_method_stays_in_step_and_a_stopped_run_resumes_exactly(tmp_path):
    done = launch(tmp_path, Path(__file__).parent / "launched" / "in_step.py")
    assert done.returncode == 0, done.stderr
    assert done.stdout.split() == ["diverged"]
    first, second = (torch.load(tmp_path / f"process-{rank}.pt") for rank in (0, 1))
    assert len(first) == len(second) == len(NETWORK_METHODS) + 7
    for one, other in zip(first, second, strict=True):
        assert one["run"]["steps"] == other["run"]["steps"]
        modules = one["run"]["modules"], other["run"]["modules"]
        torch.testing.assert_close(*modules, rtol=0, atol=0, equal_nan=True)
        assert not torch.equal(torch.cat(one["batches"]), torch.cat(other["batches"]))
    assert {len(batch) for batch in second[-1]["batches"]} == {32 // 2, 128 // 2}

    unbroken, resumed = np.load(tmp_path / "probabilities.npy")
    assert second[-1]["first step"] == 50
    np.testing.assert_array_equal(resumed, unbroken)
    np.testing.assert_array_equal(resumed.argmax(1), blobs()[2])
