"""What the adapter for a framework needs beside `make_vector`. The built-in adapters use nothing else."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from coopetition_gym.batch.attributes import FixedSettings, GameAttributes
from coopetition_gym.batch.rendering import RENDER_METADATA
from coopetition_gym.batch.seeding import first_episode_seeds
from coopetition_gym.catalogue.sources import Source, flat_id, is_installed, require_installed
from coopgym_core import InputError
from coopgym_core.players.policy import without_gradient

if TYPE_CHECKING:
    from coopgym_farama.vector import VectorGames

__all__ = [
    "RENDER_METADATA", "BatchAdapter", "FixedSettings", "GameAttributes", "Source", "first_episode_seeds", "flat_id",
    "is_installed", "refuse_reset_options", "require_installed", "take_bootstrap", "without_gradient",
]  # fmt: skip


class BatchAdapter(FixedSettings):
    """The first base class of a framework's environment that plays one batch.

    Attributes:
        games: The batch, as `make_vector` gives it.
        resuming: Whether the next reset must restart no game. That reset sets it back to false.
    """

    games: "VectorGames"
    resuming = False

    @property
    def render_mode(self) -> str | None:
        """That of the batch. It is the one option that can be assigned."""
        return self.games.render_mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.games.render_mode = mode

    def resume(self, state: Mapping[str, Any]) -> None:
        """Make the next reset go on from what `games.state_dict()` gave, instead of starting new episodes."""
        self.games.load_state_dict(state)
        self.resuming = True


def refuse_reset_options(options: Any) -> None:
    """Raise if a framework passes any options to a reset, since the games would ignore them."""
    if options:
        raise InputError(f"reset() takes no options, but got {options!r}.")


def take_bootstrap(keywords: dict[str, Any]) -> bool:
    """Settle whether learners are told to value the game as going on after its last round.

    Centred rewards charge a collapse for the rounds that it cuts off, so the adapter and the centring need the same
    answer. A caller may give it to either, and it is true if given to neither.

    Args:
        keywords: What the adapter was given. `bootstrap` is moved from there into `centre_rewards`, if that is set.

    Returns:
        The answer. If it is false, the adapter must report the last round as a termination.

    Example:
        >>> keywords = {"centre_rewards": {"discount": 0.9}}
        >>> take_bootstrap(keywords), keywords
        (True, {'centre_rewards': {'discount': 0.9, 'bootstrap': True}})
    """
    centring = keywords.get("centre_rewards")
    in_centring = centring if isinstance(centring, Mapping) else {}
    bootstrap = keywords.pop("bootstrap", in_centring.get("bootstrap", True))
    if bootstrap not in (True, False):
        raise InputError(f"bootstrap is true or false, not {bootstrap!r}.")
    if in_centring.get("bootstrap", bootstrap) != bootstrap:
        raise InputError("bootstrap differs from the one in centre_rewards, so a collapse would be mispriced.")
    if in_centring:
        keywords["centre_rewards"] = {**in_centring, "bootstrap": bootstrap}
    return bool(bootstrap)
