"""Reads a policy or a shaping that is written as text, such as "late-defector:share=0.6,defect_from=0.8"."""

from typing import Any

from coopgym_core import InputError, plugins


def from_spec(kind: str, spec: str) -> Any:
    """The plugin of this kind that the text names, with its options. A bare value is that of the first option."""
    name, _, options = spec.partition(":")
    model = plugins.get(kind, name)
    given: dict[str, str] = {}
    for option in filter(None, options.split(",")):
        key, _, value = option.rpartition("=")
        if not key and given:
            raise InputError(f"The {kind} {spec} has the value {value} without a name. Decimals take a point.")
        key = key.strip() or next(iter(model.keywords()), value)
        if key in given:
            raise InputError(f"The {kind} {spec} sets {key} twice.")
        given[key] = value.strip()
    return model.parse(given, name)
