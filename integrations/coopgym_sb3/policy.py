"""Makes a policy of a Stable-Baselines3 model."""

import copy
import math
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common import vec_env
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.monitor import Monitor

import coopetition_gym as cg
from coopetition_gym.adapters import GameAttributes
from coopgym_core import Array, InputError, Policy
from coopgym_sb3.rows import RowsVecEnv

# These change neither observations nor actions.
NEUTRAL_WRAPPERS = (
    vec_env.VecCheckNan,
    vec_env.VecMonitor,
    vec_env.VecVideoRecorder,
    Monitor,
    gymnasium.wrappers.OrderEnforcing,
    gymnasium.wrappers.PassiveEnvChecker,
    gymnasium.wrappers.RecordEpisodeStatistics,
    gymnasium.wrappers.TimeLimit,
)


def as_policy(model: BaseAlgorithm, env: Any = None, *, name: str | None = None) -> Policy:
    """Make a policy of a model, so that it can be evaluated, seated as a partner or entered in a tournament.

    The policy acts as `model.predict(..., deterministic=True)` does. A recurrent one keeps its state for an episode.

    Args:
        model: Any algorithm of Stable-Baselines3 or sb3-contrib, `RecurrentPPO` included.
        env: The environment that it was trained on, which says what its observations and actions mean. By default
            this is the model's own, which a loaded model lacks. It comes from `adapt("sb3")`, `adapt("supersuit")` or
            `gymnasium.make`. A `VecNormalize` around it is applied with the statistics that it has now.
        name: The policy's name in results. By default, the algorithm's.

    Returns:
        The policy.

    Example:
        >>> import coopetition_gym as cg
        >>> from stable_baselines3 import PPO
        >>> model = PPO("MlpPolicy", cg.adapt("sb3", "TrustDilemma-v0"), seed=0)
        >>> cg.run("TrustDilemma-v0", as_policy(model)).series["actions"][-1].round(-1)
        array([50., 50.])
    """
    env = model.get_env() if env is None else env
    if env is None:
        raise InputError("This model has no environment. Pass the one that it was trained on: as_policy(model, env).")
    if (env.observation_space, env.action_space) != (model.observation_space, model.action_space):
        raise InputError(
            f"The model has the spaces {model.observation_space} and {model.action_space}, but the environment has "
            f"{env.observation_space} and {env.action_space}. Make it with the options of training."
        )
    game, joint, normalizers = _unwrap(env)
    layers, _, hidden = getattr(model.policy, "lstm_hidden_state_shape", (0, 1, 0))
    state_shape = (2, layers, hidden)  # An LSTM has a hidden state and a cell state.

    def predict(observations: Array, memory: Array) -> tuple[Array, Array]:
        seen = observations[:, 0] if joint and game.shared_view else observations
        rows = seen.reshape(-1, *(model.observation_space.shape or ()))
        for normalizer in normalizers:
            rows = normalizer.normalize_obs(rows)
        # SB3 keeps each state as [layers, rows, hidden].
        state = tuple(memory.reshape(len(rows), *state_shape).transpose(1, 2, 0, 3)) if memory.size else None
        actions, next_state = model.predict(rows, state, deterministic=True)
        next_memory = np.array(next_state).transpose(2, 0, 1, 3).reshape(memory.shape) if memory.size else memory
        return actions.reshape(*observations.shape[:2], -1), next_memory

    return cg.from_controller(
        predict, game, memory=math.prod(state_shape), joint=joint, name=name or type(model).__name__
    )


def _unwrap(env: Any) -> tuple[GameAttributes, bool, list[Any]]:
    """Our own environment, whether a row is a whole game, and copies of each `VecNormalize` from the inside out."""
    normalizers: list[Any] = []
    while isinstance(env, vec_env.VecEnvWrapper | vec_env.DummyVecEnv | gymnasium.Wrapper):
        if isinstance(env, vec_env.VecNormalize):
            normalizers.insert(0, copy.deepcopy(env))  # A copy leaves out the environment inside it.
        elif not isinstance(env, (vec_env.DummyVecEnv, *NEUTRAL_WRAPPERS)):
            raise _refuse_wrapper(type(env).__name__)
        if isinstance(env, vec_env.DummyVecEnv):
            env = env.envs[0]
        else:
            env = env.env if isinstance(env, gymnasium.Wrapper) else env.venv

    if isinstance(env, gymnasium.Env) and isinstance(env, GameAttributes):
        return env, True, normalizers
    if not isinstance(env, RowsVecEnv):
        raise InputError(
            f"A {type(env).__name__} does not say what the model's observations mean. Pass an environment from "
            "cg.adapt or gymnasium.make, with the options of training: as_policy(model, env)."
        )
    if env.wrappers:
        raise _refuse_wrapper("SuperSuit's wrappers")
    return env.games, env.joint, normalizers


def _refuse_wrapper(name: str) -> InputError:
    return InputError(
        f"A policy cannot repeat what is done to observations or actions by {name}. If they are left alone, pass an "
        "environment without it: as_policy(model, env). To stack frames, use the option history."
    )
