"""Scores a trained policy for its run's `result.json`."""

from typing import Any

from coopetition_gym.policies.trained import TrainedPolicy
from coopetition_gym.training.job import Job


def score(policy: TrainedPolicy, job: Job) -> dict[str, Any]:
    from coopetition_gym.analysis.evaluation import evaluate

    steps, seconds = (job.curve[-1]["steps"], job.curve[-1]["seconds"]) if job.curve else (0, 0.0)
    return {
        **evaluate(job.environment, policy, partners=job.partners, quick=True),
        "steps": steps,
        "seconds": seconds,
        "steps_per_second": steps / seconds if steps else 0.0,
    }
