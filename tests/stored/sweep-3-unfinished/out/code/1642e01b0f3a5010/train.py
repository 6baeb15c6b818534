"""Draws one of three levels, with the odds in `model.py`. While the file `trap` exists, seed 1 is interrupted."""

from pathlib import Path

import model
import numpy as np

import coopetition_gym as cg


def train(job):
    features = job.adapt("vector", discrete=3).single_observation_space.shape[-1]
    policy = cg.Networks([np.zeros((1, features, 3))], [np.log([model.ODDS])], levels=(3,), stochastic=True)
    done, total = (job.restore() or {"steps": 0})["steps"], job.start(default_steps=2)
    for steps in range(done + 1, total + 1):
        job.report(steps, began_at=done)
        job.checkpoint(policy, {"steps": steps})
        if job.seed == 1 and Path("trap").exists():
            raise KeyboardInterrupt
    return policy
