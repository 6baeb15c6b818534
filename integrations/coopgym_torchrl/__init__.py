"""TorchRL: a natively batched `EnvBase`, and IPPO and MAPPO behind `coopgym train`."""

from coopgym_core import Adapter, Trainer, hookimpl


@hookimpl
def coopgym_adapters() -> list[Adapter]:
    return [Adapter("torchrl", "coopgym_torchrl.env:GamesEnv", extra="torchrl")]


@hookimpl
def coopgym_trainers() -> list[Trainer]:
    return [Trainer("torchrl", "coopgym_torchrl.ppo:train", extra="torchrl", algorithms=("ippo", "mappo"))]
