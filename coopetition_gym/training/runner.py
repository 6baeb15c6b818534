"""Runs a trainer, evaluates what it learned, and writes the run folder."""

import platform
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import pydantic

from coopetition_gym.analysis.episodes import episode_seeds, play
from coopetition_gym.analysis.references import reference_points, scaled
from coopetition_gym.batch.seating import free_agents
from coopetition_gym.catalogue.listing import values_in_force
from coopetition_gym.catalogue.sources import Source, as_record, configure, flat_id
from coopetition_gym.files.storage import StrPath, new_folder, unused_path, write_json
from coopetition_gym.plots import plot
from coopetition_gym.policies.export import as_trained
from coopetition_gym.policies.lookup import resolve_partners
from coopetition_gym.policies.partners import save_partners
from coopetition_gym.policies.stored import save_policy
from coopetition_gym.policies.trained import TrainedPolicy
from coopetition_gym.training.job import Job, OptionsT
from coopgym_core import Adapter, Environment, Keywords, Trainer, plugins, unknown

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
    pools = resolve_partners(partners, environment)
    learn = trainer.load()
    monitored = Adapter("Training", "coopetition_gym.training.monitors:monitored", extra="viz").load()
    plot_curve = plot("learning_curve:plot_learning_curve")
    name = f"{flat_id(environment.id)}-{trainer.name}-{algo}-seed{seed}"
    folder = unused_path(Path("runs"), name) if out is None else Path(out)

    with new_folder(folder, keep_if_it_has="policy.json") as draft:
        agents = free_agents(environment, pools)
        given = dict(options or {})
        job = Job(environment, pools, agents, algo, given, budget.steps, budget.seed, draft)
        with monitored(job, progress):
            networks = learn(job)
        policy = as_trained(networks, environment, job.agents)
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
        job = DryRun(environment, {}, agents, algo, dict(options), 0, 0, Path(folder))
        choose_trainer(trainer, algo)[0].load()(job)


def _config(job: Job, trainer: Trainer) -> dict[str, Any]:
    versions = {name: found.version for name in RECORDED_PACKAGES for found in metadata.distributions(name=name)}
    return {
        **as_record(job.environment),
        "settings": values_in_force(job.environment),
        "partners": save_partners(job.partners, job.folder),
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
        "agents": list(environment.agent_names),
        "learners": job.agents,
        "references": references,
        "score": scaled(learned, references, "random"),
        "gap_closed": scaled(learned, references, "constant_50"),
        "steps": steps,
        "seconds": seconds,
        "steps_per_second": steps / seconds if steps else 0.0,
    }
