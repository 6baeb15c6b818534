"""Scores a trained policy for its run's `result.json`."""

from typing import Any

from coopetition_gym.analysis.episodes import episode_seeds, play
from coopetition_gym.analysis.references import reference_points, scaled
from coopetition_gym.policies.trained import TrainedPolicy
from coopetition_gym.training.job import Job


def score(policy: TrainedPolicy, job: Job) -> dict[str, Any]:
    seeds, environment = episode_seeds(), job.environment
    episodes = play(environment, seeds, {**job.partners, **dict.fromkeys(job.agents, (policy,))})
    references = reference_points(environment, seeds, job.partners)
    learned = float(episodes.returns[:, job.agents].mean())
    steps, seconds = (job.curve[-1]["steps"], job.curve[-1]["seconds"]) if job.curve else (0, 0.0)
    return {
        **episodes.means(),
        "agents": list(environment.agent_names),
        "learners": job.agents,
        "references": references,
        "score": scaled(learned, references, "random"),
        "gap_closed": scaled(learned, references, "constant_50"),
        "steps": steps,
        "seconds": seconds,
        "steps_per_second": steps / seconds if steps else 0.0,
    }
