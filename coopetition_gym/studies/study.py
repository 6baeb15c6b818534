"""Reads a study file, and lays it out as a list of runs."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic

from coopetition_gym.catalogue import list_environments
from coopetition_gym.lineups import make_policy, resolve_partners, scripted_policies
from coopetition_gym.runs.storage import FORMAT_VERSION
from coopetition_gym.runs.training import check_options, choose_trainer
from coopetition_gym.sources import configure
from coopetition_gym.user_files import read_yaml
from coopgym_core import Count, Environment, InputError, Keywords, keyword, unknown

MOST_RUNS = 100_000
RewardType = Literal["private", "integrated", "cooperative"]


def _listed(value: Any) -> Any:
    return value if value is None or isinstance(value, list) else [value]


Listed = pydantic.BeforeValidator(_listed)
Several = Annotated[list[Any], Listed, pydantic.Field(min_length=1)]
Names = Annotated[list[str], Listed]
RewardTypes = Annotated[list[RewardType], Listed, pydantic.Field(min_length=1)]


class Learner(Keywords):
    name: str | None = keyword("Its label in the report. By default, the trainer and the algorithm.")
    trainer: str = "cleanrl"
    algo: str | None = None
    options: dict[str, Any] = {}
    partners: Any = keyword("The partners that it trains beside.")
    steps: pydantic.NonNegativeInt | None = None
    agent_steps: pydantic.NonNegativeInt | None = keyword("Steps times agents, so that large games cost the same.")
    environments: Names | None = keyword("Only these of the study's environments.")
    reward_types: RewardTypes | None = keyword("Only these of its reward types.")


class Study(Keywords):
    format_version: Annotated[int, pydantic.Field(ge=1, le=FORMAT_VERSION)] = FORMAT_VERSION
    name: str | None = None
    environments: Annotated[Names, pydantic.Field(min_length=1)]
    parameters: dict[str, Several] = keyword("The values to try for each keyword, in every combination.", {})
    reward_types: RewardTypes | None = None
    seeds: Annotated[list[Annotated[int, pydantic.Field(ge=0, lt=2**32)]], Listed, pydantic.Field(min_length=1)] = [0]
    trainers: Annotated[list[Any], Listed] = []
    policies: Names = []
    held_out: Names = keyword("Partners that every policy is also scored beside.", [])
    cpus_per_run: Count = 1


@dataclass(frozen=True)
class Cell:
    """One run. `game` labels the environment with the parameters that vary, and `player` the trainer or policy."""

    name: str
    game: str
    reward_type: str
    player: str
    seed: int | None
    env_id: str
    params: dict[str, Any]
    held_out: list[str]
    policy: str | None = None
    training: dict[str, Any] | None = None


def read_study(path: Path) -> tuple[Study, list[Cell]]:
    """Everything is checked here, so that a mistake does not wait an hour to show."""
    study = Study.parse(read_yaml(path), path.name)
    if not study.trainers and not study.policies:
        raise InputError(f"{path.name} lists neither trainers nor policies.")
    if "reward_type" in study.parameters:
        raise InputError(f"{path.name}: list reward types under reward_types, not under parameters.")
    sources = list_environments() if study.environments == ["all"] else study.environments
    learners = [_learner(entry, study, sources) for entry in study.trainers]
    size = len(sources) * len(study.reward_types or [0]) * (len(learners) * len(study.seeds) + len(study.policies))
    for values in study.parameters.values():
        size *= len(values)
    if size > MOST_RUNS:
        raise InputError(f"{path.name} has up to {size:,} runs, over the limit of {MOST_RUNS:,}.")

    cells: dict[tuple[Any, ...], Cell] = {}
    for source, game, environment in _games(study, sources, path.parent):
        reward_type = environment.settings().reward_type
        held_out = [_beside(path.parent, partner) for partner in study.held_out]
        for player, seed, how in _players(study, learners, source, environment, path.parent):
            key = (game, reward_type, player, seed)
            if key in cells:
                raise InputError(f"{path.name} has {player} on {game} twice. Remove the repeat, or give each a name.")
            words = f"{len(cells):04} {game} {reward_type} {player}"[:120] + ("" if seed is None else f" seed{seed}")
            name = re.sub(r"[^A-Za-z0-9.]+", "-", words).strip("-.")
            cells[key] = Cell(name, *key, environment.id, environment.given(), held_out, **how)
        for partner in map(make_policy, held_out):
            _require_suits(partner, environment)
    distinct = {cell.player: cell for cell in cells.values() if cell.training}
    for cell in distinct.values():
        check_options(configure(cell.env_id, cell.params), **(cell.training or {}))
    return study, list(cells.values())


def _learner(entry: Any, study: Study, sources: list[str]) -> Learner:
    learner = Learner.parse(entry if isinstance(entry, dict) else {"trainer": entry}, "trainers")
    if learner.steps is not None and learner.agent_steps is not None:
        raise InputError("A trainer takes steps or agent_steps, not both.")
    subsets = {
        "environment": (learner.environments, sources),
        "reward type": (learner.reward_types, study.reward_types),
    }
    for kind, (chosen, listed) in subsets.items():
        for name in set(chosen or ()) - set(listed or ()):
            raise unknown(f"{kind} of this study", name, listed or ())
    return learner


def _games(study: Study, sources: list[str], folder: Path) -> Iterator[tuple[str, str, Environment]]:
    rewards = [{"reward_type": kind} for kind in study.reward_types or ()] or [{}]
    for source, values, reward in itertools.product(sources, itertools.product(*study.parameters.values()), rewards):
        varied = dict(zip(study.parameters, values, strict=True))
        label = " ".join([source, *(f"{key}={value}" for key, value in varied.items() if study.parameters[key][1:])])
        yield source, label, configure(_beside(folder, source), varied | reward)


def _players(
    study: Study, learners: list[Learner], source: str, environment: Environment, folder: Path
) -> Iterator[tuple[str, int | None, dict[str, Any]]]:
    settings = environment.settings()
    for policy in map(str, scripted_policies(environment)) if study.policies == ["all"] else study.policies:
        _require_suits(make_policy(_beside(folder, policy)), environment)
        yield policy, None, {"policy": _beside(folder, policy)}
    for learner in learners:
        if source in (learner.environments or [source]) and settings.reward_type in (
            learner.reward_types or [settings.reward_type]
        ):
            trainer, algo = choose_trainer(learner.trainer, learner.algo)
            partners = _beside(folder, learner.partners)
            if partners is not None:
                resolve_partners(partners, environment.id, environment.given())
            steps = learner.steps if learner.agent_steps is None else learner.agent_steps // settings.n_agents
            training = {
                "trainer": trainer.name,
                "algo": algo,
                "options": learner.options,
                "partners": partners,
                "steps": steps,
            }
            for seed in study.seeds:
                yield learner.name or f"{trainer.name} {algo}", seed, {"training": training}


def _require_suits(policy: Any, environment: Environment) -> None:
    if not policy.suits(environment):
        raise InputError(f"The policy {policy} cannot play {environment.id}.")


def _beside(folder: Path, source: Any) -> Any:
    """Paths in a study file start from its folder."""
    if isinstance(source, dict):
        return {str(seat): _beside(folder, pool) for seat, pool in source.items()}
    if isinstance(source, list):
        return [_beside(folder, each) for each in source]
    is_path = isinstance(source, str) and ("/" in source or source.endswith((".yaml", ".yml")))
    return str((folder / source).resolve()) if is_path else source
