"""Starts and resumes runs of training."""

import platform
import tempfile
import time
from collections.abc import Callable, Mapping
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any

import pydantic

from coopetition_gym.batch.seating import free_agents
from coopetition_gym.batch.shaping import ShapingSource, make_shaping
from coopetition_gym.catalogue.listing import values_in_force
from coopetition_gym.catalogue.sources import Source, as_record, configure, flat_id, from_record
from coopetition_gym.files.storage import StrPath, unused_path
from coopetition_gym.policies.lookup import resolve_partners
from coopetition_gym.policies.partners import NOT_STORED, load_partners, save_partners
from coopetition_gym.training.folder import UNFINISHED, RunFolder, new_run, unfinished_run
from coopetition_gym.training.job import Job
from coopetition_gym.training.stages import Watchers, carry_out
from coopetition_gym.training.trainers import (
    TrainerSource,
    choose_trainer,
    find_trainer,
    label_of,
    recorded_trainer,
    trainer_record,
)
from coopgym_core import CoopgymError, Environment, InputError, Keywords, Shaping, plugins

RECORDED_PACKAGES = (
    "coopetition-gym", "numpy", "numba", "gymnasium", "pettingzoo", "torch", "ray", "torchrl", "stable-baselines3",
    "benchmarl",
)  # fmt: skip


class Budget(Keywords):
    steps: pydantic.NonNegativeInt | None = None
    seed: Annotated[int, pydantic.Field(ge=0, lt=2**32)] = 0
    checkpoint_every: pydantic.NonNegativeFloat | None = None


def train(
    env_id: Source,
    trainer: TrainerSource = "cleanrl",
    algo: str | None = None,
    *,
    params: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    partners: Any = None,
    shaping: ShapingSource | None = None,
    steps: int | None = None,
    seed: int = 0,
    out: StrPath | None = None,
    checkpoint_every: float | None = None,
    progress: bool | Watchers = False,
) -> dict[str, Any]:
    """Train agents, score them, and write a run folder.

    If training is interrupted or fails, the folder keeps the last good policy, and `resume` goes on from there.

    Args:
        env_id: An id, a scenario file, or an `Environment` class or instance.
        trainer: The name of an installed trainer, a Python file that defines `train(job)`, or such a function.
        algo: One of the trainer's algorithms. By default, its first.
        params: The environment's keywords.
        options: The trainer's options.
        partners: Fixed policies, by seat or as one pool for every seat but the first.
        shaping: What changes the learners' rewards, such as "prosocial:weight=0.5". Scores are never shaped.
        steps: The rounds to train for, over all games. By default, the trainer chooses.
        seed: The seed of the run.
        out: A new or empty folder. By default, one under `runs`.
        checkpoint_every: The seconds between checkpoints. By default they grow from one second to a minute.
        progress: Whether to show a progress bar.

    Returns:
        The run's `result.json`, with its path under "folder".

    Example:
        >>> result = train("TrustDilemma-v0", algo="mappo", shaping="prosocial", out="my-run")  # doctest: +SKIP
        >>> result["efficiency"]  # doctest: +SKIP
    """
    environment = configure(env_id, params or {})
    trainer, algo = choose_trainer(trainer, algo)
    budget = Budget.parse({"steps": steps, "seed": seed, "checkpoint_every": checkpoint_every}, "train")
    pools = resolve_partners(partners, environment)
    chosen_shaping = None if shaping is None else make_shaping(shaping)
    learn = trainer.load()
    name = "-".join([flat_id(environment.id), *label_of(trainer.name, algo).split(), f"seed{seed}"])

    with new_run(unused_path(Path("runs"), name) if out is None else Path(out)) as run:
        run.config = {
            "status": UNFINISHED,
            **as_record(environment),
            "settings": values_in_force(environment),
            "partners": save_partners(pools, run.path),
            "shaping": _shaping_record(chosen_shaping),
            **trainer_record(trainer, run.path),
            "algo": algo,
            "given_options": list(options or {}),
            "seed": budget.seed,
            "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            "versions": _versions(),
        }
        job = Job(
            environment=environment,
            partners=pools,
            agents=free_agents(environment, pools),
            wanted_shaping=chosen_shaping,
            algo=algo,
            options=dict(options or {}),
            run=run,
            **budget.model_dump(),
        )
        return carry_out(job, learn, progress)


