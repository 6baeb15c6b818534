"""What a long or costly computation tells its user."""

import sys
from collections.abc import Callable

Progress = Callable[[str], object]
"""It is told, in a few words, what a long computation is now doing."""


def announce_calls(decisions: int, remedy: str) -> None:
    """Say what a person or a language model is about to be asked, before any of it is paid for."""
    if decisions:
        print(
            f"The text policy will be asked for at most {decisions:,} decisions. A model's unclear reply is asked "
            f"for once more, so that is at most {2 * decisions:,} calls. For fewer, use {remedy}.",
            file=sys.stderr,
        )
