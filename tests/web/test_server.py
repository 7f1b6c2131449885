import json
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from io import BytesIO
from pathlib import Path
from threading import Event

import pytest
from PIL import Image
from samples import pets, stripes

from fewlabel.cli import label
from fewlabel.dataset.dataset import read_dataset
from fewlabel.errors import InputError
from fewlabel.store.checkpoint import checkpoints_of
from fewlabel.web.changing import Sender
from fewlabel.web.server import listen
from fewlabel.workflow import learn as learning


@pytest.fixture(scope="module")
def server(serve, tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "images").mkdir()
    for number, image in enumerate(stripes(12)[0]):
        Image.fromarray(image).save(folder / "images" / f"{number}.png")
    (folder / "images" / "notes.txt").write_text("private")
    return serve(folder, "images")


def test_it_listens_on_loopback_only():
    with listen(0) as listener:
        assert listener.getsockname()[0] == "127.0.0.1"


@pytest.mark.parametrize(
    "stranger",
    [
        {"token": ""},
        {"token": "é"},
        {"headers": {"Host": "localhost.example"}},
        {"headers": {"Origin": "http://localhost:1"}},
        {"headers": {"Origin": "null"}},
    ],
)
def test_strangers_are_refused(server, stranger):
    for path, body in [
        ("/", None),
        ("/picture/0/0", None),
        ("/scripts/main.js", None),
        ("/check", {"count": 0}),
    ]:
        assert server.request(path, body, **stranger)[0] == 403
        assert server.request(path, body)[0] == 200


def test_it_serves_no_file_but_the_datas_images(server):
    assert Image.open(BytesIO(server.request("/picture/3/0")[1])).size == (16, 12)
    outside = ["/picture/12/0", "/picture/-1/0", "/picture/0/1", "/picture/../images/notes.txt"]
    for path in [
        *outside,
        "/images/notes.txt",
        "/docs",
        "/openapi.json",
        "/report",
        "/files/labels.jsonl",
        "/scripts/app.py",
        "/item/12",
    ]:
        assert server.request(path)[0] == 404


def test_bad_requests_get_a_message(server):
    item = server.json("/question")["question"]

    def answer(*names):
        return item | {"label": names, "added": names}

    for path, body, status in [
        ("/answer", answer("x" * 70_000), 413),
        ("/answer", answer(" "), 422),
        ("/answer", answer("\ud800"), 422),
        ("/answer", answer("a", "b"), 422),
        ("/answer", {"row": item["row"]}, 422),
        ("/answer", answer("a") | {"row": 99}, 409),
        ("/answer", answer("a") | {"added": []}, 409),
        ("/review", {"items": [item | {"row": -1}]}, 422),
        ("/classes/delete", {"name": "a"}, 409),
        ("/undo", {}, 422),
    ]:
        found, content = server.request(path, body)
        assert (found, type(json.loads(content)["detail"])) == (status, str)
    server.json("/write", {})
    assert "That was not saved" in server.settled()["results"]["fault"]


def test_the_pages_own_fit_keeps_checkpoints(run, monkeypatch):
    def press_the_button(app, _):
        write = next(route.endpoint for route in app.routes if route.path == "/write")
        write(Sender())
        assert reached.wait(60)

    def note_where(*arguments):
        folders.append(next(checkpoints_of(lambda: "run")).file.parent)
        reached.set()
        raise InputError("Enough")

    folders, reached = [], Event()
    monkeypatch.setattr(label, "serve", press_the_button)
    monkeypatch.setattr(learning, "learn", note_where)
    pets()[0].to_csv("pets.csv", index=False)
    run("label", "pets.csv", "--out", "o")
    assert folders == [Path("o/.checkpoints")]


def test_two_tabs_and_kills_lose_no_confirmed_answer_or_change(serve, tmp_path):
    table, truth = pets(rows=3000)
    table.drop(columns="kind").to_csv(data := tmp_path / "pets.csv", index=False)
    before, answered, changed = data.read_bytes(), [], []

    def keep_labelling(server, tab, enough, goal):
        with suppress(OSError, HTTPException):
            while True:
                item = server.json("/question", tab=tab)["question"]
                server.json("/answer", item | {"label": ["?!"], "added": ["?!"]}, tab=tab)
                answered.append(row := item["row"])
                right = server.json(f"/item/{row}") | {"label": [truth[row]]}
                server.json("/review", {"items": [right], "added": [truth[row]]}, tab=tab)
                changed.append(row)
                if len(changed) >= goal:
                    enough.set()

    for goal in (7, 40):
        server, enough = serve(tmp_path, "pets.csv"), Event()
        with ThreadPoolExecutor() as pool:
            tabs = [pool.submit(keep_labelling, server, tab, enough, goal) for tab in "ab"]
            enough.wait(60)
            server.kill()
        assert [tab.result() for tab in tabs] == [None, None]

    assert len(set(answered)) == len(answered) >= len(changed) >= 40
    saved = read_dataset(data, labels=tmp_path / "fewlabel-out/labels.jsonl").labels
    assert all(saved[answered])
    assert list(saved[changed]) == list(truth[changed])
    assert data.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_ends_without_a_traceback(serve, tmp_path):
    # A server of its own, since other tests may run after this one.
    pets()[0].to_csv(tmp_path / "pets.csv", index=False)
    server = serve(tmp_path, "pets.csv")
    server.json("/answer", server.json("/question")["question"])
    server.process.send_signal(signal.SIGINT)
    printed, _ = server.process.communicate(timeout=60)
    assert server.process.returncode == 0
    assert "Traceback" not in printed
