"""Fills in the defaults of an environment's keywords, each when it is first needed."""

import inspect
from functools import cache
from typing import Any

import numpy as np

from coopgym_core.errors import InputError
from coopgym_core.keywords import Keywords
from coopgym_core.state import Array


@cache
def defaults_of(model: type[Keywords]) -> dict[str, Any]:
    """Each default, from the nearest class that declares the keyword or lists it in `defaults`."""
    defaults: dict[str, Any] = {}
    for parent in reversed(model.__mro__):
        if issubclass(parent, Keywords):
            declared = [parent.model_fields.get(name) for name in inspect.get_annotations(parent)]
            for name, field in zip(inspect.get_annotations(parent), declared, strict=True):
                if field is not None and field.default is not None:
                    defaults[name] = field.default
            defaults |= vars(parent).get("defaults", {})
    return defaults


@cache
def extents_of(model: type[Keywords]) -> dict[str, Any]:
    """The settings that have a value for each "agent" or each "pair"."""
    marked = {
        name: per for name, field in model.model_fields.items() for per in ("agent", "pair") if per in field.metadata
    }
    return {"alpha": "agent"} | marked


class LazySettings:
    """A keyword as it was given, or else its default, which may be a function of the others."""

    def __init__(self, keywords: Keywords, owner: str) -> None:
        given = {name: getattr(keywords, name) for name in keywords.model_fields_set}
        self._values = defaults_of(type(keywords)) | given
        self._extents = extents_of(type(keywords))
        self._owner = owner

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._values:
            raise AttributeError(f"The setting {name!r} was not given and has no default.")
        value = self._values[name]
        if callable(value):
            value = value(self)
        if name in self._extents:
            value = self._spread(name, value)
        setattr(self, name, value)
        return value

    def _spread(self, name: str, value: Any) -> Array:
        n = self.n_agents
        per_pair = self._extents[name] == "pair"
        if not hasattr(value, "__len__"):
            spread: Array = value * (1 - np.eye(n)) if per_pair else np.full(n, value, dtype=float)
            return spread
        if len(value) != n or (per_pair and any(len(row) != n for row in value)):
            wanted = f"{n} rows of {n}" if per_pair else f"{n}, one for each agent"
            raise InputError(f"{self._owner}: {name} needs one number or {wanted}.")
        return np.array(value, dtype=float)
