"""Rules: small functions over one game, with the fields that they need."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from coopgym_core.state import Field, Game


@dataclass(frozen=True)
class Rule:
    py_func: Callable[[Game], None]
    fields: tuple[Field, ...]
    when: str

    def __call__(self, game: Game) -> None:
        self.py_func(game)


def rule(*fields: Field, when: Literal["round", "reset", "both"] = "round") -> Callable[[Callable[[Game], None]], Rule]:
    """Make a rule of a function. It and the helpers that it calls are compiled with Numba."""
    if not all(isinstance(field, Field) for field in fields) or when not in ("round", "reset", "both"):
        raise TypeError("Write @rule() or @rule(Field(...), when='round' | 'reset' | 'both').")
    return lambda function: Rule(function, fields, when)
