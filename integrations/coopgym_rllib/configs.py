"""Turns plain settings into a checked `AlgorithmConfig`."""

import pickle
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from ray import cloudpickle
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.utils import force_list

from coopetition_gym.adapters import is_installed, require_installed
from coopgym_core import Environment, InputError, unknown
from coopgym_rllib import gymnasium_id, policies
from coopgym_rllib.config_keys import ALGORITHMS, check_settings, refuse_unknown
from coopgym_rllib.env import CoopetitionEnv
from coopgym_rllib.metrics import CoopetitionMetrics

SEED_LIMIT = 2**31
"""RLlib adds to the seed, and NumPy takes only 32 bits."""
DEFAULTS: dict[str, Any] = {
    "num_learners": 0,
    "sample_timeout_s": None,  # RLlib would throw away every sample that takes over a minute, and try again.
    "restart_failed_env_runners": False,  # RLlib would hide a runner's error, and meet it again a thousand times.
}
ADAPTER_OPTIONS = {
    "normalize", "observation", "history", "discrete", "partners", "shaping", "centre_rewards", "stagger", "bootstrap",
    "render_mode",
}  # fmt: skip
RLLIB_REFUSALS = (AssertionError, AttributeError, ImportError, TypeError, ValueError)
"""What RLlib raises about a bad setting."""


def algorithm_config(run: str, environment: Environment, settings: Mapping[str, Any]) -> AlgorithmConfig:
    """The config of the algorithm `run` for a game. The settings' `env_config` has only the adapter's options.

    The defaults that we add are a policy for each agent, our metrics, and the last round as the true end.
    """
    if not isinstance(run, str) or run not in ALGORITHMS:
        raise unknown("algorithm", run, ALGORITHMS)
    check_settings(settings, run)
    config, settings = ALGORITHMS[run].config_class(), DEFAULTS | deepcopy(dict(settings))
    if settings.get("seed", 0) >= SEED_LIMIT:
        raise InputError("With RLlib, the seed must be below 2**31.")
    options = _adapter_options(settings.pop("env_config", {}), discount=settings.get("gamma", config.gamma))
    env = CoopetitionEnv(environment, **options)
    settings["multiagent"] = policies.per_agent(env.agents) | settings.get("multiagent", {})
    if "replay_buffer_config" in ALGORITHMS[run].keys:
        buffer = config.replay_buffer_config | {"type": "MultiAgentPrioritizedEpisodeReplayBuffer"}
        settings["replay_buffer_config"] = buffer | settings.get("replay_buffer_config", {})
    if "train_batch_size" in settings:  # SAC has a default for the newer key, which would win.
        settings["train_batch_size_per_learner"] = settings["train_batch_size"] // (settings["num_learners"] or 1)

    model_config = settings.pop("model_config", {})
    if model_config.get("use_lstm"):  # RLlib applies this default only to its dataclass, and not to a dict.
        model_config.setdefault("max_seq_len", DefaultModelConfig.max_seq_len)

    env_config = environment.given() | options
    if is_installed(type(environment)):
        config.environment(f"coopgym_rllib:{gymnasium_id(environment.id)}", env_config=env_config)
    else:
        config.environment(CoopetitionEnv, env_config={"env_id": type(environment), **env_config})
    try:
        config.rl_module(model_config=model_config)
        config.update_from_dict(settings)
        if CoopetitionMetrics not in (callbacks := force_list(config.callbacks_class)):
            config.callbacks([*callbacks, CoopetitionMetrics])
        config.validate()
    except RLLIB_REFUSALS as error:
        raise InputError(f"RLlib refuses this config: {error}") from None
    _check_fit(run, config, env)
    return config


def split_env_config(env_config: Mapping[str, Any], model: type[Environment]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The game's keywords, and the adapter's options."""
    option_names = ADAPTER_OPTIONS - set(model.keywords())
    params = {name: value for name, value in env_config.items() if name not in option_names}
    return params, {name: value for name, value in env_config.items() if name in option_names}


def _adapter_options(given: Mapping[str, Any], discount: float) -> dict[str, Any]:
    centring = given.get("centre_rewards")
    options = {"bootstrap": isinstance(centring, Mapping) and centring.get("bootstrap", False), **given}
    if not options.get("normalize", True):
        raise InputError("A run's policy acts on normalised observations, so normalize cannot be false.")
    if isinstance(centring, bool):
        options["centre_rewards"] = {"discount": discount} if centring else None
    elif isinstance(centring, Mapping):
        if centring.get("discount", discount) != discount:
            raise InputError("The discount in centre_rewards differs from gamma, so a collapse would be mispriced.")
        options["centre_rewards"] = {**centring, "discount": discount}
    return options


def _check_fit(run: str, config: AlgorithmConfig, env: CoopetitionEnv) -> None:
    try:
        cloudpickle.dumps(config.env_config)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"RLlib pickles the game, the partners and the shaping, but one of them fails: {error}"
        ) from None
    if config.num_env_runners or config.evaluation_num_env_runners:
        require_installed(env.environment, "A remote env runner")
    _check_actions(run, env)
    if not callable(config.policy_mapping_fn):
        raise InputError("policy_mapping_fn names a class, as in {type: coopgym_rllib.policies.Shared}.")
    mapped = {config.policy_mapping_fn(agent, None) for agent in env.agents}
    if mapped != set(config.policies):
        raise InputError(f"The agents are mapped to {sorted(mapped)}, but the policies are {sorted(config.policies)}.")
    refuse_unknown(config.algorithm_config_overrides_per_module, mapped, "algorithm_config_overrides_per_module")


def _check_actions(run: str, env: CoopetitionEnv) -> None:
    levels = env.game.action_levels
    actions = (
        f"An action of {env.environment.id} has the axes {', '.join(env.game.action_axes)}. Use PPO (ippo) or APPO."
    )
    if run == "DQN" and len(levels) > 1:
        raise InputError(f"RLlib's DQN takes only one action axis, which must be discrete. {actions}")
    if run == "DQN" and not levels[0]:
        raise InputError("RLlib's DQN needs discrete actions, so give `discrete: 11` or the like in env_config.")
    if run == "SAC" and len(levels) > 1 and any(levels):
        raise InputError(f"RLlib's SAC takes continuous axes or a single discrete one, and no mix. {actions}")
