"""Stable-Baselines3: a native `VecEnv`, and its PPO behind `coopgym train`."""

from coopgym_core import Adapter, Trainer, hookimpl


@hookimpl
def coopgym_adapters() -> list[Adapter]:
    return [Adapter("sb3", "coopgym_sb3.vec_env:GamesVecEnv", extra="sb3")]


@hookimpl
def coopgym_trainers() -> list[Trainer]:
    return [Trainer("sb3", "coopgym_sb3.ppo:train", extra="sb3", algorithms=("ippo",))]
