"""Reads a study file, and lays it out as a list of runs."""

import hashlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from coopetition_gym.batch.seating import check_seats
from coopetition_gym.catalogue.listing import list_environments
from coopetition_gym.catalogue.sources import configure
from coopetition_gym.files.storage import StrPath
from coopetition_gym.files.user_files import read_yaml
from coopetition_gym.policies.lookup import make_policy, resolve_partners, scripted_policies
from coopetition_gym.studies.keys import Learner, Study
from coopetition_gym.training.trainers import check_options, choose_trainer
from coopgym_core import Environment, InputError, plugins, unknown

MOST_RUNS = 100_000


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
    digests: dict[str, str] = field(default_factory=dict)
    """Of the stored policies that take part, so that replacing one counts as a change to the study."""


def read_study(file: StrPath) -> tuple[Study, list[Cell]]:
    """Everything is checked here, so that a mistake does not wait an hour to show."""
    path = Path(file)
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
        reward_type = environment.reward_type
        held_out = [_beside(path.parent, partner) for partner in study.held_out]
        for partner in map(make_policy, held_out):
            check_seats(partner, environment, range(environment.n_agents))
        for player, seed, how in _players(study, learners, source, environment, path.parent):
            key = (game, reward_type, player, seed)
            if key in cells:
                raise InputError(f"{path.name} has {player} on {game} twice. Remove the repeat, or give each a name.")
            words = f"{len(cells):04} {game} {reward_type} {player}"[:120] + ("" if seed is None else f" seed{seed}")
            name = re.sub(r"[^A-Za-z0-9.]+", "-", words).strip("-.")
            digests = _digests([held_out, how.get("policy"), how.get("training", {}).get("partners")])
            cells[key] = Cell(name, *key, environment.id, environment.given(), held_out, **how, digests=digests)
    distinct = {repr(cell.training | {"steps": 0}): cell for cell in cells.values() if cell.training}
    for cell in distinct.values():
        how = cell.training or {}
        check_options(configure(cell.env_id, cell.params), *choose_trainer(how["trainer"], how["algo"]), how["options"])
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
    settings = environment
    for policy in map(str, scripted_policies(environment)) if study.policies == ["all"] else study.policies:
        check_seats(make_policy(_beside(folder, policy)), environment, [])
        yield policy, None, {"policy": _beside(folder, policy)}
    for learner in learners:
        rewarded = learner.reward_types is None or settings.reward_type in learner.reward_types
        if rewarded and source in (learner.environments or [source]):
            trainer, algo = choose_trainer(learner.trainer, learner.algo)
            partners = _beside(folder, learner.partners)
            if partners is not None:
                resolve_partners(partners, environment)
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


def _digests(source: Any) -> dict[str, str]:
    if isinstance(source, dict | list):
        parts = source.values() if isinstance(source, dict) else source
        return {path: digest for part in parts for path, digest in _digests(part).items()}
    if isinstance(source, str) and Path(source).is_absolute():
        return {source: hashlib.sha256(Path(source, "policy.npz").read_bytes()).hexdigest()[:16]}
    return {}


def _beside(folder: Path, source: Any) -> Any:
    """Paths in a study file start from its folder."""
    if isinstance(source, dict):
        return {str(seat): _beside(folder, pool) for seat, pool in source.items()}
    if isinstance(source, list):
        return [_beside(folder, each) for each in source]
    if not isinstance(source, str) or source.partition(":")[0] in plugins.names("policy") + list_environments():
        return source
    is_path = "/" in source or source.endswith((".yaml", ".yml")) or (folder / source).exists() or Path(source).exists()
    return str((folder / source).resolve()) if is_path else source
