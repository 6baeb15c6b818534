"""Applies an environment's settings to its fields, which gives the layout of a game's record."""

from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import numpy as np

from coopgym_core.errors import InputError, PluginError
from coopgym_core.settings import extents_of
from coopgym_core.state import COMMON_FIELDS, Description, Field, Settings, Slot

if TYPE_CHECKING:
    from coopgym_core.environment import Environment


def lay_out(variants: Sequence["Environment"]) -> Description:
    """Describe a batch whose games are these variants of one environment. One variant stands for all games."""
    first = variants[0]
    fields = {field.name: field for field in (*COMMON_FIELDS, *first.declared_fields())}
    fields |= {field.name: field for field in _keyword_fields(type(first)) if field.name not in fields}
    slots = {name: _apply(field, variants) for name, field in fields.items()}
    return Description(first.id, first.agent_names, slots, variants)


@cache
def _keyword_fields(model: "type[Environment]") -> list[Field]:
    """Numeric keywords are part of the record. A choice among labels is stored as its index."""
    fields = []
    for name, declared in model.model_fields.items():
        origin, arguments = get_origin(declared.annotation), get_args(declared.annotation)
        if declared.annotation is not str and str not in arguments:
            start = partial(_read_keyword, name, arguments if origin is Literal else ())
            length = partial(_keyword_length, name) if origin is tuple else 0
            fields.append(Field(name, declared.description or "", extents_of(model).get(name, "game"), length, start))
    return fields


def _read_keyword(name: str, choices: tuple[Any, ...], p: Settings) -> Any:
    value = getattr(p, name)
    return choices.index(value) if isinstance(value, str) else value


def _keyword_length(name: str, p: Settings) -> int:
    return len(getattr(p, name))


def _apply(field: Field, settings: Sequence[Settings]) -> Slot:
    def in_each_game(value: Any) -> list[Any]:
        return [value(p) for p in settings] if callable(value) else [value]

    def filled(value: Any) -> Any:
        stacked = np.array(in_each_game(value), dtype=float)
        stacked = stacked.reshape(len(stacked), *[1] * (len(shape) + 1 - stacked.ndim), *stacked.shape[1:])
        return np.broadcast_to(stacked, (len(stacked), *shape))

    lengths, views = set(in_each_game(field.length)), set(in_each_game(field.seen))
    if len(lengths) > 1 or len(views) > 1:
        raise InputError(f"per_game cannot vary a keyword that changes the size or the visibility of {field.name}.")
    length, seen = lengths.pop(), views.pop()
    shape = (settings[0].n_agents,) * ("game", "agent", "pair").index(field.per) + ((length,) if length else ())
    low, high = filled(field.low), filled(field.high)
    low, high = (low[0], high[0]) if len(settings) == 1 else (low.min(axis=0), high.max(axis=0))
    if (seen or field.action) and not (np.isfinite(low).all() and np.isfinite(high).all()):
        raise PluginError(f"The field {field.name} is observed or chosen by agents, so it needs a finite low and high.")
    return Slot(field.doc, field.per, shape, filled(field.start), low, high, seen, field.info, field.action)
