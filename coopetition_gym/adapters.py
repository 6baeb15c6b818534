"""What the adapter for a framework needs beside `make_vector`. The built-in adapters use nothing else."""

from collections.abc import Mapping
from typing import Any

from coopetition_gym.batch.attributes import FixedSettings, GameAttributes
from coopetition_gym.batch.rendering import RENDER_METADATA
from coopetition_gym.batch.seeding import first_episode_seeds
from coopetition_gym.catalogue.sources import Source, flat_id
from coopgym_core import InputError
from coopgym_core.players.policy import without_gradient

__all__ = [
    "RENDER_METADATA", "FixedSettings", "GameAttributes", "Source", "first_episode_seeds", "flat_id", "take_bootstrap",
    "without_gradient",
]  # fmt: skip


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
