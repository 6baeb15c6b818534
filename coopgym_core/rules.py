"""Rules: small functions over one game, with the fields that they need."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from coopgym_core.state import Field, Game


@dataclass(frozen=True)
class Rule:
    """A step of a round. Make one with `@rule`."""

    py_func: Callable[[Game], None]
    fields: tuple[Field, ...]
    when: str

    @property
    def name(self) -> str:
        return self.py_func.__name__

    def __call__(self, game: Game) -> None:
        self.py_func(game)


def rule(*fields: Field, when: Literal["round", "reset", "both"] = "round") -> Callable[[Callable[[Game], None]], Rule]:
    """Make a rule of a function that updates one game. It and the helpers that it calls are compiled with Numba.

    Args:
        *fields: The fields that the rule adds to the game's state.
        when: Whether it runs in each "round", at "reset", or at "both".

    Returns:
        A decorator.

    Example:
        >>> @rule(Field("taxes", "What the firms have paid in all.", info=float))
        ... def pay_tax(game):
        ...     for i in range(len(game.payoffs)):
        ...         game.payoffs[i] -= 1
        ...         game.taxes += 1
        >>> pay_tax.name
        'pay_tax'
    """
    if not all(isinstance(field, Field) for field in fields) or when not in ("round", "reset", "both"):
        raise TypeError("Write @rule() or @rule(Field(...), when='round' | 'reset' | 'both').")
    return lambda function: Rule(function, fields, when)
