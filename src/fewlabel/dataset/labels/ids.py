"""Finding items by ids that have been through a spreadsheet, another system or a keyboard.

An id that matches none exactly may differ in letter case, spaces, Unicode form, the kind of slash,
or by the zeros that a spreadsheet drops. One that could then be either of two is an error, as is
one rounded to `1.23457E+11`.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

from fewlabel.io.parsing.cells import plain_number, spelling_key

# Three decimals are left alone: 1.200 may be twelve hundred.
_PADDED = re.compile(r"\+?0*(\d+)(?:[.,](?!\d{3}$)(\d*?)0*)?")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d\d|\d{15}0+")


def find_ids(ids: Sequence[str], wanted: Sequence[str]) -> list[list[int]]:
    """For each of the `wanted` ids, the positions in `ids` that it may mean."""
    found: list[list[int]] = [[] for _ in wanted]
    for key in (str, _tidy, _spelling):
        if not all(found):
            items = _positions_by(key, ids)
            found = [known or items[key(name)] for known, name in zip(found, wanted, strict=True)]
    if not all(found):
        # A file that has lost zeros may mean `007` even where there is a `7` too.
        items = _positions_by(_as_number, ids)
        for at, name in enumerate(wanted):
            if _as_number(name):
                found[at] = items[_spelling(name).replace(",", ".")] or found[at]
    return found


def _positions_by(key: Callable[[str], str], ids: Sequence[str]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, item in enumerate(ids):
        positions[key(item)].append(position)
    return positions


def _tidy(item: str) -> str:
    """The same id after a trip through pandas, Windows or macOS."""
    return plain_number(unicodedata.normalize("NFC", item).replace("\\", "/").removeprefix("./"))


def _spelling(item: str) -> str:
    """A spreadsheet keeps the `'` that we put before what would run as a formula."""
    return spelling_key(_tidy(item).lstrip("'"))


def _as_number(item: str) -> str:
    """What a spreadsheet makes of `007` or `1.10`. It never adds zeros. "" for no number."""
    number = _PADDED.fullmatch(item)
    return ".".join(filter(None, number.groups())) if number else ""


def why_not_found(name: str, positions: list[int], ids: Sequence[str]) -> str:
    """The fault of an id that means none or several `positions`, and its cure."""
    as_typed = "Give the ids as the data has them; in a spreadsheet, import them as text."
    if positions:
        return (
            f"the id {name!r} could be {ids[positions[0]]!r} or {ids[positions[1]]!r}. {as_typed}"
        )
    if _ROUNDED.fullmatch(name):
        return f"no item has the id {name!r}, which a spreadsheet may have rounded. {as_typed}"
    return (
        f"no item has the id {name!r}. The ids are like {ids[0]!r}. "
        "Correct the id, or name the column of ids with --id."
    )
