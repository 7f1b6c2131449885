"""Faults that the user can cure, on which a command exits with code 2, and warnings."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class InputError(ValueError):
    """Something is wrong with what was given. The message names the cause and the cure."""


class DivergenceError(InputError):
    """Training left the finite numbers, so there is no model to keep."""


class FewlabelWarning(UserWarning):
    """Something was assumed or left out. No other library's warning becomes a result's note."""


def warn(message: str, stacklevel: int = 2) -> None:
    warnings.warn(message, FewlabelWarning, stacklevel=stacklevel + 1)  # noqa: TID251


def has_torch() -> bool:
    return find_spec("torch") is not None


def require_torch(what: str) -> None:
    if not has_torch():
        raise InputError(
            f"{what} needs PyTorch, which is not installed: it has no recent build for Intel Macs. "
            "Use another machine. Here, `auto` and the methods without a network work on numbers, "
            "dates, categories and pixels (--encoder pixels)."
        )


def unknown_name(what: str, name: object, valid: Iterable[object]) -> InputError:
    """The error for a misspelt name, which offers the nearest valid ones."""
    names = [str(option) for option in valid]
    by_lower_case = {option.lower(): option for option in names}
    nearest = [by_lower_case[n] for n in get_close_matches(str(name).lower(), by_lower_case)]
    guess = f" Did you mean {' or '.join(map(repr, nearest))}?" if nearest else ""
    listed = ", ".join(names[:40]) + (", ..." if len(names) > 40 else "")
    return InputError(f"There is no {what} {name!r}.{guess} Choose from: {listed}.")
