"""What the commands print. Users' text is never read as markup or control codes."""

import sys
import unicodedata
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def say(text: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(printable(text), style))


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for number, title in enumerate(header):
        table.add_column(Text(printable(title)), no_wrap=number == 0, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(str(cell))) for cell in row))
    # A pipe or a file has no width to wrap to.
    console = Console()
    (console if console.is_terminal else Console(width=200)).print(table)


def printable(text: str) -> str:
    """Control codes, and letters that the terminal's encoding lacks, are spelled out."""
    encoding = sys.stdout.encoding or "utf-8"
    harmless = "".join(c if _is_harmless(c) else repr(c)[1:-1] for c in text)
    return harmless.encode(encoding, "backslashreplace").decode(encoding)


def _is_harmless(letter: str) -> bool:
    """Persian words and many emoji hold the two joiners."""
    return letter.isprintable() or letter in "\u200c\u200d" or unicodedata.category(letter) == "Zs"


def with_spread(mean: float, deviation: float, decimals: int = 1) -> str:
    """A single draw has no deviation, which is then NaN."""
    return f"{mean:.{decimals}f}" + (f" ± {deviation:.{decimals}f}" if deviation >= 0 else "")
