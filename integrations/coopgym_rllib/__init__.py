"""RLlib on its new API stack: the adapter, the ids `rllib/<id>`, and the trainer."""

import gymnasium

from coopgym_core import Adapter, Trainer, hookimpl, plugins

ENVIRONMENT = "coopgym_rllib.env:CoopetitionEnv"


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
            config_target="coopgym_rllib.config_runs:run_config",
        )
    ]


@hookimpl
def coopgym_environment_added(env_id: str) -> None:
    if (name := f"rllib/{env_id.replace('/', '.')}") not in gymnasium.registry:
        gymnasium.register(name, ENVIRONMENT, kwargs={"env_id": env_id}, disable_env_checker=True, order_enforce=False)


# A worker that reads "coopgym_rllib:rllib/<id>" only imports this module, and the hooks are called later or never.
for _env_id in plugins.names("environment"):
    coopgym_environment_added(_env_id)
