"""Categories in other spellings, and cells that list several."""

import re
from collections import Counter
from collections.abc import Collection

import pandas as pd

from fewlabel.io.parsing.cells import distinct, map_distinct, spelling_key

# As people, and spreadsheets in several languages, write them.
_YES = "1 y t yes true ja oui si sí sì sim wahr vrai verdadero verdadeiro vero waar"
_NO = "0 n f no false nein nee non não falsch faux falso onwaar"
_TRUTHS = dict.fromkeys(_YES.split(), "1") | dict.fromkeys(_NO.split(), "0")
_SEPARATOR = re.compile(r"[,;|]")
_AROUND_PARTS = " []{}'\""


def one_spelling_of_truths(values: list[str]) -> list[str]:
    """If all the values mean yes or no, the first spelling of each. Else all of them."""
    firsts = {_TRUTHS.get(value.lower()): value for value in reversed(values)}
    return sorted(firsts.values(), key=values.index) if set(firsts) == {"0", "1"} else values


def respelled(column: pd.Series, known: Collection[str]) -> pd.Series:
    """With the `known` value for each other spelling of one: `007` for `7`, `yes` for `TRUE`."""
    if set(known).issuperset(distinct(column)[1]):
        return column
    is_new = column.notna() & ~column.isin(known)
    is_yes_or_no = all(value.lower() in _TRUTHS for value in known)

    def meaning(value: str) -> str:
        if number := re.fullmatch(r"0*(\d+)(?:[.,](\d*?)0*)?", value):
            return f"{number[1]}.{number[2] or ''}".removesuffix(".")
        # Among other values, a `t` is only a letter.
        return _TRUTHS.get(value.lower(), value) if len(value) > 1 or is_yes_or_no else value

    counts = Counter(map(meaning, known))
    own = {meaning(value): value for value in known if counts[meaning(value)] == 1}
    others = map_distinct(column.fillna(""), lambda value: own.get(meaning(value), value))
    return column.mask(is_new.to_numpy(), others.array)


def listed(cell: str) -> list[str]:
    """The parts of `red; blue` or `['red', 'blue']`, each in one spelling."""
    parts = (spelling_key(part.strip(_AROUND_PARTS)) for part in _SEPARATOR.split(cell))
    return list(filter(None, parts))
