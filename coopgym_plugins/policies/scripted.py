"""What the policies of this package declare about themselves."""

from coopgym_core import Policy
from coopgym_core.cache import digest, source_digest


class Scripted(Policy):
    """These promises hold for this package's code, so a subclass from elsewhere does not inherit them."""

    def fingerprint(self) -> str | None:
        return digest([source_digest(__package__), self.name, self.model_dump()]) if self._is_ours() else None

    def differs_by_seat(self) -> bool:
        return not self._is_ours() and super().differs_by_seat()

    def _is_ours(self) -> bool:
        return type(self).__module__.rpartition(".")[0] == __package__
