"""The errors that users see."""

from collections.abc import Iterable
from difflib import get_close_matches


class CoopgymError(Exception):
    """An error whose message is enough to act on."""


class InputError(CoopgymError, ValueError):
    """A name, keyword, action or file that cannot be accepted."""


class OrderError(CoopgymError, RuntimeError):
    """A step before the first reset or after the end."""


class PluginError(CoopgymError):
    """A plugin that is broken, clashes with another, or lacks its framework."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    by_spelling = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(str(name).lower(), by_spelling, n=1, cutoff=0.5)
    if nearest:
        return InputError(f"Unknown {kind} {name!r}. Did you mean {by_spelling[nearest[0]]!r}?")
    choices = ", ".join(by_spelling.values()) or "none"
    return InputError(f"Unknown {kind} {name!r}. The choices are: {choices}.")
