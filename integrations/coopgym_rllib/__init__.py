"""RLlib on its new API stack: the adapter, the ids `rllib/<id>`, the trainer, and `as_policy`."""

from typing import TYPE_CHECKING

import gymnasium

from coopgym_core import Adapter, Trainer, hookimpl, lazy_attributes, plugins

if TYPE_CHECKING:
    from coopgym_rllib.conversion import as_policy

__all__ = ["as_policy"]
__getattr__ = lazy_attributes(__name__, "rllib", as_policy="conversion")

ENVIRONMENT = "coopgym_rllib.env:CoopetitionEnv"


def gymnasium_id(env_id: str) -> str:
    """The id for Gymnasium's registry, which allows only one namespace. Ours is therefore followed by a dot."""
    return f"rllib/{env_id.replace('/', '.')}"


@hookimpl
def coopgym_adapters() -> list[Adapter]:
    return [Adapter("rllib", ENVIRONMENT, extra="rllib")]


@hookimpl
def coopgym_trainers() -> list[Trainer]:
    return [
        Trainer(
            "rllib",
            "coopgym_rllib.trainer:train",
            extra="rllib",
            algorithms=("ippo", "idqn"),
            config_target="coopgym_rllib.config_file:run_config",
        )
    ]


@hookimpl
def coopgym_environment_added(env_id: str) -> None:
    if (name := gymnasium_id(env_id)) not in gymnasium.registry:
        gymnasium.register(name, ENVIRONMENT, kwargs={"env_id": env_id}, disable_env_checker=True, order_enforce=False)


# A worker that reads "coopgym_rllib:rllib/<id>" only imports this module, and the hooks are called later or never.
for _env_id in plugins.names("environment"):
    coopgym_environment_added(_env_id)
