"""Lays a study out as a list of runs, and checks each, so that a mistake does not wait an hour to show."""

import itertools
import json
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from coopetition_gym.batch.seating import check_seats, free_agents
from coopetition_gym.batch.shaping import make_shaping
from coopetition_gym.catalogue.listing import list_environments
from coopetition_gym.catalogue.sources import configure
from coopetition_gym.policies.lookup import resolve_partners, scripted_policies
from coopetition_gym.studies.cells import Cell
from coopetition_gym.studies.sources import StudyFiles
from coopetition_gym.studies.study_file import GameEntry, PlayerEntry, PolicyEntry, Study, TrainerEntry
from coopetition_gym.training.trainers import check_options, label_of
from coopgym_core import Environment, InputError, Keywords, unknown

MOST_RUNS = 100_000
EntryT = TypeVar("EntryT", bound=Keywords)


@dataclass(frozen=True)
class Game:
    """An entry of `environments` at one point of its grid. Its label names the parameters that vary."""

    entry: GameEntry
    label: str
    environment: Environment

    def admits(self, player: PlayerEntry) -> bool:
        is_named = player.environments is None or not {self.entry.id, self.entry.name}.isdisjoint(player.environments)
        return is_named and (player.reward_types is None or self.environment.reward_type in player.reward_types)


def lay_out(study: Study, files: StudyFiles) -> list[Cell]:
    """The runs of the study, as yet without the names of their folders."""
    sources = list_environments() if study.environments == ["all"] else study.environments
    games = _entries(GameEntry, sources, "environments", "id")
    trainers = _entries(TrainerEntry, study.trainers, "trainers", "trainer")
    policies = _entries(PolicyEntry, study.policies, "policies", "policy")
    _check_outline(study, games, trainers, policies)

    cells: dict[tuple[Any, ...], Cell] = {}
    for game in _games(study, games, files):
        environment = game.environment
        for partner in map(files.policy, study.held_out):
            check_seats(partner, environment, range(environment.n_agents))
        held_out_digests = files.policy_digests(study.held_out)
        if study.policies == ["all"]:
            policies = [PolicyEntry(policy=str(policy)) for policy in scripted_policies(environment)]
        players = [_fixed_player(entry, environment, files) for entry in policies if game.admits(entry)]
        players += [_trained_player(entry, environment, files) for entry in trainers if game.admits(entry)]
        for player in players:
            for seed in study.seeds if "training" in player else [None]:
                cell = Cell(
                    game=game.label,
                    reward_type=environment.reward_type,
                    seed=seed,
                    env_id=environment.id,
                    params=environment.given(),
                    held_out=study.held_out,
                    **player | {"digests": player["digests"] | held_out_digests},
                )
                if cells.setdefault((cell.game, cell.reward_type, cell.player, seed), cell) is not cell:
                    raise InputError(
                        f"The study has {cell.player} on {cell.game} twice. Remove the repeat, or give each a name."
                    )
    if not cells:
        raise InputError("The study has no runs, as none of its players is admitted to any of its games.")
    return list(cells.values())


def default_label(entry: TrainerEntry, files: StudyFiles) -> str:
    trainer, algo = files.trainer(entry.trainer, entry.algo)
    return f"{label_of(trainer.name, algo)} {entry.shaping or ''}".strip()


def _entries(model: type[EntryT], entries: list[Any], key: str, first_field: str) -> list[EntryT]:
    return [model.parse(entry if isinstance(entry, dict) else {first_field: entry}, key) for entry in entries]


def _check_outline(
    study: Study, games: list[GameEntry], trainers: list[TrainerEntry], policies: list[PolicyEntry]
) -> None:
    if not trainers and not policies:
        raise InputError("The study lists neither trainers nor policies.")
    if "reward_type" in study.parameters:
        raise InputError("List reward types under reward_types, not under parameters.")
    if study.reward_types and any("reward_type" in game.parameters for game in games):
        raise InputError("A game cannot set its own reward_type in a study that lists reward_types.")
    if any(trainer.steps is not None and trainer.agent_steps is not None for trainer in trainers):
        raise InputError("A trainer takes steps or agent_steps, not both.")
    for name in {trainer.name for trainer in trainers} & {policy.name or policy.policy for policy in policies}:
        raise InputError(f"The study has both a trainer and a policy named {name}.")

    names = [name for game in games for name in (game.id, game.name) if name]
    for player in (*trainers, *policies):
        for name in set(player.environments or ()) - set(names):
            raise unknown("environment of this study", name, names)
        for name in set(player.reward_types or ()) - set(study.reward_types or ()):
            raise unknown("reward type of this study", name, study.reward_types or ())

    grid_points = sum(math.prod(map(len, (study.parameters | game.parameters).values())) for game in games)
    size = grid_points * len(study.reward_types or [None]) * (len(trainers) * len(study.seeds) + len(policies))
    if size > MOST_RUNS:
        raise InputError(f"The study has up to {size:,} runs, over the limit of {MOST_RUNS:,}.")


def _games(study: Study, entries: list[GameEntry], files: StudyFiles) -> Iterator[Game]:
    rewards = [{"reward_type": kind} for kind in study.reward_types or ()] or [{}]
    for entry in entries:
        grid = study.parameters | entry.parameters
        for values, reward in itertools.product(itertools.product(*grid.values()), rewards):
            point = dict(zip(grid, values, strict=True))
            # An entry without a name also shows its own parameters, as they tell it from the others of its id.
            shown = [key for key in grid if len(grid[key]) > 1 or (key in entry.parameters and not entry.name)]
            label = " ".join([entry.name or entry.id, *(f"{key}={point[key]}" for key in shown)])
            yield Game(entry, label, configure(files.locate(entry.id), point | reward))


def _fixed_player(entry: PolicyEntry, environment: Environment, files: StudyFiles) -> dict[str, Any]:
    source = environment.held_out.get(entry.policy, entry.policy)  # A game can have policies that are fitted to it.
    pools = resolve_partners(files.locate(entry.partners), environment)
    check_seats(files.policy(source), environment, free_agents(environment, pools) if pools else [])
    return {
        "player": entry.name or entry.policy,
        "policy": source,
        "partners": _as_json(entry.partners),
        "digests": files.policy_digests([source, entry.partners]),
    }


def _trained_player(entry: TrainerEntry, environment: Environment, files: StudyFiles) -> dict[str, Any]:
    trainer, algo = files.trainer(entry.trainer, entry.algo)
    pools = resolve_partners(files.locate(entry.partners), environment)
    shaping = None if entry.shaping is None else str(make_shaping(entry.shaping))
    check_options(environment, pools, trainer, algo, entry.options)
    training = {
        "trainer": entry.trainer,
        "algo": algo,
        "options": entry.options,
        "partners": entry.partners,
        "shaping": shaping,
        "steps": entry.steps if entry.agent_steps is None else entry.agent_steps // environment.n_agents,
    }
    return {
        "player": entry.name or default_label(entry, files),
        "training": _as_json(training),
        "digests": files.policy_digests(entry.partners) | files.trainer_digests(entry.trainer, trainer),
    }


def _as_json(value: Any) -> Any:
    """The value as `study.json` will hold it, so with text for keys."""
    try:
        return json.loads(json.dumps(value, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise InputError(f"A study's options must be finite numbers, text, lists or mappings: {error}.") from None
