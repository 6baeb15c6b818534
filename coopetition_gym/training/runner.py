"""Runs a trainer, evaluates what it learned, and writes the run folder."""

import platform
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pydantic

from coopetition_gym.analysis.episodes import episode_seeds, play
from coopetition_gym.analysis.references import reference_points, scaled
from coopetition_gym.batch.seating import free_agents
from coopetition_gym.catalogue.listing import describe
from coopetition_gym.catalogue.sources import Source, configure
from coopetition_gym.files.storage import StrPath, new_folder, unused_path, write_json
from coopetition_gym.plots import plot
from coopetition_gym.policies.lookup import resolve_partners
from coopetition_gym.policies.networks import Networks
from coopetition_gym.policies.trained import Bounds, TrainedPolicy, check_policy, save_policy
from coopetition_gym.training.job import DivergedError, Job, OptionsT
from coopgym_core import Adapter, Environment, Keywords, PluginError, Trainer, plugins, unknown

RECORDED_PACKAGES = (
    "coopetition-gym", "numpy", "numba", "gymnasium", "pettingzoo", "torch", "ray", "torchrl", "stable-baselines3",
)  # fmt: skip


class Budget(Keywords):
    steps: pydantic.NonNegativeInt | None
    seed: Annotated[int, pydantic.Field(ge=0, lt=2**32)]


def train(
    env_id: Source,
    trainer: str | Trainer = "cleanrl",
    algo: str | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    partners: Any = None,
    steps: int | None = None,
    seed: int = 0,
    out: StrPath | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Train agents and write a new run folder. Returns its `result.json`, with the path under "folder".

    `params` are the environment's keywords and `options` the trainer's. `steps` counts rounds over all games.
    """
    environment = configure(env_id, params or {})
    trainer, algo = choose_trainer(trainer, algo)
    budget = Budget.parse({"steps": steps, "seed": seed}, "train")
    pools = {} if partners is None else resolve_partners(partners, environment.id, environment.given())
    learn = trainer.load()
    monitored = Adapter("Training", "coopetition_gym.training.monitors:monitored", extra="viz").load()
    plot_curve = plot("learning_curve:plot_learning_curve")
    name = f"{environment.id}-{trainer.name}-{algo}-seed{seed}"
    folder = unused_path(Path("runs"), name) if out is None else Path(out)

    with new_folder(folder, keep_if_it_has="policy.json") as draft:
        agents = free_agents(environment, pools)
        given = dict(options or {})
        job = Job(environment.id, environment.given(), pools, agents, algo, given, budget.steps, budget.seed, draft)
        with monitored(job, progress):
            networks = learn(job)
        policy = _as_policy(networks, environment, job)
        save_policy(policy, draft)
        write_json(draft / "config.json", _config(job, trainer))
        write_json(draft / "learning_curve.json", {"rows": job.curve})
        result = _result(policy, environment, job)
        write_json(draft / "result.json", result)
        plot_curve(job.curve, result, f"{job.env_id}: {trainer.name} {algo}, seed {seed}", draft / "learning_curve.png")
    return result | {"folder": str(folder)}


def choose_trainer(trainer: str | Trainer, algo: str | None) -> tuple[Trainer, str]:
    chosen: Trainer = plugins.get("trainer", trainer) if isinstance(trainer, str) else trainer
    if algo is not None and algo not in chosen.algorithms:
        raise unknown(f"{chosen.name} algorithm", algo, chosen.algorithms)
    return chosen, algo or chosen.algorithms[0]


def check_options(environment: Environment, trainer: str, algo: str, options: Mapping[str, Any], **_: Any) -> None:
    """Raise what the trainer would raise about these options, without training."""

    class Accepted(Exception):
        pass

    class DryRun(Job):
        def configure(self, model: type[OptionsT]) -> OptionsT:
            super().configure(model)
            raise Accepted

    agents = free_agents(environment, {})
    with suppress(Accepted), tempfile.TemporaryDirectory() as folder:
        job = DryRun(environment.id, environment.given(), {}, agents, algo, dict(options), 0, 0, Path(folder))
        choose_trainer(trainer, algo)[0].load()(job)


def _as_policy(networks: Networks, environment: Environment, job: Job) -> TrainedPolicy:
    if not isinstance(networks, Networks):
        raise PluginError(f"The trainer returned a {type(networks).__name__}, not coopetition_gym.Networks.")
    if not all(np.isfinite(array).all() for array in (*networks.weights, *networks.biases)):
        raise DivergedError("Training diverged: the policy's weights are not finite.")
    bounds = Bounds.of(environment.describe(), networks.observation)
    policy = TrainedPolicy(networks=networks, bounds=bounds, agents=tuple(job.agents))
    check_policy(policy)
    return policy


def _config(job: Job, trainer: Trainer) -> dict[str, Any]:
    versions = {name: found.version for name in RECORDED_PACKAGES for found in metadata.distributions(name=name)}
    return {
        "env_id": job.env_id,
        "params": job.params,
        "settings": {name: entry["value"] for name, entry in describe(job.env_id, **job.params)["keywords"].items()},
        "partners": {f"agent_{agent}": list(map(str, pool)) for agent, pool in job.partners.items()},
        "trainer": trainer.name,
        "algo": job.algo,
        "options": job.options,
        "steps": job.steps,
        "seed": job.seed,
        "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        "versions": {"python": platform.python_version(), **versions},
    }


def _result(policy: TrainedPolicy, environment: Environment, job: Job) -> dict[str, Any]:
    seeds = episode_seeds()
    episodes = play(environment, seeds, {**job.partners, **dict.fromkeys(job.agents, (policy,))})
    references = reference_points(environment, seeds, job.partners)
    learned = float(episodes.returns[:, job.agents].mean())
    steps, seconds = (job.curve[-1]["steps"], job.curve[-1]["seconds"]) if job.curve else (0, 0.0)
    return {
        **episodes.means(),
        "agents": list(environment.settings().agent_names),
        "learners": job.agents,
        "references": references,
        "score": scaled(learned, references, "random"),
        "gap_closed": scaled(learned, references, "constant_50"),
        "steps": steps,
        "seconds": seconds,
        "steps_per_second": steps / seconds if steps else 0.0,
    }
