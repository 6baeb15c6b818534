"""SuperSuit: the PettingZoo environment, wrapped and vectorised, for Stable-Baselines3 or Gymnasium."""

from coopgym_core import Adapter, hookimpl


@hookimpl
def coopgym_adapters() -> list[Adapter]:
    return [Adapter("supersuit", "coopgym_supersuit.factory:vectorize", extra="supersuit")]
