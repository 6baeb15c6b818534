"""A batch of games as a Stable-Baselines3 `VecEnv`."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

import coopetition_gym as cg
from coopetition_gym.adapters import BatchAdapter, Source, take_bootstrap, without_gradient
from coopgym_core import Array, InputError, Keywords, keyword
from coopgym_sb3.rows import RowsVecEnv


class Options(Keywords):
    joint: bool = keyword("Whether a row is a whole game, paid the sum of its rewards, and not one agent.", False)
    step_infos: bool = keyword("Whether rows get their info at every step, and not only at the last.", False)


class GamesVecEnv(BatchAdapter, RowsVecEnv):
    """Its attribute `infos` has the latest infos, as arrays by game."""

    def __init__(self, env_id: Source, num_games: int = 1, **keywords: Any) -> None:
        if "autoreset" in keywords:
            raise InputError("sb3 takes no autoreset: a VecEnv always restarts a game in the step that ends it.")
        self.options, self.bootstrap = Options.take(keywords, "sb3"), take_bootstrap(keywords)
        self.games = cg.make_vector(env_id, num_games, **keywords)
        self.joint = self.options.joint
        self.infos: dict[str, Array] = {}
        row_spaces = self._joint_spaces() if self.joint else self._agent_spaces()
        super().__init__(self.games.num_games, 1 if self.joint else self.games.n_agents, *row_spaces)
        self.fixed_names = self.games.fixed_names | {"bootstrap", *Options.keywords()}

    def _agent_spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        games = self.games
        first, *others = (
            (games.agent_observation_space(i), games.agent_action_space(i)) for i in range(games.n_agents)
        )
        if any(other != first for other in others):
            raise InputError(
                f"The agents of {games.environment.id} have unequal bounds, so they cannot share a policy in the "
                "model's units. Use normalize=True or joint=True."
            )
        return first

    def _joint_spaces(self) -> tuple[spaces.Space[Any], spaces.Space[Any]]:
        games, actions = self.games, self.games.single_action_space
        seen = games.agent_observation_space(0) if games.shared_view else games.single_observation_space
        if isinstance(actions, spaces.MultiDiscrete):
            return spaces.flatten_space(seen), spaces.MultiDiscrete(actions.nvec.ravel())
        return spaces.flatten_space(seen), spaces.flatten_space(actions) if isinstance(actions, spaces.Box) else actions

    def reset(self) -> Array:
        restarted = np.full(self.games.num_games, not self.resuming)
        seed, self._next_seed, self.resuming = self._next_seed, None, False
        observations, self.infos = self.games.reset(seed=seed, options={"reset_mask": restarted})
        del self.infos["final_obs"]
        self.reset_infos = self._row_infos(np.ones(self.games.num_games, bool))
        return self._as_rows(observations)

    def step_async(self, actions: Array) -> None:
        rows, wanted = np.array(without_gradient(actions)), (self.num_envs, *(self.action_space.shape or ()))
        if rows.shape != wanted:
            raise InputError(f"Expected actions of shape {wanted}, but got shape {rows.shape}.")
        self._actions = rows.reshape(self.games.num_games, *(self.games.single_action_space.shape or ()))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, self.infos = self.games.step(self._actions)
        final_observations, ended = self.infos.pop("final_obs"), terminated | truncated
        infos, dones = self._row_infos(ended | self.options.step_infos), ended.repeat(self.rows_per_game)
        if ended.any():
            finished = [infos[row] for row in dones.nonzero()[0].tolist()]
            goes_on = ~terminated[ended] & self.bootstrap
            self._describe_endings(finished, ended, final_observations[ended], goes_on)
        return self._as_rows(observations), self._by_row(rewards).astype(np.float32), dones, infos

    def _describe_endings(self, infos: list[dict[str, Any]], ended: Array, last_seen: Array, goes_on: Array) -> None:
        """Add SB3's keys to the infos of the finished rows. It logs `episode` as ep_rew_mean and ep_len_mean."""
        flags = goes_on.repeat(self.rows_per_game).tolist()
        for info, observation, flag in zip(infos, self._as_rows(last_seen), flags, strict=True):
            info["terminal_observation"], info["TimeLimit.truncated"] = observation, flag
        if "true_returns" in self.infos:
            returns = self._by_row(self.infos["true_returns"][ended]).tolist()
            for info, true_return in zip(infos, returns, strict=True):
                info["episode"] = {"r": true_return, "l": info["step"]}

    def _as_rows(self, observations: Array) -> Array:
        """From [games, agents, features]."""
        if self.joint and self.games.shared_view:
            return observations[:, 0]
        return observations.reshape(len(observations) * self.rows_per_game, -1)

    def _by_row(self, payments: Array) -> Array:
        rows: Array = payments.sum(axis=1) if self.joint else payments.ravel()
        return rows

    def _row_infos(self, chosen: Array) -> list[dict[str, Any]]:
        """Only the chosen games' rows are filled, as filling a dict costs more than playing a round."""
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if chosen.any():
            columns = [each[chosen].tolist() if each.ndim == 1 else each[chosen] for each in self.infos.values()]
            for game, values in zip(chosen.nonzero()[0].tolist(), zip(*columns, strict=True), strict=True):
                info = dict(zip(self.infos, values, strict=True))
                for row in range(game * self.rows_per_game, (game + 1) * self.rows_per_game):
                    infos[row] = info.copy()
        return infos

    def get_images(self) -> list[Any]:
        return list(self.games.render())

    def render(self, mode: str | None = None) -> Any:
        return "\n\n".join(self.games.render()) if self.render_mode == "ansi" and not mode else super().render(mode)

    def close(self) -> None:
        self.games.close()

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name != "render_mode" or indices is not None:
            raise InputError(f"{attr_name} cannot be set on a running batch. Pass it to adapt(), or use per_game.")
        self.render_mode = value

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """The method is the batch's, so it is called once and acts on every game."""
        if indices is not None:
            raise InputError(f"{method_name}() acts on the whole batch, so it takes no indices.")
        return [getattr(self.games, method_name)(*args, **kwargs)] * self.num_envs
