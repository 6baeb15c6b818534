"""`coopgym train --config`: reads RLlib's YAML, with its sections `env`, `run`, `stop` and `config`."""

import math
from pathlib import Path
from typing import Any

import pydantic
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

import coopetition_gym as cg
from coopetition_gym.results import TrainingResult
from coopgym_core import Environment, InputError, Keywords, environment_class, plugins
from coopgym_rllib import gymnasium_id
from coopgym_rllib.config_keys import refuse_unknown
from coopgym_rllib.configs import algorithm_config, split_env_config
from coopgym_rllib.lifecycle import STEPS, bundles_of
from coopgym_rllib.trainer import CURVE, SECONDS

SECTIONS = ("env", "run", "stop", "config")
LIMITS = (STEPS, "training_iteration", SECONDS)
GOALS = ("env_runners/episode_return_mean", *CURVE.values())


class Flags(Keywords):
    steps: pydantic.NonNegativeInt | None
    seed: pydantic.NonNegativeInt


def run_config(
    path: str | Path, out: str | Path | None = None, steps: int | None = None, seed: int | None = None, **options: Any
) -> list[TrainingResult]:
    """Run a config file. `steps` replaces its `stop`, and `seed` its seed. The options are `cg.run_config_file`'s."""
    return cg.run_config_file(path, lambda content: read_sections(content, steps, seed)[0], out, **options)


def read_sections(sections: Any, steps: int | None, seed: int | None) -> tuple[cg.PlannedRun, AlgorithmConfig]:
    """Check a file at one point of its grid. Returns its run, and what RLlib will be given."""
    if len(sections) == 1 and sections.keys().isdisjoint(SECTIONS):  # They may be under an experiment's name.
        (sections,) = sections.values()
    refuse_unknown(sections, SECTIONS, "top-level")
    settings = sections.setdefault("config", {})
    if not isinstance(settings, dict) or not isinstance(settings.setdefault("env_config", {}), dict):
        raise InputError("config and its env_config must consist of `key: value` lines.")
    if "env" in settings and sections.setdefault("env", settings["env"]) != settings.pop("env"):
        raise InputError("env and config.env name different environments.")
    if not isinstance(sections.get("env"), str) or "run" not in sections:
        raise InputError('The file needs `env: "coopgym_rllib:rllib/<id>"`, and an algorithm such as `run: PPO`.')
    if "env_id" in settings["env_config"]:
        raise InputError("`env` names the environment, so env_config takes no env_id.")
    if seed is None:
        seed = 0 if settings.get("seed") is None else settings["seed"]
    flags = Flags.parse({"steps": steps, "seed": seed}, "train")
    settings["seed"] = flags.seed
    sections["stop"] = _checked_stop(sections.get("stop", {}), flags.steps)

    model = _environment_class(sections["env"])
    params, options = split_env_config(settings["env_config"], model)
    environment = model.configure(**params)
    config = algorithm_config(sections["run"], environment, settings | {"env_config": options})
    run = cg.PlannedRun(
        environment=environment,
        trainer="rllib",
        algo=sections["run"].lower(),
        options=sections,
        seed=flags.seed,
        partners=options.get("partners"),
        shaping=options.get("shaping"),
        resources=bundles_of(config),
    )
    return run, config


def _environment_class(name: str) -> type[Environment]:
    """The class for an id, in RLlib's spelling or in ours."""
    name = name.removeprefix("coopgym_rllib:").removeprefix("coopetition_gym:").removeprefix("rllib/")
    ids = {gymnasium_id(env_id): env_id for env_id in plugins.names("environment")}
    model: type[Environment] = environment_class(ids.get(gymnasium_id(name), name))
    return model


def _checked_stop(stop: Any, steps: int | None) -> dict[str, float]:
    refuse_unknown(stop, LIMITS + GOALS, "stop")
    for name, limit in stop.items():
        if type(limit) not in (int, float) or not math.isfinite(limit):
            raise InputError(f"stop.{name} must be a number, not {limit!r}.")
    if steps is None and stop.keys().isdisjoint(LIMITS):
        raise InputError(f"Training might never end: give --steps, or one of {', '.join(LIMITS)} under stop.")
    return dict(stop) if steps is None else {STEPS: steps}
