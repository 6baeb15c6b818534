"""Matches names as people type them."""

import unicodedata
from collections.abc import Sequence

from coopgym_core import InputError, unknown


def folded(name: str) -> str:
    """The same for spellings that differ only in case, in spacing or in how their accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("’", "'").split())


class Roster:
    """The agents, in order."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._seats: dict[str, int] = {}
        for seat, name in enumerate(names):
            if not name.strip() or any(unicodedata.category(letter) == "Cc" for letter in name):
                raise InputError(f"The name {name!r} is blank or has a control character.")
            if (earlier := self._seats.setdefault(folded(name), seat)) != seat:
                raise InputError(f"The agents {names[earlier]!r} and {name!r} have the same name.")

    def seat(self, name: str) -> int:
        if folded(name) not in self._seats:
            raise unknown("agent", name[:100], self.names)
        return self._seats[folded(name)]
