"""The options that several commands share, and values that need parsing."""

from ast import literal_eval
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fewlabel.errors import InputError

Data = Annotated[
    Path,
    Argument(
        metavar="DATA", help="A table (CSV, TSV, Excel, Parquet, JSON Lines), image folder or .npz."
    ),
]
Label = Annotated[
    str | None, Option(metavar="COLUMN", help='The partly filled label column; "" for none.')
]
Labels = Annotated[
    list[Path] | None, Option(metavar="FILE", help="A table of id and label. Repeatable.")
]
Classes = Annotated[
    Path | None,
    Option(metavar="FILE", help="The classes' names and descriptions. Texts then need no labels."),
]
Find = Annotated[
    str | None, Option(metavar="CLASS", help="The class to look for. It alone needs labels.")
]
Id = Annotated[
    str | None,
    Option("--id", metavar="COLUMN", help='The column that names the rows; "" counts them from 0.'),
]
Unlabeled = Annotated[str | None, Option(metavar="MARK", help="The label that means no label.")]
Ignore = Annotated[
    list[str] | None, Option(metavar="COLUMN", help="A column not to learn from. Repeatable.")
]
Keep = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Learn from it, though it looks like a leak or id. Repeatable."),
]
Group = Annotated[
    str | None,
    Option(metavar="COLUMN", help='The customer or source whose rows go together; "" for none.'),
]
Task = Annotated[
    str | None,
    Option(metavar="classes|tags", help="One class an item, or any number of tags."),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help="The encoding of a text file.")]
DateOrder = Annotated[
    str | None, Option(metavar="ORDER", help="How to read dates like 11/6/18: dmy, mdy or ymd.")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="A method's parameter. Repeatable.")
]
Encoder = Annotated[
    str | None, Option(metavar="NAME_OR_FOLDER", help="The pretrained model for texts or photos.")
]
FineTune = Annotated[
    bool | None,
    Option("--fine-tune/--no-fine-tune", help="Train the pretrained encoder too, or never."),
]
Seed = Annotated[int, Option(min=0, max=2**31, metavar="N", help="Same seed, same result.")]
Device = Annotated[str, Option(metavar="D", help="auto, cpu, cuda, mps, ...")]
Probabilities = Annotated[bool, Option("--probabilities", help="Add a column for each class.")]
Reasons = Annotated[bool, Option("--reasons", help="Add a column that says why.")]
OutFile = Annotated[Path, Option(metavar="FILE", help="The CSV to write.")]
OutFolder = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]

READING = {
    "data": Data,
    "label": Label,
    "labels": Labels,
    "id": Id,
    "unlabeled": Unlabeled,
    "ignore": Ignore,
    "keep": Keep,
    "group": Group,
    "task": Task,
    "sheet": Sheet,
    "encoding": Encoding,
    "date_order": DateOrder,
}
"""The fields of `workflow.source.Source`, which is too slow to import for `--help`."""
WORDS = {"true": True, "false": False, "none": None, "null": None}
OWN_OPTIONS = {"unlabeled": "--unlabeled", "random_state": "--seed", "device": "--device"}


def reads_data(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the options in `READING` in place of the command's first parameter, a dict."""
    _, *own = signature(command).parameters.values()

    @wraps(command)
    def spread_out(**options: Any) -> None:
        command({name: options.pop(name) for name in READING}, **options)

    shared = [
        Parameter(name, Parameter.KEYWORD_ONLY, annotation=kind, default=default)
        for name, kind in READING.items()
        for default in [Parameter.empty if kind is Data else None]
    ]
    parameters = shared + [p.replace(kind=Parameter.KEYWORD_ONLY) for p in own]
    spread_out.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    spread_out.__annotations__ = {p.name: p.annotation for p in parameters}
    return spread_out


def parse_settings(settings: Sequence[str] | None) -> dict[str, Any]:
    asked = dict(map(_parse, settings or ()))
    for key in asked.keys() & OWN_OPTIONS:
        raise InputError(f"{key} has an option of its own. Use {OWN_OPTIONS[key]}, not --set.")
    return asked


def _parse(setting: str) -> tuple[str, Any]:
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not (key and equals):
        raise InputError(f"--set takes KEY=VALUE, such as max_steps=2000, not {setting!r}.")
    value: Any = WORDS.get(text.lower(), text)
    with suppress(MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        value = literal_eval(text)
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # So that 1e4 is a number of steps.
    key = key.replace("-", "_")
    return key, (value,) if key.endswith("hidden") and isinstance(value, int) else value


def whole_numbers(option: str, text: str) -> list[int]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and len(part) < 10 for part in parts):
        raise InputError(f"{option} takes whole numbers with commas between, not {text!r}.")
    return list(dict.fromkeys(map(int, parts)))
