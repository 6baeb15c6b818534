"""Turns plain settings into a checked `AlgorithmConfig`. RLlib alone accepts any key, and ignores most."""

import dataclasses
import inspect
from collections.abc import Iterable, Mapping
from copy import deepcopy
from typing import Any

from gymnasium import spaces
from ray._common.deprecation import DEPRECATED_VALUE
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.utils import force_list, replay_buffers

from coopgym_core import InputError, unknown
from coopgym_rllib import policies
from coopgym_rllib.env import CoopetitionEnv
from coopgym_rllib.metrics import CoopetitionMetrics

ALGORITHMS = {"PPO": PPOConfig, "DQN": DQNConfig}
ALIASES = ("callbacks", "framework", "lambda", "model_config", "multiagent", "train_batch_size_per_learner")
MULTIAGENT = ("policies", "policy_mapping_fn", "policies_to_train", "count_steps_by")
SMALLEST = {
    "num_env_runners": 0, "num_learners": 0, "num_envs_per_env_runner": 1, "num_epochs": 1, "minibatch_size": 1,
    "train_batch_size": 1, "train_batch_size_per_learner": 1,
}  # fmt: skip
# The new API stack never reads these.
OLD_STACK = (
    "model", "optimizer", "exploration_config", "observation_filter", "hiddens", "noisy", "num_gpus",
    "enable_rl_module_and_learner", "enable_env_runner_and_connector_v2",
)  # fmt: skip


def algorithm_config(run: str, env_id: str, settings: Mapping[str, Any]) -> AlgorithmConfig:
    """The defaults that we add are a policy for each agent, our metrics, and the horizon as the true end."""
    if not isinstance(run, str) or run not in ALGORITHMS:
        raise unknown("algorithm", run, ALGORITHMS)
    config, settings = ALGORITHMS[run](), deepcopy(dict(settings))
    _check_settings(settings, config, "config")
    settings["env_config"] = {"bootstrap": False, **settings.get("env_config", {})}
    env = CoopetitionEnv({**settings["env_config"], "env_id": env_id})
    settings["multiagent"] = policies.per_agent(env.agents) | settings.get("multiagent", {})
    if settings.get("seed", 0) >= 2**31:  # RLlib adds to it, and NumPy takes only 32 bits.
        raise InputError("With RLlib, the seed must be below 2**31.")
    if run == "DQN":
        buffer = config.replay_buffer_config | {"type": "MultiAgentPrioritizedEpisodeReplayBuffer"}
        settings["replay_buffer_config"] = buffer | settings.get("replay_buffer_config", {})
    try:
        config.rl_module(model_config=settings.pop("model_config", {}))
        config.update_from_dict(settings | {"env": f"coopgym_rllib:rllib/{env_id}"})
        if CoopetitionMetrics not in (callbacks := force_list(config.callbacks_class)):
            config.callbacks([*callbacks, CoopetitionMetrics])
        config.validate()
    except (AssertionError, AttributeError, ImportError, TypeError, ValueError) as error:
        raise InputError(f"RLlib refuses this config: {error}") from None
    _check_fit(config, env)
    return config


def refuse_unknown(given: Any, known: Iterable[str], place: str) -> None:
    if not isinstance(given, Mapping):
        raise InputError(f"{place} must consist of `key: value` lines, not {given!r}.")
    names = list(known)
    for key in given:
        if key not in names:
            raise unknown(f"{place} key", key, names)


def _check_settings(settings: Any, defaults: AlgorithmConfig, place: str) -> None:
    usual = {name: value for name, value in vars(defaults).items() if name[0] != "_" and name != "env"}
    current = [name for name, value in usual.items() if value is not DEPRECATED_VALUE and name not in MULTIAGENT]
    refuse_unknown(settings, [*current, *ALIASES], place)
    for key, value in settings.items():
        if key in OLD_STACK:
            advice = " Use model_config." if key in ("model", "hiddens") else ""
            raise InputError(f"{place}.{key} belongs to RLlib's old API stack, which is not used here.{advice}")
        if isinstance(usual.get(key), int | float) and isinstance(value, str) and value != "auto":
            raise InputError(f"{place}.{key} must be a value like {usual[key]!r}, not the text {value!r}.")
        if key in SMALLEST and value is not None and (type(value) is not int or value < SMALLEST[key]):
            raise InputError(f"{place}.{key} must be a whole number of at least {SMALLEST[key]}, not {value!r}.")
    model_keys = [field.name for field in dataclasses.fields(DefaultModelConfig)]
    refuse_unknown(settings.get("model_config", {}), model_keys, f"{place}.model_config")
    refuse_unknown(settings.get("multiagent", {}), MULTIAGENT, f"{place}.multiagent")
    if "replay_buffer_config" in settings:
        buffer = replay_buffers.MultiAgentPrioritizedEpisodeReplayBuffer
        buffer_keys = ["type", "beta", *inspect.signature(buffer).parameters]
        refuse_unknown(settings["replay_buffer_config"], buffer_keys, f"{place}.replay_buffer_config")
    if settings.get("evaluation_config") is not None:
        _check_settings(settings["evaluation_config"], defaults, f"{place}.evaluation_config")


def _check_fit(config: AlgorithmConfig, env: CoopetitionEnv) -> None:
    if not env.game.batch.normalize:
        raise InputError("A run's policy acts on normalised observations, so normalize cannot be false.")
    if config.model_config.get("num_atoms", 1) > 1 or config.model_config.get("use_lstm"):
        raise InputError("A run's policy is a plain perceptron, so it can have neither use_lstm nor num_atoms.")
    if isinstance(config, DQNConfig) and not isinstance(env.action_spaces[env.agents[0]], spaces.Discrete):
        raise InputError("RLlib's DQN needs a game with one action axis, and `discrete: 11` or the like in env_config.")
    if not callable(config.policy_mapping_fn):
        raise InputError("policy_mapping_fn names a class, as in {type: coopgym_rllib.policies.Shared}.")
    mapped = {config.policy_mapping_fn(agent, None) for agent in env.agents}
    if mapped != set(config.policies):
        raise InputError(f"The agents are mapped to {sorted(mapped)}, but the policies are {sorted(config.policies)}.")
