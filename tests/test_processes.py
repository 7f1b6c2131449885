"""Two CPU processes on loopback."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
from samples import NETWORK_METHODS, blobs

from fewlabel.runtime import processes
from fewlabel.training.exchange import record

TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
LOOPBACK = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
ENVIRONMENT = os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"}


def launch(folder, *arguments):
    command = [*TORCHRUN, *LOOPBACK, *map(str, arguments)]
    return subprocess.run(
        command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=300
    )


@pytest.mark.parametrize(("own", "expected"), [("10.0.0.2", "cable"), ("127.0.0.1", None)])
def test_machines_talk_on_the_interface_that_leads_to_the_first(monkeypatch, own, expected):
    interfaces = {"lo": "127.0.0.1", "radio": "192.168.0.2", "cable": "10.0.0.2"}
    addresses = {name: [SimpleNamespace(address=one)] for name, one in interfaces.items()}
    sockets = MagicMock()
    sockets.socket().__enter__().getsockname.return_value = own, 1
    monkeypatch.setattr(processes, "socket", sockets)
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: addresses)
    monkeypatch.setenv("MASTER_ADDR", "first")
    assert processes._interface_to_first() == expected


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
        assert not any(player["scaler"] for player in other["run"]["players"])
        modules = one["run"]["modules"], other["run"]["modules"]
        torch.testing.assert_close(*modules, rtol=0, atol=0, equal_nan=True)
        assert not torch.equal(torch.cat(one["batches"]), torch.cat(other["batches"]))
    assert {len(batch) for batch in second[-1]["batches"]} == {32 // 2, 128 // 2}

    unbroken, resumed = np.load(tmp_path / "probabilities.npy")
    assert second[-1]["first step"] == 50
    np.testing.assert_array_equal(resumed, unbroken)
    np.testing.assert_array_equal(resumed.argmax(1), blobs()[2])
    assert "cannot go on together" in (tmp_path / "stopped-0.txt").read_text()
    assert "another has stopped" in (tmp_path / "stopped-1.txt").read_text()


@pytest.fixture
def table(tmp_path):
    """5 labelled and 33 unlabelled rows."""
    x, y, truth = blobs(19, classes=2)
    labels = np.where(np.arange(38) < 5, y, None)
    pd.DataFrame(x).add_prefix("x").assign(label=labels).to_csv(tmp_path / "rows.csv", index=False)
    return truth


def test_two_processes_write_one_result(tmp_path, table):
    settings = ["--method", "mean-teacher", "--set", "max_steps=30"]
    done = launch(tmp_path, "-m", "fewlabel", "fit", "rows.csv", *settings)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Labelled 33 items from your 5 labels") == 1
    assert pd.read_csv(tmp_path / "fewlabel-out/predictions.csv")["label"].tolist() == list(table)
    assert len(list(tmp_path.rglob("model.json"))) == 1


@pytest.mark.parametrize("victim", [0, 1])
def test_if_one_process_is_killed_the_other_stops(tmp_path, table, victim):
    """Started as on two machines, where no one launcher watches over both."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    place = {"WORLD_SIZE": "2", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    endless = ["--method", "vat", "--set", "max_steps=1e9", "--set", "hidden=4"]
    # Checkpoints at once, as a sign that training has begun.
    program = (
        "from fewlabel import cli; from fewlabel.store.checkpoint import checkpoints; "
        "checkpoints.__wrapped__.__defaults__ = (0,); cli.main()"
    )
    both = [
        subprocess.Popen(
            [sys.executable, "-c", program, "fit", "rows.csv", *endless],
            cwd=tmp_path,
            env=ENVIRONMENT | place | {"RANK": str(rank), "LOCAL_RANK": "0"},
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in (0, 1)
    ]
    try:
        while not any(tmp_path.glob("fewlabel-out/.checkpoints/vat-*")):
            assert [process.poll() for process in both] == [None, None]
            time.sleep(0.05)
        both[victim].kill()
        _, message = both[1 - victim].communicate(timeout=60)
    finally:
        for process in both:
            process.kill()
            process.wait()
    assert both[1 - victim].returncode == 2
    assert "another has stopped" in message
    assert "Traceback" not in message
    assert not (tmp_path / "fewlabel-out/model").exists()
