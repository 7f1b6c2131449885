"""Options and `--set KEY=VALUE` as configured methods."""

from ast import literal_eval
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from fewlabel.errors import InputError, unknown_name
from fewlabel.methods.base import Method
from fewlabel.methods.parameters import check_parameters
from fewlabel.registry import create

WORDS = {"true": True, "false": False, "none": None, "null": None}
OWN_OPTIONS = {"unlabeled": "--unlabeled", "random_state": "--seed", "device": "--device"}


def configure(
    names: Sequence[str],
    settings: Sequence[str] | None,
    encoder: str | None,
    device: str,
    seed: int,
    time_budget: float | None = None,
) -> dict[str, Method]:
    """Each named method, with those of the settings that it takes."""
    asked = parse_settings(settings)
    plain = {name: create(name) for name in names}
    keys = {
        name: {*m.get_params(), *(["preset"] if m.presets else [])} for name, m in plain.items()
    }
    valid = sorted(set().union(*keys.values()))
    for key in asked.keys() - set(valid):
        raise unknown_name(f"parameter of {' or '.join(names)} called", key, valid)
    require_device(device)

    # The readers have already turned the mark for "no label" into None.
    options: dict[str, Any] = {
        "unlabeled": None,
        "encoder": encoder,
        "device": device,
        "random_state": seed,
    }
    options |= {"time_budget": time_budget} | asked
    models = {
        name: create(name, **{key: value for key, value in options.items() if key in keys[name]})
        for name in names
    }
    for model in models.values():
        check_parameters(model)
    return models


def require_device(device: str) -> None:
    if device not in ("auto", "cpu"):  # These are always there, and looking would load PyTorch.
        from fewlabel.runtime.devices import find_device

        find_device(device)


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
