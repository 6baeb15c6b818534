"""The longest episode that the toolkit plays by itself."""

from coopgym_core import Environment, InputError

LONGEST_EPISODE = 100_000


def refuse_too_long(environment: Environment) -> None:
    """Call this before playing whole episodes. A caller who steps a game may give it any length."""
    if environment.max_steps > LONGEST_EPISODE:
        raise InputError(
            f"max_steps is {environment.max_steps:,}, but an episode that is played to its end can have at most "
            f"{LONGEST_EPISODE:,} rounds."
        )
