"""Finding columns by name, and the table in the one form that encoders take."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from itertools import count

import pandas as pd

from fewlabel.dataset.schema import Kind
from fewlabel.errors import InputError, unknown_name, warn
from fewlabel.io.parsing.cells import name_key
from fewlabel.io.parsing.locale import Locale, LocaleEvidence
from fewlabel.io.parsing.values import ValueReader
from fewlabel.io.table import HEAD_ROWS, Form

_FIRST_OF_VECTOR = re.compile(r"(|.*\D)0")


def named(columns: Iterable[str], names: Collection[str]) -> list[str]:
    """The columns that go by one of these names."""
    keys = {name_key(name) for name in names}
    return [column for column in columns if name_key(column) in keys]


def find_column(name: object, columns: Iterable[object]) -> str:
    """The column called `name`, give or take letter case, spaces and underscores."""
    return find_columns([str(name)], columns)[0]


def find_columns(names: Collection[str], columns: Iterable[object]) -> list[str]:
    """`find_column` for each name. No column serves two of them."""
    columns = [str(column) for column in columns]
    counts, wanted = Counter(columns), set(names)
    loose = defaultdict(list)
    for column in columns if wanted - set(counts) else ():
        if column not in wanted:
            loose[name_key(column)].append(column)
    found = []
    for name in names:
        matches = [name] * counts[name] or loose.pop(name_key(name), [])
        if not matches:
            raise unknown_name("column", name, columns)
        if len(matches) > 1:
            raise InputError(f"{len(matches)} columns are called {name!r}. Give each its own name.")
        found.append(matches[0])
    return found


def how_to_keep(name: object) -> str:
    typed = name if re.fullmatch(r"[\w.]+", str(name)) else f'"{name}"'
    return f"To learn from it as it is, use --keep {typed}."


def vector_widths(columns: Iterable[object]) -> dict[str, int]:
    """The length of each run of columns such as `v.0`, `v.1`, by what comes before the number."""
    names = set(map(str, columns))
    firsts = (first[1] for name in names if (first := _FIRST_OF_VECTOR.fullmatch(name)))
    return {stem: next(n for n in count() if f"{stem}{n}" not in names) for stem in sorted(firsts)}


def check_vector_widths(
    columns: Iterable[object], kinds: Collection[str], learned: Locale | None
) -> None:
    """The first 8 numbers of a longer vector are no vector of 8."""
    needed = {stem: width for stem, width in vector_widths(kinds).items() if width > 1}
    if not (learned and needed):
        return
    for stem, width in vector_widths(columns).items():
        if stem not in needed:
            continue
        # An older model kept no widths. Its `v.0` was from a vector, but its `x0` need not be.
        most = learned.widths.get(stem, needed[stem] if stem.endswith(".") else width)
        if not needed[stem] <= width <= most:
            raise InputError(
                f"The model takes vectors of {needed[stem]} numbers, from column '{stem}0' on, but "
                f"these have {width}. Make them as those that it learned from were made."
            )


def conform(
    frame: pd.DataFrame,
    kinds: Mapping[str, Kind],
    learned: Locale | None = None,
    *,
    tell: Callable[[str], None] = warn,
) -> pd.DataFrame:
    """Just the columns in `kinds`, in that order, each in the one form of its kind.

    Where the table does not settle a cell such as `1.234`, the locale that was `learned` from
    an earlier one does. `tell` hears of each column with stray cells that were taken as blank.
    """
    return _read(frame, kinds, Form(), learned, tell)[0]


def conform_and_learn(
    frame: pd.DataFrame,
    kinds: Mapping[str, Kind],
    form: Form | None = None,
    *,
    tell: Callable[[str], None] = warn,
) -> tuple[pd.DataFrame, Locale]:
    """`conform`, and the locale that the table shows."""
    items, reader = _read(frame, kinds, form or Form(), None, tell)
    return items, replace(reader.locale(items), widths=vector_widths(frame.columns))


def _read(
    frame: pd.DataFrame,
    kinds: Mapping[str, Kind],
    form: Form,
    learned: Locale | None,
    tell: Callable[[str], None],
) -> tuple[pd.DataFrame, ValueReader]:
    check_vector_widths(frame.columns, kinds, learned)
    renames = dict(zip(find_columns(kinds, frame.columns), kinds, strict=True))
    cells = frame.rename(columns=lambda column: renames.get(str(column), str(column)))
    evidence = LocaleEvidence(cells.head(HEAD_ROWS), lambda: [cells], kinds, form, learned)
    reader = ValueReader(evidence)
    items = reader.read(cells)
    for note in reader.notes():
        tell(note)
    return items, reader
