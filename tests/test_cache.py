"""The vector cache, under kills, other runs, damage and lack of room."""

import sqlite3
import subprocess
import sys

import numpy as np
import pytest

from fewlabel.encode.hub.pretrained import Pretrained
from fewlabel.store.cache import VectorCache
from fewlabel.store.digests import digest

NUMBERS = list(range(200))


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEWLABEL_CACHE", str(tmp_path / "cache"))


class Counting(Pretrained):
    """A number's vector is that number many times. `encoded` lists those not found in the cache."""

    what, name, local, revision, recipe = "numbers", "counting", False, "first", 2
    _needed_files = _load = None

    def __init__(self, before_each=lambda number: None):
        self.before_each, self.encoded = before_each, []

    def _embedder(self, device):
        def embed(numbers):
            for number in numbers:
                self.before_each(number)
                self.encoded.append(number)
                yield [np.full(64, number, np.float32)]

        return embed

    def check(self, numbers=NUMBERS):
        vectors, _ = self._vectors((digest(b"%d" % n) for n in numbers), numbers, "cpu")
        assert vectors.tolist() == [[number] * 64 for number in numbers]
        return self.encoded


def start(code):
    """Another process, which saves after every item."""
    prelude = f"""
import runpy, fewlabel.store.cache
fewlabel.store.cache.SECONDS_BETWEEN_SAVES = 0
Counting = runpy.run_path({__file__!r})["Counting"]
"""
    pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
    return subprocess.Popen([sys.executable, "-c", prelude + code], text=True, **pipes)


def test_each_distinct_item_is_encoded_once():
    assert Counting().check([5, 3, 5, 0, 3]) == [5, 3, 0]
    assert Counting().check([7, 0, 7, 5]) == [7]


@pytest.mark.parametrize("change", [{"revision": "second"}, {"recipe": 1}, {"name": "other"}])
def test_another_model_does_not_get_these_vectors(change):
    Counting().check([1])
    other = Counting()
    vars(other).update(change)
    assert other.check([1]) == [1]


def test_an_interrupted_run_keeps_all_that_it_had_done():
    def interrupt(number):
        if number == 150:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Counting(interrupt).check()
    assert Counting().check() == NUMBERS[150:]


def test_two_runs_share_a_cache_and_a_killed_one_is_carried_on():
    wait = "print(flush=True); input(); "
    with (
        start(wait + "Counting().check(list(range(100))[::-1])") as finishing,
        start(
            wait + "Counting(lambda n: n == 150 and (print(flush=True), input())).check()"
        ) as cut,
    ):
        for process in (finishing, cut):
            process.stdout.readline()
        for process in (finishing, cut):
            print(file=process.stdin, flush=True)
        cut.stdout.readline()
        cut.kill()
    assert finishing.returncode == 0
    assert Counting().check() == NUMBERS[150:]


@pytest.mark.parametrize("seed", range(30))
def test_a_damaged_cache_gives_no_wrong_vector_and_mends_itself(seed):
    Counting().check()
    file, rng = Counting()._cache().file, np.random.default_rng(seed)
    content = np.fromfile(file, np.uint8)
    places = rng.integers(0, 4096 if seed % 3 == 0 else len(content), 200)
    content[places] = rng.integers(0, 256, 200)
    content[: rng.integers(len(content)) if seed % 5 == 4 else None].tofile(file)
    for _ in range(2):
        Counting().check()
    assert Counting().check() == []


@pytest.mark.parametrize("fault", ["query_only = ON", "max_page_count = 1"])
def test_a_read_only_cache_or_a_full_disk_does_not_lose_the_run(monkeypatch, fault):
    Counting().check(NUMBERS[:50])
    connect = sqlite3.connect

    def faulty(*arguments, **options):
        database = connect(*arguments, **options)
        database.execute(f"PRAGMA {fault}")
        return database

    monkeypatch.setattr(sqlite3, "connect", faulty)
    with pytest.warns(UserWarning, match="(readonly|full).*FEWLABEL_CACHE") as warned:
        assert Counting().check() == NUMBERS[50:]
    assert len(warned) == 1


def test_a_cache_folder_that_cannot_be_made_does_not_lose_the_run(tmp_path):
    (tmp_path / "cache").write_text("a file")
    with pytest.warns(UserWarning, match="cannot be saved"):
        assert Counting().check() == NUMBERS
    assert list(VectorCache("any").get([b"key"])) == [None]
