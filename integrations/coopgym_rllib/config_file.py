"""Reads an experiment from RLlib's YAML: `env`, `run`, `stop` and `config`, with Tune's `grid_search`."""

import itertools
import math
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

import coopetition_gym as cg
from coopetition_gym.batch.seating import Pools
from coopetition_gym.files.user_files import read_yaml
from coopetition_gym.policies.lookup import resolve_partners
from coopetition_gym.training.runner import Budget
from coopgym_core import Environment, InputError, Trainer, environment_class, plugins
from coopgym_rllib import gymnasium_id
from coopgym_rllib.config_keys import refuse_unknown
from coopgym_rllib.configs import algorithm_config, split_env_config
from coopgym_rllib.lifecycle import STEPS
from coopgym_rllib.trainer import CURVE, SECONDS

SECTIONS = ("env", "run", "stop", "config")
LIMITS = (STEPS, "training_iteration", SECONDS)
GOALS = ("env_runners/episode_return_mean", *CURVE.values())
MOST_TRIALS = 1000
Place = tuple[str, ...]


@dataclass(frozen=True)
class Trial:
    """One point of a file's grid.

    Attributes:
        choices: The value that it takes on each axis. This is empty if the file has no grid.
        sections: The file, with those values in their places.
        environment: The game.
        partners: The partners, already loaded, as other nodes may not have their folders.
        config: What RLlib will be given.
    """

    choices: dict[str, Any]
    sections: dict[str, Any]
    environment: Environment
    partners: Pools
    config: AlgorithmConfig

    def train(self, out: Path, address: str | None = None, **watching: Any) -> dict[str, Any]:
        """Write a new run folder, and return its result."""
        return cg.train(
            self.environment,
            Trainer("rllib", "coopgym_rllib.trainer:train", algorithms=(self.sections["run"].lower(),)),
            options=self.sections | ({"address": address} if address else {}),
            partners=self.partners or None,
            shaping=self.config.env_config.get("shaping"),
            seed=self.config.seed,
            out=out,
            **watching,
        )


def read_trials(path: Path, steps: int | None = None, seed: int | None = None) -> list[Trial]:
    """Read and check a file. `steps` replaces its `stop`, and `seed` its seed."""
    content = read_yaml(path)
    if len(content) == 1 and content.keys().isdisjoint(SECTIONS):  # The sections may be under an experiment's name.
        (content,) = content.values()
    try:
        refuse_unknown(content, SECTIONS, "top-level")
        axes = dict(_grid_axes(content, ()))
        if seed is not None and ("config", "seed") in axes:
            raise InputError("The grid sets the seed, so --seed cannot.")
        if math.prod(map(len, axes.values())) > MOST_TRIALS:
            raise InputError(f"The grid has over {MOST_TRIALS:,} trials.")
        points = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
        return [_trial(content, point, steps, seed) for point in points]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _grid_axes(node: Any, place: Place) -> Iterator[tuple[Place, list[Any]]]:
    if isinstance(node, Mapping) and "grid_search" in node:
        if len(node) > 1 or not isinstance(node["grid_search"], list) or not node["grid_search"]:
            raise InputError(f"{'.'.join(map(str, place))}: grid_search stands alone, and takes a list of values.")
        yield place, node["grid_search"]
    elif isinstance(node, Mapping):
        for key, child in node.items():
            yield from _grid_axes(child, (*place, key))


def _at_point(node: Any, point: Mapping[Place, Any], place: Place = ()) -> Any:
    """A copy of the file's content, with a value in the place of each `grid_search`."""
    if place in point:
        return deepcopy(point[place])
    if isinstance(node, Mapping):
        return {key: _at_point(child, point, (*place, key)) for key, child in node.items()}
    return deepcopy(node)


def _trial(content: dict[str, Any], point: dict[Place, Any], steps: int | None, seed: int | None) -> Trial:
    sections = _at_point(content, point)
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
    budget = Budget.parse({"steps": steps, "seed": seed}, "train")
    settings["seed"] = budget.seed
    sections["stop"] = _checked_stop(sections.get("stop", {}), budget.steps)

    model = _environment_class(sections["env"])
    params, options = split_env_config(settings["env_config"], model)
    environment = model.configure(**params)
    partners = resolve_partners(options.get("partners"), environment)
    if partners:
        options["partners"] = partners
    config = algorithm_config(sections["run"], environment, settings | {"env_config": options})
    return Trial({place[-1]: value for place, value in point.items()}, sections, environment, partners, config)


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
