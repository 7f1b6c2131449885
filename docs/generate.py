"""Write the pages of the reference that come from the commands' help and the docstrings.

python docs/generate.py
"""

import inspect
import re
from annotationlib import Format
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer

import fewlabel
from fewlabel.cli.commands import app
from fewlabel.methods.catalog import METHODS, listed_name, method_class
from fewlabel.methods.docstrings import HelpPage

REFERENCE = Path(__file__).parent / "reference"
NOTICE = "<!-- Written by docs/generate.py. Edit the source, then run that. -->"
ENTRY = re.compile(r"^(\S.*)((?:\n .*)+)", re.MULTILINE)
"""One or more names at the margin, then the indented lines that describe them."""
CALLS = "fit predict suggest compare create list_methods load checkpoints distributed"
CLASSES = "Result LabeledKFold InputError DivergenceError FewlabelWarning"

COMMANDS = """\
# Commands

`python -m fewlabel` is the same as `fewlabel`. The exit code is 0 for success, 130 after Ctrl-C,
and 2 for a fault that you can cure, which one message names.

| Variable | Sets |
|---|---|
| `FEWLABEL_CACHE` | the cache folder, which is safe to delete; by default the user's own |
| `FEWLABEL_DATA` | a folder of [benchmark sets](images.md#benchmark-sets), in place of downloads |
| `HF_HOME`, `HF_HUB_OFFLINE` | the model hub's cache, and its offline mode |"""
PYTHON = """\
# Python

The names in `fewlabel`, but for [the methods](parameters.md). Start with
[the guide](../guides/python.md)."""
PARAMETERS = """\
# Methods and their parameters

Set a parameter with `--set KEY=VALUE`, or as a keyword in Python. Each class also takes the
parameters of the one that it extends. `help(fewlabel.FixMatch)` adds the formula, the attributes,
the paper and an example."""


def one_line(text: str) -> str:
    return " ".join(text.split())


def option_line(option: Any) -> str:
    spelling = " / ".join([*option.opts, *option.secondary_opts])
    if option.param_type_name == "argument":
        spelling = option.metavar
    elif not option.is_flag:
        spelling += f" {option.metavar}"
    has_default = option.default not in (None, "") and not isinstance(option.default, bool)
    return f"- `{spelling}`: {option.help}" + f" Default: `{option.default}`." * has_default


def commands() -> Iterator[str]:
    """An option that several commands have stands once, under their names."""
    yield COMMANDS
    listed = typer.main.get_command(app).commands
    takers, sections = defaultdict(list), defaultdict(list)
    for name, command in listed.items():
        for option in command.params:
            takers[option_line(option)].append(name)
    for line, names in takers.items():
        sections[tuple(names)].append(line)
    for name, command in listed.items():
        arguments = [one.metavar for one in command.params if one.param_type_name == "argument"]
        yield f"## {name}"
        yield f"`{' '.join(['fewlabel', name, *arguments])}`: {one_line(command.help)}"
        yield "\n".join(sections.pop((name,), ()))
    yield "## Shared options"
    for names, lines in sorted(sections.items(), key=lambda section: -len(section[1])):
        yield f"For {', '.join(f'`{name}`' for name in names)}:"
        yield "\n".join(lines)


def entry_lines(page: HelpPage, heading: str) -> list[str]:
    found = ENTRY.findall(page.sections.get(heading, ""))
    return [f"- `{names}`: {one_line(text)}" for names, text in found]


def call(function: Any) -> str:
    """Its signature without the types, some of which are imported only for the type checker."""
    typed = inspect.signature(function, annotation_format=Format.STRING).parameters.values()
    plain = [one.replace(annotation=one.empty) for one in typed if one.name != "self"]
    return f"{function.__name__}{inspect.Signature(plain)}"


def member_lines(cls: type) -> Iterator[str]:
    for name, member in vars(cls).items():
        if not name.startswith("_") and (text := inspect.getdoc(member)):
            yield f"- `{call(member) if callable(member) else name}`: {one_line(text)}"


def python() -> Iterator[str]:
    yield PYTHON
    for name in (*CALLS.split(), *CLASSES.split()):
        described = getattr(fewlabel, name)
        page = HelpPage(described.__doc__)
        lines = entry_lines(page, "Parameters") + entry_lines(page, "Attributes")
        if described is fewlabel.Result:
            lines += member_lines(described)
        usage = "" if isinstance(described, type) else f"`{call(described)}`"
        yield from (f"## {name}", usage, page.summary, "\n".join(lines))


def choices(hint: Any) -> list[str]:
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    return [choice for part in get_args(hint) for choice in choices(part)]


def documented_bases(cls: type) -> list[type]:
    """The nearest first."""
    pages = {base: vars(base).get("_page") for base in cls.__mro__[1:]}
    return [base for base, page in pages.items() if page and "Parameters" in page.sections]


def method_section(cls: Any) -> Iterator[str]:
    declared = {field.name: field for field in fields(cls)}
    own = dict(ENTRY.findall(cls._page.sections.get("Parameters", "")))
    facts = [one_line(cls._page.summary.split("\n\n")[0])]
    if not facts[0].endswith("."):  # It runs on into a formula, which only `help` shows.
        facts[0] = facts[0].rpartition(". ")[0] + "."
    if (name := listed_name(cls)) in METHODS:
        facts.insert(0, f"`{name}`.")
    for base in documented_bases(cls)[:1]:
        changed = [
            f"`{field.name}={declared[field.name].default!r}`"
            for field in fields(base)
            if field.name not in own and declared[field.name].default != field.default
        ]
        link = f"Extends [{base.__name__}](#{base.__name__.lower()})"
        facts.append(link + f", with {', '.join(changed)}" * bool(changed) + ".")
    if presets := vars(cls).get("presets"):
        facts.append(f"Presets: {', '.join(f'`{preset}`' for preset in presets)}.")
    lines = []
    for name, text in own.items():
        options = choices(declared[name].type)
        unnamed = any(f'"{option}"' not in text for option in options)
        listing = f" One of {', '.join(f'`{option}`' for option in options)}." * unnamed
        lines.append(f"- `{name}={declared[name].default!r}`: {one_line(text)}{listing}")
    yield from (f"## {cls.__name__}", " ".join(facts), "\n".join(lines))


def parameters() -> Iterator[str]:
    """A parameter stands once, under the class that introduces it."""
    yield PARAMETERS
    first, *others = map(method_class, METHODS)
    methods = [first, fewlabel.Finder, fewlabel.TagClassifier, *others]
    in_order = (one for cls in methods for one in (*reversed(documented_bases(cls)), cls))
    for cls in dict.fromkeys(in_order):
        yield from method_section(cls)


def pages() -> dict[Path, str]:
    return {
        REFERENCE / f"{page.__name__}.md": "\n\n".join(filter(None, [NOTICE, *page()])) + "\n"
        for page in (commands, python, parameters)
    }


if __name__ == "__main__":
    for file, text in pages().items():
        file.write_text(text, "utf-8")
