"""A method's help: one numpydoc page, from its fields and the docstrings of it and its bases."""

import re
from collections.abc import Iterable
from inspect import Parameter, Signature, cleandoc, signature

from fewlabel.methods.catalog import listed_name
from fewlabel.methods.parameters import describe

HEADING = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)
ENTRY = re.compile(r"^(\w+).*((?:\n+ .*)*)", re.MULTILINE)
"""A name at the margin, then the indented lines that describe it."""
USUAL_EXAMPLE = """\
>>> X = [[number] for number in [*range(20), *range(80, 100)]]
>>> y = [0] + [-1] * 38 + [1]  # -1 marks an unlabelled item
>>> {}({}random_state=0).fit(X, y).predict([[10], [90]])
array([0, 1])"""
"""For a method whose docstring has none of its own."""


class HelpPage:
    """The parts of a class's own docstring. An example at its end needs no heading."""

    def __init__(self, docstring: str) -> None:
        text = cleandoc(docstring)
        if "Examples\n---" not in text:
            text = text.replace("\n>>> ", "\nExamples\n--------\n>>> ", 1)
        self.summary, *parts = (part.strip() for part in HEADING.split(text))
        self.sections = dict(zip(parts[::2], parts[1::2], strict=True))


def entries(pages: Iterable[HelpPage], heading: str) -> dict[str, str]:
    """Each name's description from the first page that has one, in the order of the pages."""
    found: dict[str, str] = {}
    for page in pages:
        for name, description in ENTRY.findall(page.sections.get(heading, "")):
            found.setdefault(name, description)
    return found


def help_text(cls: type, pages: list[HelpPage]) -> str:
    """`pages` are the class's own, then those of its bases."""
    own, described = pages[0], entries(pages, "Parameters")
    parameters = [
        f"{one.name} : {describe(one.annotation)}, default={one.default!r}"
        + described.get(one.name, "")
        for one in _in_order(signature(cls), pages)
    ]
    sections = {
        "Parameters": "\n".join(parameters),
        "Attributes": "\n".join(map("".join, entries(pages, "Attributes").items())),
        "Notes": "\n\n".join(page.sections["Notes"] for page in pages if "Notes" in page.sections),
    }
    sections |= {heading: text for heading, text in own.sections.items() if heading not in sections}
    if listed_name(cls):
        quick = "max_steps=100, " * hasattr(cls, "max_steps")
        example = sections.get("Examples", USUAL_EXAMPLE.format(cls.__name__, quick))
        sections["Examples"] = f">>> from fewlabel import {cls.__name__}\n{example}"
    blocks = (f"{name}\n{'-' * len(name)}\n{text}" for name, text in sections.items() if text)
    return "\n\n".join([own.summary, *blocks])


def plain_signature(declared: Signature, pages: list[HelpPage]) -> Signature:
    """Only names and defaults, since the help gives the types in words."""
    return Signature([one.replace(annotation=one.empty) for one in _in_order(declared, pages)])


def _in_order(declared: Signature, pages: list[HelpPage]) -> list[Parameter]:
    """The method's own parameters first, and last those that every method has."""
    place = {name: at for at, name in enumerate(entries(pages, "Parameters"))}
    parameters = list(declared.parameters.values())
    if any(one.kind != one.KEYWORD_ONLY for one in parameters if one.name != "self"):
        return parameters  # A subclass has written its own `__init__`.
    return sorted(parameters, key=lambda one: place.get(one.name, -1))
