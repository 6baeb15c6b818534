"""Single-file learners in the style of CleanRL. Each runs on its own, and through `coopgym train`."""

from typing import Any

from coopgym_core import Adapter, Trainer, hookimpl

SCRIPTS = {"ippo": "ppo", "mappo": "ppo", "isac": "sac", "masac": "sac", "aa": "aa"}


@hookimpl
def coopgym_trainers() -> list[Trainer]:
    return [Trainer("cleanrl", train, extra="cleanrl", algorithms=tuple(SCRIPTS))]


def train(job: Any) -> Any:
    return Adapter("cleanrl", f"coopgym_cleanrl.{SCRIPTS[job.algo]}:train", extra="cleanrl").load()(job)
