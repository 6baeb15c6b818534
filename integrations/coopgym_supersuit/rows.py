"""Copies of a parallel environment under SuperSuit's vector classes, with seeds and final infos put right."""

from collections.abc import Mapping
from functools import partial
from multiprocessing.util import Finalize
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
import supersuit
from gymnasium import spaces
from gymnasium.vector.utils import batch_space
from pettingzoo import ParallelEnv
from pettingzoo.utils import BaseParallelWrapper
from supersuit.vector import MakeCPUAsyncConstructor

from coopetition_gym.adapters import first_episode_seeds, refuse_reset_options
from coopgym_core import Array, InputError, OrderError

Infos = list[dict[str, Any]]
ByAgent = dict[str, Any]


class Rows:
    """A row for each agent of each game.

    A game restarts in the step that ends it, or with `delay_restart` in place of its next round.
    """

    def __init__(self, env: ParallelEnv, num_games: int, num_cpus: int, delay_restart: bool, bootstrap: bool) -> None:
        self.env, self.num_games, self.rows_per_game = env, num_games, len(env.possible_agents)
        self.game = env.unwrapped
        self.num_envs, self.delay_restart = num_games * self.rows_per_game, delay_restart
        self.observation_space = env.observation_space(env.possible_agents[0])
        self.action_space = env.action_space(env.possible_agents[0])
        self.actions_space = batch_space(self.action_space, self.num_envs)
        pickled_env = cloudpickle.dumps(env)
        makers = [partial(_numbered_copy, pickled_env, number, delay_restart, bootstrap) for number in range(num_games)]
        concatenate = MakeCPUAsyncConstructor(min(num_cpus, num_games))
        self.vector = concatenate(makers, self.observation_space, self.action_space)
        self.close = Finalize(self, self.vector.close, exitpriority=0)  # Workers left open would block Python's exit.
        self._started = False

    def reset(self, seed: Any, options: Any = None) -> tuple[Array, Infos]:
        """SuperSuit's own seeds (seed + process + game) overlap, so each game is handed its own."""
        refuse_reset_options(options)
        streams = first_episode_seeds(seed, self.num_games).tolist()
        seeds = [None] * self.num_games if seed is None else list(seed) if np.ndim(seed) else streams
        self._started = True
        return self._ask({"seeds": seeds})

    def render(self, num_games: int | None = None) -> list[Any]:
        """A text or a picture for each row of the first games, or of all. SuperSuit itself renders only one game."""
        if not self._started:
            raise OrderError("Call reset() before render().")
        if self.game.render_mode is None:
            raise InputError("To render, pass render_mode='ansi', 'human' or 'rgb_array' to adapt().")
        num_games = num_games or self.num_games
        _, infos = self._ask({"render": num_games})
        return [info["frame"] for info in infos[: num_games * self.rows_per_game]]

    def _ask(self, request: dict[str, Any]) -> tuple[Array, Infos]:
        """The options of a reset are the one message that SuperSuit passes to every game, in every process."""
        observations, infos = self.vector.reset(options=request)
        if isinstance(infos[0], list):  # Processes answer with a list of (row, info) each.
            infos = [info for answer in infos for _, info in answer]
        return observations, infos

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Infos]:
        if not self._started:
            raise OrderError("Call reset() before step().")
        observations, rewards, terminated, truncated, infos = self.vector.step(_checked(actions, self.actions_space))
        return observations, rewards, terminated.astype(bool), truncated.astype(bool), infos


def _checked(given: Any, space: spaces.Space[Any], name: str = "actions") -> Any:
    """Before any game moves: an error inside one would leave the others a round ahead, or end its process."""
    if isinstance(space, spaces.Dict):
        if not isinstance(given, Mapping) or given.keys() != space.keys():
            raise InputError(f"Actions must be a dict with an array for each of the parts {', '.join(space)}.")
        return {part: _checked(given[part], space[part], f"the part {part!r}") for part in space}
    actions = np.asarray(given)
    if actions.shape != space.shape:
        raise InputError(f"Expected {name} of shape {space.shape}, but got shape {actions.shape}.")
    if actions.dtype.kind not in "iuf" or not np.isfinite(actions.astype(np.float32)).all():
        raise InputError("Actions must be finite numbers.")
    if not isinstance(space, spaces.Box) and actions not in space:
        raise InputError(f"Expected {name} as whole levels, counted from 0, in {space}.")
    return actions


class NumberedGame(BaseParallelWrapper):  # type: ignore[misc]
    """One game of the batch, as SuperSuit's vector classes need it."""

    def __init__(self, env: ParallelEnv, number: int, delay_restart: bool, bootstrap: bool) -> None:
        super().__init__(env)
        self.number, self.delay_restart, self.bootstrap = number, delay_restart, bootstrap
        self.shown: ByAgent = {}
        self.restart_due = False
        self.agents = list(env.possible_agents)  # SuperSuit needs them all, also while a restart is delayed.

    def reset(self, seed: None = None, options: dict[str, Any] | None = None) -> tuple[ByAgent, ByAgent]:
        if options is None:  # This is SuperSuit's own restart, whose infos would overwrite the final ones.
            if self.delay_restart:
                self.restart_due = True
            else:
                self.shown, _ = self.env.reset()
            return self.shown, {}
        if "render" in options:
            frame = self.env.render() if self.number < options["render"] else None
            return self.shown, {agent: {"frame": frame} for agent in self.possible_agents}
        self.restart_due = False
        self.shown, infos = self.env.reset(seed=options["seeds"][self.number])
        return self.shown, infos

    def step(self, actions: ByAgent) -> tuple[ByAgent, ...]:
        if self.restart_due:
            self.restart_due = False
            self.shown, infos = self.env.reset()
            unfinished = dict.fromkeys(self.shown, False)
            return self.shown, dict.fromkeys(self.shown, 0.0), unfinished, unfinished, infos
        self.shown, rewards, terminated, truncated, infos = self.env.step(actions)
        for seat, (agent, info) in enumerate(infos.items()):
            if terminated[agent] or truncated[agent]:
                terminated[agent] = terminated[agent] or not self.bootstrap
                info["TimeLimit.truncated"] = not terminated[agent]
                if "true_returns" in info:  # SB3 logs these as ep_rew_mean.
                    info["episode"] = {"r": float(info["true_returns"][seat]), "l": info["step"]}
        return self.shown, rewards, terminated, truncated, infos


def _numbered_copy(pickled_env: bytes, number: int, delay_restart: bool, bootstrap: bool) -> Any:
    game = NumberedGame(cloudpickle.loads(pickled_env), number, delay_restart, bootstrap)
    return supersuit.pettingzoo_env_to_vec_env_v1(game)
