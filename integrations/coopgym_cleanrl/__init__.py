"""Single-file learners in the style of CleanRL. Each runs on its own, and through `coopgym train`."""

from coopgym_core import Trainer, hookimpl

ALGORITHMS = ("ippo", "mappo", "isac", "masac", "aa")


@hookimpl
def coopgym_trainers() -> list[Trainer]:
    return [Trainer("cleanrl", "coopgym_cleanrl.trainer:train", extra="cleanrl", algorithms=ALGORITHMS)]
