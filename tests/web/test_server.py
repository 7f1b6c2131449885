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
from fewlabel.store.checkpoint import checkpoints_of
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
        {"token": "%C3%A9"},
        {"headers": {"Host": "localhost.example"}},
        {"headers": {"Origin": "http://localhost:1"}},
        {"headers": {"Origin": "null"}},
    ],
)
def test_strangers_are_refused(server, stranger):
    for path, body in [("/", None), ("/picture/0/0", None), ("/progress", None), ("/next", {})]:
        assert server.request(path, body, **stranger)[0] == 403
        assert server.request(path, body)[0] == 200


def test_it_serves_no_file_but_the_datas_images(server):
    assert Image.open(BytesIO(server.request("/picture/3/0")[1])).size == (16, 12)
    outside = ["/picture/12/0", "/picture/-1/0", "/picture/0/1", "/picture/../images/notes.txt"]
    for path in [*outside, "/images/notes.txt", "/docs", "/openapi.json", "/report"]:
        assert server.request(path)[0] == 404


def test_bad_requests_get_a_message(server):
    row = server.post("/next")["question"]["row"]
    for path, body, status in [
        ("/answer", {"row": row, "label": "x" * 70_000}, 413),
        ("/answer", {"row": row, "label": " "}, 422),
        ("/answer", {"row": row}, 422),
        ("/answer", {"row": 99, "label": "a"}, 422),
        ("/undo", {"row": row}, 409),
        ("/write", {}, 422),
    ]:
        found, content = server.request(path, body)
        assert (found, type(json.loads(content)["detail"])) == (status, str)


def test_the_pages_own_fit_keeps_checkpoints(run, monkeypatch):
    def press_the_button(app, _):
        write = next(route.endpoint for route in app.routes if route.path == "/write")
        with ThreadPoolExecutor() as pool:
            pool.submit(write).result()

    def note_where(*arguments):
        folders.append(next(checkpoints_of(lambda: "run")).file.parent)
        return learn(*arguments)

    folders, learn = [], learning.learn
    monkeypatch.setattr(label, "serve", press_the_button)
    monkeypatch.setattr(learning, "learn", note_where)
    pets()[0].to_csv("pets.csv", index=False)
    run("label", "pets.csv", "--out", "o")
    assert folders == [Path("o/.checkpoints")]


def test_two_tabs_and_kills_lose_no_confirmed_label(serve, tmp_path):
    table, truth = pets(rows=3000)
    table.drop(columns="kind").to_csv(data := tmp_path / "pets.csv", index=False)
    before, confirmed = data.read_bytes(), []

    def keep_labelling(server, enough, goal):
        with suppress(OSError, HTTPException):
            question = server.post("/next")["question"]
            while True:
                row = question["row"]
                question = server.post("/answer", row=row, label=truth[row])["question"]
                confirmed.append(row)
                if len(confirmed) >= goal:
                    enough.set()

    for goal in (7, 60):
        server, enough = serve(tmp_path, "pets.csv"), Event()
        with ThreadPoolExecutor() as pool:
            tabs = [pool.submit(keep_labelling, server, enough, goal) for _ in range(2)]
            enough.wait(60)
            server.kill()
        assert [tab.result() for tab in tabs] == [None, None]

    assert len(set(confirmed)) == len(confirmed) >= 60
    saved = read_dataset(data, labels=tmp_path / "fewlabel-out/labels.jsonl").labels
    assert list(saved[confirmed]) == list(truth[confirmed])
    assert data.read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send Ctrl-C to one process")
def test_ctrl_c_ends_without_a_traceback(server):
    server.post("/skip", row=server.post("/next")["question"]["row"])
    server.process.send_signal(signal.SIGINT)
    printed, _ = server.process.communicate(timeout=60)
    assert server.process.returncode == 0
    assert "Traceback" not in printed
