"""TorchRL: a natively batched `EnvBase`, and IPPO and MAPPO behind `coopgym train`."""

from typing import TYPE_CHECKING

from coopgym_core import Adapter, Trainer, hookimpl, lazy_attributes

if TYPE_CHECKING:
    from coopgym_torchrl.policy import as_policy
    from coopgym_torchrl.recurrent import PerAgent

__all__ = ["PerAgent", "as_policy"]
__getattr__ = lazy_attributes(__name__, "torchrl", as_policy="policy", PerAgent="recurrent")


@hookimpl
def coopgym_adapters() -> list[Adapter]:
    return [Adapter("torchrl", "coopgym_torchrl.env:GamesEnv", extra="torchrl")]


@hookimpl
def coopgym_trainers() -> list[Trainer]:
    return [Trainer("torchrl", "coopgym_torchrl.ppo:train", extra="torchrl", algorithms=("ippo", "mappo"))]
