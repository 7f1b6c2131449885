"""What calamine does not report of an OpenDocument workbook: merged cells and formulas.

A formula with a named range, an array or a function that Excel 2007 lacks leaves only its value in
the copy, and a note counts those.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO, Any

from lxml import etree

Area = tuple[tuple[int, int], tuple[int, int]]
"""The first and the last cell, each as a row and a column from 0."""

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_SHEET = r"\$?('(?:[^']|'')+'|[^.'\]:]*)"
_TOKEN = re.compile(
    rf"""(?P<reference>\[{_SHEET}\.([$\w]+)(?::{_SHEET}\.([$\w]+))?\])
    |(?P<function>[A-Z][\w.]*)(?=\()
    |(?P<alike>"[^"]*"|[\d.]+(?:E[-+]?\d+)?|[-+*/^&%<>=(): ])
    |.""",
    re.VERBOSE | re.DOTALL,
)
_UNLIKE_EXCELS = ("ADDRESS", "CEILING", "FLOOR", "INDIRECT")
"""These take other arguments than Excel's functions of the same names."""


@dataclass
class Extras:
    merged: list[Area] = field(default_factory=list)
    formulas: dict[tuple[int, int], str] = field(default_factory=dict)
    """By row and column, from 1."""

    def excel_formulas(self, titles: Mapping[str, str]) -> dict[tuple[int, int], str]:
        """Those that Excel has too, given its title for each sheet."""
        texts = {place: _in_excels_syntax(text, titles) for place, text in self.formulas.items()}
        return {place: text for place, text in texts.items() if text}


def read_extras(content: IO[bytes]) -> dict[str, Extras]:
    """By the sheet's name, from the workbook's `content.xml`."""
    sheets: dict[str, Extras] = {}
    top, found = 0, Extras()
    tags = (f"{_TABLE}table", f"{_TABLE}table-row")
    for _, element in etree.iterparse(content, tag=tags, resolve_entities=False, huge_tree=True):
        if element.tag == tags[0]:
            sheets[element.get(f"{_TABLE}name")], top, found = found, 0, Extras()
        else:
            _add_row(element, top, found)
            top += _count(element, "rows-repeated")
        element.clear()
    return sheets


def _in_excels_syntax(formula: str, titles: Mapping[str, str]) -> str | None:
    """`of:=SUM([$Old.A1:.A9];1)` is `SUM('Old'!A1:A9,1)`. None unless it surely means the same."""
    tokens = [_in_excel(token, titles) for token in _TOKEN.finditer(formula.removeprefix("of:="))]
    return None if None in tokens else "".join(map(str, tokens))


def _in_excel(token: re.Match[str], titles: Mapping[str, str]) -> str | None:
    from openpyxl.utils import FORMULAE

    if token["reference"]:
        sheet, first, last_sheet, last = token.group(2, 3, 4, 5)
        name = sheet.strip("'").replace("''", "'")
        if last_sheet not in (None, "", sheet) or (name and name not in titles):
            return None
        title = "'{}'!".format(titles[name].replace("'", "''")) if name else ""
        return title + first + (f":{last}" if last else "")
    if name := token["function"]:
        return name if name in FORMULAE and name not in _UNLIKE_EXCELS else None
    return "," if token[0] == ";" else token["alike"]


def _add_row(row: Any, top: int, found: Extras) -> None:
    left = 0
    for cell in row.iterchildren(etree.Element):
        if (height := _count(cell, "rows-spanned")) > 1:
            last = (top + height - 1, left + _count(cell, "columns-spanned") - 1)
            found.merged.append(((top, left), last))
        if formula := cell.get(f"{_TABLE}formula"):
            is_array = cell.get(f"{_TABLE}number-matrix-rows-spanned")
            found.formulas[top + 1, left + 1] = f"{{{formula}}}" if is_array else formula
        left += _count(cell, "columns-repeated")


def _count(element: Any, what: str) -> int:
    return int(element.get(f"{_TABLE}number-{what}", 1))
