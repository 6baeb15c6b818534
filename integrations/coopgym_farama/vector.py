"""The batched API: observations, actions and rewards are [games, agents, ...]."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from coopetition_gym.batch.attributes import GameAttributes
from coopetition_gym.batch.batched_env import BatchedEnv
from coopetition_gym.batch.rendering import RENDER_METADATA
from coopetition_gym.catalogue.sources import Source
from coopgym_core import Array, Frame, InputError, OrderError, unknown

AUTORESET_MODES = {
    "same_step": AutoresetMode.SAME_STEP,
    "next_step": AutoresetMode.NEXT_STEP,
    "off": AutoresetMode.DISABLED,
}
Infos = dict[str, Any]


class VectorGames(GameAttributes, VectorEnv[Array, Any, Array]):
    """Infos describe the round just played, also for a game that restarts in the same step."""

    _for_each_agent = True
    """Whether a view that all agents share is repeated for each of them."""
    _time_limit: int | None = None

    def __init__(
        self,
        env_id: Source,
        num_games: int = 1,
        observation: str = "local",
        autoreset: str = "same_step",
        per_game: Mapping[str, Any] | None = None,
        **keywords: Any,
    ) -> None:
        if autoreset not in AUTORESET_MODES:
            raise unknown("autoreset mode", autoreset, AUTORESET_MODES)
        keywords |= {"num_games": num_games, "observation": observation}
        batch = BatchedEnv(env_id, keywords, per_game, self._for_each_agent)
        self.autoreset, self.num_envs = autoreset, batch.num_games
        self.attach(batch, "autoreset", "autoreset_mode", "max_episode_steps", "num_envs", "per_game")
        self.metadata = {"autoreset_mode": AUTORESET_MODES[autoreset], **RENDER_METADATA}
        self.single_action_space = self.batch.action_format.joint_space()
        self._action_shape = (self.num_envs, *self.batch.action_format.shape)
        self._copy_for_agents = self._for_each_agent and self.batch.view.shared
        self._ended: Array | None = None  # The games that wait for a restart, if there are any.
        view, fields = self.batch.view, self.batch.description.fields
        self._kinds: dict[str, Any] = {
            key: int if isinstance(fields[key].info, tuple) else fields[key].info for key in view.infos
        }

    @cached_property
    def single_observation_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        space = self.batch.observation_space()
        return batch_space(space, self.n_agents) if self._copy_for_agents else space

    @cached_property
    def observation_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.num_games)

    @cached_property
    def action_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        return batch_space(self.single_action_space, self.num_games)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Array, Infos]:
        """`seed` is one integer or a list with one for each game. `options={"reset_mask": mask}` restarts some."""
        mask, frame = self._reset_mask(options or {}), Frame(self.batch.view, self.num_envs)
        if not mask.all():
            self.batch.require_reset("a masked reset")
            self.batch.games.observe(frame)
        self.batch.reset(frame, mask, seed)
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))  # This seeds `np_random`, which wrappers draw from.
        if self._ended is not None:
            self._ended = self._ended & ~mask if (self._ended & ~mask).any() else None
        observations, infos = self._observations(frame), self._infos(frame)
        if self.autoreset == "same_step":
            infos["final_obs"] = observations
        return observations, infos

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Infos]:
        batch, frame = self.batch, Frame(self.batch.view, self.num_envs)
        batch.require_reset("step")
        if self._ended is not None and self.autoreset == "off":
            raise OrderError(
                f"Game {self._ended.argmax()} has ended. Restart it with reset(options={{'reset_mask': mask}})."
            )
        checked = batch.action_format.check(actions, self._action_shape).reshape(-1, *batch.codec.low.shape)
        if self._ended is None:
            rewards = batch.step(frame, checked)
        else:
            batch.games.reset(self._ended, batch.seeds, frame)  # A finished game may have no next round to play.
            rewards = batch.step(frame, checked, playing=~self._ended)
            batch.reset(frame, self._ended)
            rewards[self._ended] = 0
        terminated, truncated = frame.numbers[:2] != 0
        if self._time_limit is not None:
            truncated |= frame["step"] >= self._time_limit
        observations, infos, ended = self._observations(frame), self._infos(frame), terminated | truncated
        if self.autoreset != "same_step":
            self.__dict__["_ended"] = ended if np.count_nonzero(ended) else None
        else:
            infos["final_obs"] = observations
            if np.count_nonzero(ended):
                frame = Frame(batch.view, self.num_envs, frame.observations.copy())
                batch.reset(frame, ended)
                observations = self._observations(frame)
        return observations, rewards, terminated, truncated, infos

    def state(self) -> Array:
        """Each game's full view, followed by everything that is hidden from the agents."""
        return self.batch.state()

    def state_dict(self) -> dict[str, Any]:
        """Everything that changes as the games go on, as arrays in nested dicts, for a checkpoint."""
        ended = np.zeros(self.num_games, bool) if self._ended is None else self._ended.copy()
        return {"batch": self.batch.state_dict(), "ended": ended}

    def load_state_dict(self, state: Mapping[str, Any]) -> Array:
        """Go on from what `state_dict` gave for games made with the same arguments. Returns their observations."""
        self.batch.load_state_dict(state["batch"])
        self._ended = np.array(state["ended"]) if state["ended"].any() else None
        frame = Frame(self.batch.view, self.num_games)
        self.batch.games.observe(frame)
        return self._observations(frame)

    def blank_infos(self) -> Infos:
        """Zeros with the keys, shapes and types of the infos, for a framework that needs them before a reset."""
        frame = Frame(self.batch.view, self.num_envs)
        frame.numbers.fill(0)
        return {key: np.zeros_like(values) for key, values in self._infos(frame, show=False).items()}

    def render(self) -> Any:
        """A text or a picture for each game."""
        return tuple(self.batch.render(self._render_mode))

    def _reset_mask(self, options: Mapping[str, Any]) -> Array:
        for name in options.keys() - {"reset_mask"}:
            raise unknown("reset option", name, ["reset_mask"])
        mask = np.asarray(options["reset_mask"]) if options else np.ones(self.num_games, bool)
        if mask.dtype != bool or mask.shape != (self.num_games,):
            raise InputError(f"reset_mask must be {self.num_games} booleans, not {mask.dtype} of shape {mask.shape}.")
        return mask

    def _observations(self, frame: Frame) -> Array:
        observations = self.batch.observations(frame)
        if self._copy_for_agents:
            return np.repeat(observations[:, None], self.n_agents, axis=1)
        return observations if self.batch.history is None else observations.copy()

    def _infos(self, frame: Frame, show: bool = True) -> Infos:
        infos = {key: frame[key] if kind is float else frame[key].astype(kind) for key, kind in self._kinds.items()}
        if self.batch.reports_true_rewards:
            infos["true_rewards"], infos["true_returns"] = self.batch.true_rewards, self.batch.true_returns.copy()
        if self._render_mode == "human" and show:
            self.render()
        return infos
