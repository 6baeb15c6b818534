"""Prepares the games for PPO: staggered episodes, centred rewards, and a horizon that is the true end."""

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn, VecEnvWrapper

from coopetition_gym import worth_of_rounds
from coopgym_core import Array
from coopgym_sb3.vec_env import GamesVecEnv

LONGEST_WARM_UP = 1000
TRACKING_RATE = 0.003


class CentredGames(VecEnvWrapper):
    """A choice moves the return by about 1% of it, so the critic is given only what differs from the usual reward.

    A collapse is charged the usual reward of the rounds that it cuts off, so no optimum moves.
    """

    venv: GamesVecEnv

    def __init__(self, venv: GamesVecEnv, discount: float, bootstrap: bool, warm_up_noise: float, seed: int) -> None:
        super().__init__(venv)
        self.discount, self.bootstrap, self.warm_up_noise = discount, bootstrap, warm_up_noise
        self.random = np.random.default_rng(seed)
        self.horizon = venv.games.batch.environment.max_steps
        self.returns: list[float] = []
        """The true returns of the rows that have finished."""

    def reset(self) -> Array:
        """Restart the games one after another, so that every rollout has rounds from all parts of an episode."""
        self.venv.reset()
        games, turns, rewards = self.venv.games, min(self.horizon, LONGEST_WARM_UP), []
        for turn in range(turns):
            rewards.append(games.step(self.random.normal(0, self.warm_up_noise, games.action_space.shape))[1])
            due = np.arange(games.num_games) * turns // games.num_games == turn
            observations, _ = games.reset(options={"reset_mask": due})
        self.usual_reward = np.mean(rewards, axis=(0, 1))
        self.scale = 3 * np.std(rewards, axis=(0, 1)).clip(min=1e-3)
        return self.venv.as_rows(observations)

    def step_wait(self) -> VecEnvStepReturn:
        observations, paid, dones, infos = self.venv.step_wait()
        rounds_charged = np.ones(self.num_envs)
        for row in dones.nonzero()[0].tolist():
            info = infos[row]
            self.returns.append(info["episode"]["r"])
            if not info["TimeLimit.truncated"]:
                rounds_charged[row] += worth_of_rounds(self.horizon - info["step"], self.discount, self.bootstrap)
            info["TimeLimit.truncated"] &= self.bootstrap
        rewards = paid.reshape(-1, self.venv.rows_per_game)
        centred = (rewards - self.usual_reward * rounds_charged.reshape(rewards.shape)) / self.scale
        self.usual_reward += TRACKING_RATE * (rewards.mean(axis=0) - self.usual_reward)
        return observations, centred.ravel().astype(np.float32), dones, infos
