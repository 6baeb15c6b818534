"""Reads an experiment from RLlib's YAML: `env`, `run`, `stop` and `config`, with Tune's `grid_search`."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial, reduce
from operator import getitem
from pathlib import Path
from typing import Any

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig

import coopetition_gym as cg
from coopetition_gym.files.user_files import read_yaml
from coopetition_gym.policies.lookup import resolve_partners
from coopetition_gym.training.job import Row
from coopetition_gym.training.runner import Budget
from coopgym_core import InputError, Keywords, Trainer, environment_class
from coopgym_rllib.configs import algorithm_config, refuse_unknown
from coopgym_rllib.experiment import CURVE, STEPS, learn

LIMITS = (STEPS, "training_iteration", "time_total_s")
GOALS = ("env_runners/episode_return_mean", *CURVE.values())
ADAPTER_KEYWORDS = ("observation", "normalize", "discrete", "partners", "render_mode", "bootstrap")
MOST_TRIALS = 1000
Listener = Callable[[Row], None]


class Sections(Keywords):
    """What a run records as its options."""

    env: str
    run: str
    stop: dict[str, Any]
    config: dict[str, Any]


SECTIONS = Sections.keywords()


@dataclass(frozen=True)
class Trial:
    """One point of a file's grid. `choices` is empty if the file has no grid."""

    choices: dict[str, Any]
    env_id: str
    written: dict[str, Any]
    config: AlgorithmConfig
    stop: dict[str, float]

    def run(self, out: Path | None, progress: bool, listener: Listener | None = None) -> dict[str, Any]:
        """Train, and write the run folder. Ray must be running."""
        keywords = self.config.env_config
        return cg.train(
            self.env_id,
            Trainer("rllib", partial(self._learn, listener), algorithms=(self.written["run"].lower(),)),
            params={name: value for name, value in keywords.items() if name not in ADAPTER_KEYWORDS},
            options=self.written,
            partners=keywords.get("partners"),
            seed=self.config.seed,
            out=out,
            progress=progress,
        )

    def _learn(self, listener: Listener | None, job: cg.Job) -> cg.Networks:
        job.configure(Sections)
        job.listeners += [listener] if listener else []
        return learn(job, self.config, self.stop)


def read_trials(path: Path, steps: int | None = None, seed: int | None = None) -> list[Trial]:
    """`steps` replaces the file's `stop`, and `seed` its seed."""
    content = read_yaml(path)
    if len(content) == 1 and content.keys().isdisjoint(SECTIONS):  # The sections may be under an experiment's name.
        (content,) = content.values()
    try:
        refuse_unknown(content, SECTIONS, "top-level")
        axes = dict(_grid_axes(content, ()))
        if seed is not None and ("config", "seed") in axes:
            raise InputError("The grid sets the seed, so --seed cannot.")
        points = list(itertools.islice(itertools.product(*axes.values()), MOST_TRIALS + 1))
        if len(points) > MOST_TRIALS:
            raise InputError(f"The grid has over {MOST_TRIALS:,} trials.")
        return [_trial(content, dict(zip(axes, point, strict=True)), steps, seed) for point in points]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _grid_axes(node: Any, place: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    if isinstance(node, Mapping) and "grid_search" in node:
        if len(node) > 1 or not isinstance(node["grid_search"], list) or not node["grid_search"]:
            raise InputError(f"{'.'.join(map(str, place))}: grid_search stands alone, and takes a list of values.")
        yield place, node["grid_search"]
    elif isinstance(node, Mapping):
        for key, child in node.items():
            yield from _grid_axes(child, (*place, key))


def _trial(content: dict[str, Any], point: dict[tuple[str, ...], Any], steps: int | None, seed: int | None) -> Trial:
    written = deepcopy(content)
    for place, value in point.items():
        reduce(getitem, place[:-1], written)[place[-1]] = deepcopy(value)
    settings = written.setdefault("config", {})
    if not isinstance(settings, dict) or not isinstance(settings.setdefault("env_config", {}), dict):
        raise InputError("config and its env_config must consist of `key: value` lines.")
    if "env" in settings and "env" not in written:
        written["env"] = settings.pop("env")
    if not isinstance(written.get("env"), str) or "run" not in written:
        raise InputError('The file needs `env: "coopgym_rllib:rllib/<id>"`, and `run: PPO` or `run: DQN`.')
    if "env_id" in settings["env_config"]:
        raise InputError("`env` names the environment, so env_config takes no env_id.")
    env_id = _env_id(written["env"])
    budget = Budget.parse({"steps": steps, "seed": settings.get("seed") or 0 if seed is None else seed}, "train")
    settings["seed"] = budget.seed
    written["stop"] = _checked_stop(written.get("stop", {}), budget.steps)

    config = algorithm_config(written["run"], env_id, settings)
    if (partners := config.env_config.get("partners")) is not None:  # Other nodes may not have a partner's folder.
        pools = resolve_partners(partners, cg.adapt("rllib", env_id, **config.env_config).game.environment)
        config.env_config["partners"] = {f"agent_{seat}": pool for seat, pool in pools.items()}
    return Trial({place[-1]: value for place, value in point.items()}, env_id, written, config, written["stop"])


def _env_id(name: str) -> str:
    env_id = name.removeprefix("coopgym_rllib:").removeprefix("coopetition_gym:").removeprefix("rllib/")
    environment_class(env_id)
    return env_id


def _checked_stop(stop: Any, steps: int | None) -> dict[str, float]:
    refuse_unknown(stop, LIMITS + GOALS, "stop")
    for name, limit in stop.items():
        if type(limit) not in (int, float) or not abs(limit) < float("inf"):
            raise InputError(f"stop.{name} must be a number, not {limit!r}.")
    if steps is None and stop.keys().isdisjoint(LIMITS):
        raise InputError(f"Training might never end: give --steps, or one of {', '.join(LIMITS)} under stop.")
    return dict(stop) if steps is None else {STEPS: steps}
