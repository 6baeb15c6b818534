"""Rules: small functions over one game, with the fields that they need."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from coopgym_core.state.fields import Field
from coopgym_core.state.record import Game

When = Literal["round", "reset", "both"]
Phase = Literal["actions", "payoffs", "utilities", "rewards", "end"]
PHASES: tuple[Phase, ...] = get_args(Phase)


@dataclass(frozen=True)
class Rule:
    """A step of a round. Make one with `@rule`."""

    py_func: Callable[[Game], None]
    fields: tuple[Field, ...]
    when: When
    phase: Phase | None = None

    @property
    def name(self) -> str:
        return self.py_func.__name__

    def __call__(self, game: Game) -> None:
        self.py_func(game)


def rule(*fields: Field, when: When = "round", phase: Phase | None = None) -> Callable[[Callable[[Game], None]], Rule]:
    """Make a rule of a function that updates one game. A backend compiles it, with the helpers that it calls.

    Args:
        *fields: The fields that the rule adds to the game's state.
        when: Whether it runs in each "round", at "reset", or at "both".
        phase: The phase of a round that begins with it, if any: "actions", "payoffs", "utilities", "rewards" or "end".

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
    if not all(isinstance(field, Field) for field in fields) or when not in get_args(When):
        raise TypeError("Write @rule() or @rule(Field(...), when='round' | 'reset' | 'both').")
    if phase not in (None, *PHASES):
        raise TypeError(f"The phase of a rule is one of {', '.join(PHASES)}, not {phase!r}.")
    return lambda function: Rule(function, fields, when, phase)


@rule()
def advance_clock(game: Game) -> None:
    """This opens every round, before an environment's own rules."""
    game.step += 1
    game.clock = game.step / game.max_steps
    game.truncated = game.step >= game.max_steps
