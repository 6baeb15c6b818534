"""Plays whole episodes on the batched engine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from coopetition_gym.batch.batched_env import MEMORY_LIMIT
from coopetition_gym.batch.seating import Placement, Pools, Seating, placements_of
from coopetition_gym.batch.seeding import first_episode_seeds
from coopgym_core import Array, Description, Environment, Frame, InputError, View

EVALUATION_EPISODES = 100
CHUNK_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Plan:
    """Investments fixed in advance for some agents, as [games, rounds, agents].

    A single round stands for all. NaN leaves that round to the agent's policy.
    """

    agents: Sequence[int]
    investments: Array


@dataclass(frozen=True)
class Episodes:
    """Sums and means over each episode, as [games] or [games, agents]."""

    returns: Array
    payoffs: Array
    mean_actions: Array
    mean_trust: Array
    cooperation_rate: Array
    lengths: Array
    terminated: Array

    def means(self) -> dict[str, Any]:
        """Means over the episodes, as JSON values."""
        named = {
            "mean_return": self.returns,
            "mean_payoff": self.payoffs,
            "mean_action": self.mean_actions,
            "mean_trust": self.mean_trust,
            "cooperation_rate": self.cooperation_rate,
            "mean_length": self.lengths,
            "termination_rate": self.terminated,
        }
        return {name: values.mean(axis=0).tolist() for name, values in named.items()}

    def grouped(self, groups: int) -> Self:
        """With the games as [groups, episodes]."""
        arrays = (getattr(self, field.name) for field in fields(self))
        return type(self)(*(array.reshape(groups, -1, *array.shape[1:]) for array in arrays))


def episode_seeds(episodes: int = EVALUATION_EPISODES, first_seed: int = 0) -> Array:
    """The episodes that single environments play when reset with these consecutive seeds."""
    if not 1 <= episodes <= 1_000_000:
        raise InputError(f"episodes must be from 1 to 1,000,000, not {episodes}.")
    if not isinstance(first_seed, int | np.integer):
        raise InputError(f"The seed must be an integer, not {first_seed!r}.")
    return first_episode_seeds(range(first_seed, first_seed + episodes), episodes)


def rounds(
    environment: Environment,
    view: View,
    seeds: Array,
    pools: Pools,
    plan: Plan | None = None,
    placements: Sequence[Placement] = (),
) -> Iterator[tuple[Frame, Array]]:
    """The frame at reset and after each round, with the games that played that round. The frame is reused."""
    description = view.description
    if len(seeds) * description.dtype.itemsize > MEMORY_LIMIT:
        raise InputError(f"{len(seeds):,} games of {description.n_agents} agents are over the limit of 4 GiB.")
    games, frame = environment.make_games(len(seeds)), Frame(view, len(seeds))
    seating = Seating([*placements_of(pools), *placements], environment, description, len(seeds))
    seating.draw(seeds)
    alive = np.ones(len(seeds), bool)
    games.reset(alive, seeds, frame)
    yield frame, alive
    for played in range(environment.max_steps):
        actions = seating.act(games, alive)
        if plan is not None:
            planned = plan.investments[:, min(played, plan.investments.shape[1] - 1)]
            if pools:
                planned = np.where(np.isnan(planned), actions[:, plan.agents, 0], planned)
            actions[:, plan.agents, 0] = planned
        games.step(actions, frame)
        yield frame, alive
        ended = frame["terminated"] + frame["truncated"] > 0
        alive = alive & ~ended
        if not alive.any():
            return
        if ended.any():
            games.reset(ended, seeds, frame)  # The batch goes on, and these games are no longer counted.


def play(
    environment: Environment, seeds: Array, pools: Pools, plan: Plan | None = None, placements: Sequence[Placement] = ()
) -> Episodes:
    """An episode for each seed. Each agent follows the plan, or else a placement, or else its pool of policies."""
    view = View(environment.describe(), None, report=("actions", "payoffs"))
    chunks = []
    for chunk in chunks_of(len(seeds), view.description):
        part = plan and Plan(plan.agents, plan.investments[chunk])
        present = [each if each.games is None else replace(each, games=each.games[chunk]) for each in placements]
        chunks.append(_summarise(rounds(environment, view, seeds[chunk], pools, part, present)))
    return Episodes(*(np.concatenate(arrays) for arrays in zip(*chunks, strict=True)))


def play_each(environment: Environment, seeds: Array, pools: Pools, plan: Plan) -> Episodes:
    """Every row of the plan on every seed, as [rows, episodes]."""
    repeated = Plan(plan.agents, plan.investments.repeat(len(seeds), axis=0))
    return play(environment, np.tile(seeds, len(plan.investments)), pools, repeated).grouped(len(plan.investments))


def chunks_of(num_games: int, description: Description) -> Iterator[slice]:
    size = max(1, CHUNK_BYTES // description.dtype.itemsize)
    return (slice(first, first + size) for first in range(0, num_games, size))


def _summarise(frames: Iterator[tuple[Frame, Array]]) -> tuple[Array, ...]:
    frame, alive = next(frames)
    sums, returns, lengths = Frame(frame.view, len(alive)), np.zeros_like(frame.rewards), np.zeros(len(alive), int)
    sums.numbers[:] = 0
    for frame, alive in frames:
        counted = True if alive.all() else alive
        np.add(sums.numbers, frame.numbers, out=sums.numbers, where=counted)
        np.add(returns.T, frame.rewards.T, out=returns.T, where=counted)
        lengths += alive
    means = (sums["actions"] / lengths[:, None], sums["mean_trust"] / lengths, sums["cooperation_rate"] / lengths)
    return returns, sums["payoffs"], *means, lengths, sums["terminated"] > 0
