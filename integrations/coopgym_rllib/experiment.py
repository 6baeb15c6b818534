"""Trains an RLlib algorithm for a job: what `--with rllib` and `--config` share."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from ray.tune.utils import flatten_dict

import coopetition_gym as cg
from coopgym_core import Policy
from coopgym_rllib import metrics
from coopgym_rllib.configs import algorithm_config
from coopgym_rllib.export import export
from coopgym_rllib.lifecycle import STEPS, built, load_state, resumed_config, save_state, train_once
from coopgym_rllib.resources import cluster_for

SECONDS = "time_total_s"
CURVE = {
    "mean_return": f"env_runners/{metrics.KEY}/true_return_mean",
    "mean_trust": f"env_runners/{metrics.KEY}/mean_trust",
    "cooperation_rate": f"env_runners/{metrics.KEY}/cooperation_rate",
}


@cg.one_torch_thread()
def learn(
    job: cg.Job,
    run: str,
    settings: Mapping[str, Any],
    stop: Mapping[str, float],
    address: str | None,
    before_iteration: Callable[[Any, float], None] | None = None,
) -> Policy:
    """Train the algorithm `run` until a result reaches its limit in `stop`.

    The job adds its game, partners, shaping and seed to the settings. `before_iteration` gets the algorithm and the
    steps so far.
    """
    partners = {f"agent_{seat}": pool for seat, pool in job.partners.items()}
    env_config = {**settings["env_config"], "partners": partners or None, "shaping": job.shaping}
    config = algorithm_config(run, job.environment, {**settings, "env_config": env_config, "seed": job.seed})
    state = job.restore()
    reached = state["reached"] if state else {STEPS: 0, SECONDS: 0.0}
    if state:
        config = resumed_config(config, reached[STEPS])

    with cluster_for(config, address), built(config) as algorithm:
        if state:
            load_state(algorithm, state["algorithm"])
        if STEPS in stop:
            job.start(int(stop[STEPS]))
        job.started, earlier_seconds = time.perf_counter(), reached[SECONDS]

        while not any(reached.get(name, math.nan) >= limit for name, limit in stop.items()):
            if before_iteration:
                before_iteration(algorithm, reached[STEPS])
            result = flatten_dict(train_once(algorithm))
            reached = {name: float(result.get(name, math.nan)) for name in (*stop, STEPS, SECONDS)}
            reached[SECONDS] += earlier_seconds
            row = {name: result.get(key, math.nan) for name, key in CURVE.items()}
            job.report(result[STEPS], **{name: value for name, value in row.items() if not math.isnan(value)})
            if job.checkpoint_due():
                job.checkpoint(export(algorithm, job), {"algorithm": save_state(algorithm), "reached": reached})
        algorithm.save_to_path(job.folder.resolve() / "rllib_checkpoint")
        return export(algorithm, job)
