import io
import os
import re
import subprocess
import sys
from contextlib import suppress

import pandas as pd
import pytest

from fewlabel.cli.terminal import print_table, say

MARKUP = "[bold red]a[/] :smile: [/x] $\\frac$"
ESCAPES = "b\x1b[2J\x1b]0;c\x07\x9b\u202e"
SPELLED_OUT = r"b\x1b[2J\x1b]0;c\x07\x9b\u202e"


def is_harmless(printed):
    return printed.replace("\n", "").isprintable()


@pytest.fixture
def odd_file(run):
    labels = [MARKUP, ESCAPES] * 3 + [""] * 6
    table = pd.DataFrame(
        {ESCAPES: labels, "x": [n % 2 * 7 + n / 9 for n in range(12)], f"{MARKUP} {ESCAPES}": ""}
    )
    table.to_json(file := "[red]data.jsonl", orient="records", lines=True)
    return file


def test_a_summary_prints_names_as_typed(run, odd_file):
    printed = run("fit", odd_file, "--method", "mixture", "--out", "[blue]out").out
    assert is_harmless(printed)
    assert all(text in printed for text in (f" {MARKUP} ", f" {SPELLED_OUT} ", "[blue]out"))


@pytest.mark.parametrize(
    "command", [["suggest"], ["compare", "--methods", "mixture", "--draws", 1]]
)
def test_notes_are_harmless(run, odd_file, command):
    printed = run(*command, odd_file).out
    assert is_harmless(printed)
    assert SPELLED_OUT in printed


def on_a_terminal(*arguments):
    """What a command prints there, less its own colours and the moves of its progress bars."""
    screen, terminal = os.openpty()
    command, printed = [sys.executable, "-m", "fewlabel", *arguments], b""
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "PYTHONUTF8": "1"}
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=environment):
        os.close(terminal)
        with suppress(OSError), io.FileIO(screen) as stream:
            while more := stream.read(4096):
                printed += more
    assert b"\x1b[?25l" in printed  # It drew bars, so it took this for a terminal.
    return re.sub(r"\x1b\[[\d;?]*[mKAhl]|\r", "", printed.decode())


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("option", ["--method=mixture", "--label=absent"], ids=["table", "error"])
def test_a_real_terminal_gets_names_as_typed_too(odd_file, option):
    printed = on_a_terminal("fit", odd_file, option)
    assert is_harmless(printed)
    assert MARKUP in printed
    assert SPELLED_OUT in printed


def test_letters_that_the_terminal_lacks_are_spelled_out(monkeypatch):
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "ascii"))
    say("差 ± 1")
    print_table(["Class"], [["é"]])
    assert stream.buffer.getvalue().split()[:3] == [rb"\u5dee", rb"\xb1", b"1"]
    assert rb"\xe9" in stream.buffer.getvalue()


def test_words_keep_their_joiners(capsys):
    say(word := "\u0645\u06cc\u200c\u0631\u0648\u0645")
    assert capsys.readouterr().out == f"{word}\n"
