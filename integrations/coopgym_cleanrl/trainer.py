"""What `coopgym train --with cleanrl` runs: the script that has the job's algorithm."""

from typing import Any

from coopetition_gym import Job
from coopgym_cleanrl import aa, ppo, sac


def train(job: Job) -> Any:
    script = next(script for script in (ppo, sac, aa) if job.algo in script.ALGORITHMS)
    return script.train(job)
