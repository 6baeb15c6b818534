"""Reads a policy or a shaping that is written as text, such as "late-defector:share=0.6,defect_from=0.8"."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from coopetition_gym.catalogue.in_force import changed_since
from coopetition_gym.files.run_config import NOT_STORED
from coopgym_core import InputError, plugins
from coopgym_core.settings.keywords import Named, options_of

KEY = re.compile(r'(?:([^=,"\[{]*)=)?\s*')
STARTS_JSON = re.compile(r'["\[{]|null\s*(,|$)')


def from_spec(kind: str, spec: str) -> Any:
    """The plugin of this kind that the text names, with its options. A bare value is that of the first option."""
    name, _, options = spec.partition(":")
    model = plugins.get(kind, name)
    given: dict[str, Any] = {}
    for key, value in _split(options, f"The {kind} {spec}"):
        if not key and given:
            raise InputError(f"The {kind} {spec} has the value {value} without a name. Decimals take a point.")
        key = key or next(iter(model.keywords()), str(value))
        if key in given:
            raise InputError(f"The {kind} {spec} sets {key} twice.")
        given[key] = value
    return model.parse(given, name)


def _split(text: str, owner: str) -> Iterator[tuple[str, Any]]:
    """Each option's name, if it has one, and its value. A value ends at the next comma, unless it is JSON."""
    while text := text.lstrip(", "):
        key, text = KEY.split(text, maxsplit=1)[1:]
        if STARTS_JSON.match(text):
            try:
                value, end = json.JSONDecoder().raw_decode(text)
            except (json.JSONDecodeError, RecursionError):
                raise InputError(f'{owner} has {text}, which is not JSON. A list is like [1,2] or ["a","b"].') from None
            text = text[end:]
        else:
            value, _, text = (part.strip() for part in text.partition(","))
        yield (key or "").strip(), value


def stored_spec(kind: str, named: Named) -> str:
    """How a run records a policy or a shaping. The text is marked if it would not give the same one back."""
    with suppress(ValueError):
        if plugins.offers(kind, named.name, type(named)) and from_spec(kind, str(named)) == named:
            return str(named)
    return f"{NOT_STORED}{named}"


def from_stored_spec(kind: str, spec: str, options_then: Mapping[str, Any]) -> Any:
    """What a run recorded, with the options that it had then, even if their defaults have changed."""
    named = from_spec(kind, spec)
    changed = changed_since(options_then, options_of(named))
    return named.parse(named.given() | changed, named.name) if changed else named


def matches_stored_spec(named: Named, spec: str, options_then: Mapping[str, Any]) -> bool:
    """Whether it has the name and every option that a run recorded."""
    then, now = (set(re.split("[:,]", text)) for text in (spec.removeprefix(NOT_STORED), str(named)))
    return then <= now and not changed_since(options_then, options_of(named))
