"""Resolves an environment's settings: each is what the user gave, or else its default."""

import inspect
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, get_args

import numpy as np
import pydantic
from numpy.typing import NDArray

from coopgym_core.errors import InputError, PluginError, suggestion
from coopgym_core.settings.keywords import Keywords, first_problem, plain, refuse_booleans_as_numbers


@cache
def types_of(model: type[Keywords]) -> dict[str, Any]:
    """The type of every setting: the keywords, and the constants that users cannot set."""
    keywords = {name: field.rebuild_annotation() for name, field in model.model_fields.items()}
    return inherited(model, "constants") | keywords


def inherited(model: type, attribute: str) -> dict[str, Any]:
    """The entries of a dict that each class may add to. Those of the nearest class win."""
    entries: dict[str, Any] = {}
    for parent in reversed(model.__mro__):
        entries |= vars(parent).get(attribute, {})
    return entries


@cache
def defaults_of(model: type[Keywords]) -> dict[str, Any]:
    """Each default, from the nearest class that declares the keyword or lists it in `defaults`."""
    defaults: dict[str, Any] = {}
    for parent in reversed(model.__mro__):
        for name in _declared_by(parent):
            field = parent.model_fields[name]  # type: ignore[attr-defined]
            if not field.is_required() and field.default is not None:
                defaults[name] = field.default
        defaults |= vars(parent).get("defaults", {})
    return defaults


@cache
def extents_of(model: type[Keywords]) -> dict[str, Any]:
    """The settings that have a value for each "agent" or each "pair"."""
    return {name: per for name, kind in types_of(model).items() for per in ("agent", "pair") if per in get_args(kind)}


def check_declarations(model: type[Keywords]) -> None:
    """Refuse a class with a misspelt or invalid default, or whose bases mean different things by one keyword."""
    types = types_of(model)
    for place in ("defaults", "without", "shorthands"):
        for name in vars(model).get(place, ()):
            if name not in types:
                raise PluginError(f"{model.__name__}.{place} has no keyword {name!r} to set. {suggestion(name, types)}")
    for name, default in defaults_of(model).items():
        if not callable(default):
            try:
                _validated(model, name, default)
            except InputError as error:
                raise PluginError(f"{model.__name__} has a bad default: {error}") from None

    nearest_owners: dict[str, type] = {}
    for parent in model.__mro__:
        for name in _declared_by(parent):
            nearest = nearest_owners.setdefault(name, parent)
            if not issubclass(nearest, parent):
                raise PluginError(
                    f"{model.__name__} inherits the keyword {name!r} from both {nearest.__name__} and "
                    f"{parent.__name__}. If they mean the same, declare it again in {model.__name__}."
                )

    # A class that is sent to another process is made empty there, and is filled in only after this check.
    types_of.cache_clear()
    defaults_of.cache_clear()


def _declared_by(parent: type) -> list[str]:
    fields = parent.model_fields if issubclass(parent, Keywords) else {}
    return [name for name in inspect.get_annotations(parent) if name in fields]


def _validated(model: type[Keywords], name: str, value: Any) -> Any:
    try:
        return _validator(types_of(model)[name]).validate_python(plain(value))
    except pydantic.ValidationError as error:
        raise InputError(first_problem(error, name)) from None


@cache
def _validator(kind: Any) -> pydantic.TypeAdapter[Any]:
    strictly = pydantic.WrapValidator(lambda given, validate: refuse_booleans_as_numbers(given, validate(given)))
    return pydantic.TypeAdapter(Annotated[kind, strictly], config=pydantic.ConfigDict(allow_inf_nan=False))


class Resolver:
    """Has the settings as attributes, and works out each when it is first read, as defaults may read one another."""

    def __init__(self, model: type[Keywords], given: Mapping[str, Any]) -> None:
        self._model, self._given = model, given

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in types_of(self._model):
            raise AttributeError(f"There is no setting {name!r}.")
        if name in self._given:
            value = self._given[name]
        else:
            default = defaults_of(self._model).get(name)
            value = _validated(self._model, name, default(self) if callable(default) else default)
        if name in extents_of(self._model):
            value = self._for_each(name, value)
            value.flags.writeable = False
        setattr(self, name, value)
        return value

    def _for_each(self, name: str, value: Any) -> NDArray[Any]:
        """The value as an array with an entry for each agent, or for each pair."""
        n = self.n_agents
        per_pair = extents_of(self._model)[name] == "pair"
        if not hasattr(value, "__len__"):
            spread: NDArray[Any] = value * (1 - np.eye(n)) if per_pair else np.full(n, value, dtype=float)
            return spread
        if len(value) != n or (per_pair and any(len(row) != n for row in value)):
            wanted = f"{n} rows of {n}" if per_pair else f"{n}, one for each agent"
            raise InputError(f"{name} needs one number or {wanted}.")
        return np.array(value, dtype=float)
