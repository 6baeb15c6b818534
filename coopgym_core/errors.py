"""The errors that users see."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class CoopgymError(Exception):
    """An error whose message is enough to act on."""


class InputError(CoopgymError, ValueError):
    """A name, keyword, action or file that cannot be accepted."""


class KeywordError(InputError, TypeError):
    """An unknown keyword. It is also Python's `TypeError`, as libraries probe environments for keywords with that."""


class OrderError(CoopgymError, RuntimeError):
    """A step before the first reset or after the end."""


class PluginError(CoopgymError):
    """A plugin that is broken, clashes with another, or lacks its framework."""


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """Make the error for a name that does not exist.

    Args:
        kind: What the name was meant to be, such as "policy".
        name: What the user gave.
        known: The names that exist.

    Returns:
        An error that suggests the nearest known name, or else lists them all.

    Example:
        >>> unknown("policy", "randon", ["random", "constant"])
        InputError("Unknown policy 'randon'. Did you mean 'random'?")
    """
    return InputError(f"Unknown {kind} {name!r}. {suggestion(name, known)}")


def suggestion(name: object, known: Iterable[str]) -> str:
    """A sentence with the known name that is nearest, or with all of them if none is near."""
    by_spelling = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(str(name).lower(), by_spelling, n=1, cutoff=0.5)
    if nearest:
        return f"Did you mean {by_spelling[nearest[0]]!r}?"
    return f"The choices are: {', '.join(by_spelling.values()) or 'none'}."


@contextmanager
def needs_extra(extra: str | None, user: str) -> Iterator[None]:
    """Turn a failed import in the block into an error that says who needs it, and which extra installs it."""
    try:
        yield
    except ImportError as error:
        advice = f" Install the extra: pip install '.[{extra}]' in the project's folder." if extra else ""
        raise PluginError(f"{user} cannot be used: {error}.{advice}") from error
