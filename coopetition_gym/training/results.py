"""Scores a trained policy for its run's `result.json`, and draws the run's pictures."""

import warnings

from coopetition_gym.analysis.progress import Status
from coopetition_gym.batch.seating import placements_of
from coopetition_gym.policies.stored import load_policy
from coopetition_gym.policies.trained import TrainedPolicy
from coopetition_gym.results import TrainingResult
from coopetition_gym.training.folder import FINISHED
from coopetition_gym.training.job import Job
from coopetition_gym.training.trainers import label_of

MOST_AGENTS_SEARCHED = 8
"""With more, the search for a way to exploit the policy is no longer quick, so it is left to `evaluate`."""
CHEATED = "cheated.png"


def score(job: Job, brief: bool, status: Status) -> TrainingResult:
    """What `evaluate` gives as far as is quick, with the facts of training."""
    from coopetition_gym.analysis.evaluation import evaluate  # Importing the package must stay quick.

    is_costly = any(placement.policy.costly for placement in placements_of(job.partners))
    brief = brief or is_costly or job.environment.n_agents > MOST_AGENTS_SEARCHED
    policy = _final_policy(job)
    card = evaluate(job.environment, policy, partners=job.partners, brief=brief, quick=not brief, progress=status)
    steps, seconds = (job.curve[-1]["steps"], job.curve[-1]["seconds"]) if job.curve else (0, 0.0)
    return {
        **card,
        "trainer": job.run.config.trainer,
        "algo": job.algo,
        "shaping": job.run.config.shaping,
        "seed": job.seed,
        "steps": int(steps),
        "seconds": seconds,
        "steps_per_second": steps / seconds if steps else 0.0,
        "folder": str(job.folder),
    }


def draw(job: Job, result: TrainingResult) -> None:
    """The learning curve, and where an agent could be tempted to cheat, how the policy answers if one does."""
    from coopetition_gym.analysis.cheating import cheated_episode
    from coopetition_gym.plots.learning_curve import plot_learning_curve

    title = f"{job.env_id}: {label_of(result['trainer'], job.algo)}, seed {job.seed}"
    try:
        plot_learning_curve(job.curve, result, title, job.folder / "learning_curve.png")
        if result.get("exploitability"):
            cheated_episode(job.environment, _final_policy(job), partners=job.partners).save_plot(job.folder / CHEATED)
    except OSError as error:
        warnings.warn(f"The run has finished, but a picture could not be written: {error}", stacklevel=1)


def _final_policy(job: Job) -> TrainedPolicy:
    """The policy as it was stored. Its name in the result is the folder's, without the path that leads there."""
    policy = load_policy(job.folder)
    policy.folder, policy.training = job.folder.resolve().name, policy.training | {"status": FINISHED}
    return policy