def resume(
    run: StrPath,
    trainer: TrainerSource | None = None,
    *,
    options: Mapping[str, Any] | None = None,
    environment: Source | None = None,
    partners: Any = None,
    shaping: ShapingSource | None = None,
    checkpoint_every: float | None = None,
    progress: bool | Watchers = False,
) -> dict[str, Any]:
    """Take an unfinished run from its last checkpoint to its end. Without a checkpoint, it starts again.

    The folder has all that is needed, except for Python objects that are not installed. Pass those again.
    Resuming runs the trainer's file and may read a framework's own checkpoint, so resume only runs that you trust.

    Args:
        run: The run's folder.
        trainer: The trainer, if it was a function, or is a file that has been changed or moved.
        options: Options to change from here on, such as a lower learning rate after divergence. The run records them.
        environment: The environment's class, if it is not installed.
        partners: The partners, if any of them is a function or is not installed.
        shaping: The shaping, if it is a function or is not installed.
        checkpoint_every: The seconds between checkpoints.
        progress: Whether to show a progress bar.

    Returns:
        The run's `result.json`, with its path under "folder".

    Example:
        >>> result = resume("my-run")  # doctest: +SKIP
    """
    with unfinished_run(Path(run)) as folder:
        config = folder.config
        chosen = recorded_trainer(config, folder.path) if trainer is None else find_trainer(trainer)
        _require_same(folder, "trainer", chosen.name)
        game = _environment_again(folder, environment)
        pools = resolve_partners(load_partners(folder.path) if partners is None else partners, game)
        if partners is not None:
            with tempfile.TemporaryDirectory() as scratch:
                _require_same(folder, "partners", save_partners(pools, Path(scratch)))
        budget = {"steps": config["steps"], "seed": config["seed"], "checkpoint_every": checkpoint_every}
        first_options = {name: value for name, value in config["options"].items() if name in config["given_options"]}
        job = Job(
            environment=game,
            partners=pools,
            agents=free_agents(game, pools),
            wanted_shaping=_shaping_again(folder, shaping),
            algo=config["algo"],
            options=first_options | dict(options or {}),
            run=folder,
            **Budget.parse(budget, "resume").model_dump(),
        )
        config |= trainer_record(chosen, folder.path) | {"given_options": list(job.options)}
        if options:
            return _with_other_options(job, chosen.load(), options, progress)
        return carry_out(job, chosen.load(), progress)


def _with_other_options(
    job: Job, learn: Callable[[Job], Any], options: Mapping[str, Any], progress: bool | Watchers
) -> dict[str, Any]:
    config, names = job.run.config, ", ".join(options)
    if config.get("trained"):
        raise InputError(f"The run {job.folder} has only to be scored, so it is too late to change {names}.")
    earlier = {name: config["options"].get(name) for name in options}
    config["earlier_options"] = [*config.get("earlier_options", ()), earlier]
    try:
        return carry_out(job, learn, progress)
    except (RuntimeError, ValueError, LookupError) as error:
        if job.has_reported or isinstance(error, CoopgymError):
            raise
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"The checkpoint in {job.folder} does not fit the new value of {names}: {cause}") from error


def _require_same(folder: RunFolder, key: str, value: Any) -> None:
    if value != folder.config[key]:
        raise InputError(f"The run {folder.path} began with the {key} {folder.config[key]}, and not {value}.")


def _environment_again(folder: RunFolder, source: Source | None) -> Environment:
    if source is None:
        return from_record(folder.config, f"The run {folder.path}")
    environment = configure(source, folder.config["params"])
    _require_same(folder, "env_id", environment.id)
    _require_same(folder, "params", environment.given())
    return environment


def _shaping_record(shaping: Shaping | None) -> str | None:
    if shaping is None:
        return None
    return str(shaping) if plugins.offers("shaping", shaping.name, type(shaping)) else f"{NOT_STORED}{shaping}"


def _shaping_again(folder: RunFolder, source: ShapingSource | None) -> Shaping | None:
    recorded = folder.config["shaping"]
    if source is not None:
        shaping = make_shaping(source)
        _require_same(folder, "shaping", _shaping_record(shaping))
        return shaping
    if recorded and recorded.startswith(NOT_STORED):
        raise InputError(
            f"The run {folder.path} was shaped by {recorded.removeprefix(NOT_STORED)}, which a folder cannot hold. "
            "Pass it again, as in cg.resume(folder, shaping=...)."
        )
    return make_shaping(recorded) if recorded else None


def _versions() -> dict[str, str]:
    packages = {name: found.version for name in RECORDED_PACKAGES for found in metadata.distributions(name=name)}
    return {"python": platform.python_version(), **packages}
