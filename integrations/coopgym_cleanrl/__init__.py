"""Single-file learners in the style of CleanRL. Each runs on its own, and through `coopgym train`."""

from typing import Any

from coopgym_core import Trainer, hookimpl
from coopgym_core.errors import needs_extra


@hookimpl
def coopgym_trainers() -> list[Trainer]:
    return [Trainer("cleanrl", train, extra="cleanrl", algorithms=("ippo", "mappo", "isac", "masac", "aa"))]


def train(job: Any) -> Any:
    with needs_extra("cleanrl", "cleanrl"):
        from coopgym_cleanrl import aa, ppo, sac
    script = next(script for script in (ppo, sac, aa) if job.algo in script.ALGORITHMS)
    return script.train(job)
