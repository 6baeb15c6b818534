"""Stable-Baselines3: a native `VecEnv`, and its PPO behind `coopgym train`."""

from typing import TYPE_CHECKING

from coopgym_core import Adapter, Trainer, hookimpl, lazy_attributes

if TYPE_CHECKING:
    from coopgym_sb3.policy import as_policy

__all__ = ["as_policy"]
__getattr__ = lazy_attributes(__name__, "sb3", as_policy="policy")


@hookimpl
def coopgym_adapters() -> list[Adapter]:
    return [Adapter("sb3", "coopgym_sb3.vec_env:GamesVecEnv", extra="sb3")]


@hookimpl
def coopgym_trainers() -> list[Trainer]:
    return [Trainer("sb3", "coopgym_sb3.ppo:train", extra="sb3", algorithms=("ippo",))]
