"""The config keys that take effect in a run. RLlib itself accepts any key, and its new API stack ignores many."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.algorithms.appo import APPOConfig
from ray.rllib.algorithms.dqn import DQNConfig
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.algorithms.sac import SACConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig

from coopgym_core import InputError, unknown

COMMON = """
    env_config multiagent model_config seed framework log_level log_sys_usage log_gradients disable_env_checking
    gamma grad_clip grad_clip_by train_batch_size train_batch_size_per_learner algorithm_config_overrides_per_module
    explore normalize_actions clip_actions batch_mode rollout_fragment_length episode_lookback_horizon episodes_to_numpy
    num_env_runners num_envs_per_env_runner num_cpus_per_env_runner num_gpus_per_env_runner create_local_env_runner
    custom_resources_per_env_runner create_env_on_local_worker validate_env_runners_after_construction
    max_requests_in_flight_per_env_runner merge_env_runner_states broadcast_env_runner_states
    num_learners num_cpus_per_learner num_gpus_per_learner custom_resources_per_learner never_skip_update
    num_cpus_for_main_process custom_resources_for_main_process placement_strategy
    torch_compile_learner torch_compile_learner_what_to_compile torch_compile_learner_dynamo_backend
    torch_compile_learner_dynamo_mode torch_ddp_kwargs torch_skip_nan_gradients
    min_time_s_per_iteration min_sample_timesteps_per_iteration min_train_timesteps_per_iteration
    metrics_num_episodes_for_smoothing callbacks callbacks_class
    restart_failed_env_runners ignore_env_runner_failures max_num_env_runner_restarts restart_failed_sub_environments
    num_consecutive_env_runner_failures_tolerance env_runner_health_probe_timeout_s env_runner_restore_timeout_s
    evaluation_interval evaluation_duration evaluation_duration_unit evaluation_sample_timeout_s evaluation_config
    evaluation_num_env_runners evaluation_parallel_to_training evaluation_force_reset_envs_before_iteration
    evaluation_auto_duration_min_env_steps_per_sample evaluation_auto_duration_max_env_steps_per_sample
    evaluation_unhealthy_workers_timeout_s evaluation_error_after_n_consecutive_skips
"""
ON_POLICY = """
    lr num_epochs minibatch_size shuffle_batch_per_epoch clip_param use_kl_loss kl_coeff kl_target vf_loss_coeff
    entropy_coeff
"""
OFF_POLICY = """
    replay_buffer_config n_step tau target_network_update_freq training_intensity sample_timeout_s
    num_steps_sampled_before_learning_starts
"""
PPO = "lambda lambda_ use_critic vf_clip_param sample_timeout_s"
APPO = """
    vtrace_clip_rho_threshold vtrace_clip_pg_rho_threshold tau target_network_update_freq broadcast_interval
    use_circular_buffer circular_buffer_num_batches circular_buffer_iterations_per_batch simple_queue_size
    num_gpu_loader_threads timeout_s_sampler_manager max_requests_in_flight_per_learner
    num_aggregator_actors_per_learner max_requests_in_flight_per_aggregator_actor
    use_env_runner_state_server env_runner_state_server_max_concurrency
"""
DQN = "lr epsilon double_q dueling num_atoms v_min v_max td_error_loss_fn"
SAC = "actor_lr critic_lr alpha_lr initial_alpha target_entropy twin_q"

COMMON_MODEL = """
    fcnet_hiddens fcnet_activation fcnet_use_layernorm fcnet_kernel_initializer fcnet_kernel_initializer_kwargs
    fcnet_bias_initializer fcnet_bias_initializer_kwargs head_fcnet_hiddens head_fcnet_activation
"""
ON_POLICY_MODEL = """
    head_fcnet_use_layernorm free_log_std log_std_clip_param vf_share_layers use_lstm max_seq_len lstm_cell_size
    lstm_kernel_initializer lstm_kernel_initializer_kwargs lstm_bias_initializer lstm_bias_initializer_kwargs
"""
DQN_MODEL = """
    head_fcnet_kernel_initializer head_fcnet_kernel_initializer_kwargs head_fcnet_bias_initializer
    head_fcnet_bias_initializer_kwargs
"""
SAC_MODEL = """
    fusionnet_hiddens fusionnet_activation fusionnet_kernel_initializer fusionnet_kernel_initializer_kwargs
    fusionnet_bias_initializer fusionnet_bias_initializer_kwargs
"""
PER_MODULE = """
    lr actor_lr critic_lr alpha_lr grad_clip grad_clip_by clip_param use_kl_loss kl_coeff kl_target entropy_coeff
    use_critic vf_loss_coeff vf_clip_param vtrace_clip_rho_threshold vtrace_clip_pg_rho_threshold tau
    target_network_update_freq td_error_loss_fn initial_alpha target_entropy
"""
MULTIAGENT = ("policies", "policy_mapping_fn", "policies_to_train", "count_steps_by")
SMALLEST = {
    "num_env_runners": 0, "num_learners": 0, "num_envs_per_env_runner": 1, "num_epochs": 1, "minibatch_size": 1,
    "train_batch_size": 1, "train_batch_size_per_learner": 1,
}  # fmt: skip
INSTEAD = {
    **dict.fromkeys(("model", "hiddens", "q_model_config", "policy_model_config"), "model_config"),
    "use_gae": "PPO's lambda, which at 1 gives plain returns",
    "sgd_minibatch_size": "minibatch_size",
    "num_gpus": "num_gpus_per_learner",
    "lr_schedule": "lr",
    "entropy_coeff_schedule": "entropy_coeff",
    "optimization": "actor_lr, critic_lr and alpha_lr",
    **dict.fromkeys(MULTIAGENT, "it under multiagent"),
}


@dataclass(frozen=True)
class AlgorithmKeys:
    """An algorithm that a file may name, with the keys that it reads in `config` and in `model_config`."""

    config_class: type[AlgorithmConfig]
    keys: list[str]
    model_keys: list[str]


def _algorithm(config_class: type[AlgorithmConfig], keys: str, model_keys: str) -> AlgorithmKeys:
    return AlgorithmKeys(config_class, f"{COMMON} {keys}".split(), f"{COMMON_MODEL} {model_keys}".split())


ALGORITHMS = {
    "PPO": _algorithm(PPOConfig, ON_POLICY + PPO, ON_POLICY_MODEL),
    "APPO": _algorithm(APPOConfig, ON_POLICY + APPO, ON_POLICY_MODEL),
    "DQN": _algorithm(DQNConfig, OFF_POLICY + DQN, DQN_MODEL),
    "SAC": _algorithm(SACConfig, OFF_POLICY + SAC, SAC_MODEL),
}


def check_settings(settings: Any, run: str, place: str = "config") -> None:
    """Refuse every key that the algorithm `run` would not read, and values that RLlib would stumble over later."""
    algorithm = ALGORITHMS[run]
    defaults = vars(algorithm.config_class())
    _refuse_ignored(settings, algorithm.keys, [*defaults, "lambda"], run, place)
    for key, value in settings.items():
        if isinstance(defaults.get(key), int | float) and isinstance(value, str) and value != "auto":
            raise InputError(f"{place}.{key} must be a value like {defaults[key]!r}, not the text {value!r}.")
        if key in SMALLEST and value is not None and (type(value) is not int or value < SMALLEST[key]):
            raise InputError(f"{place}.{key} must be a whole number of at least {SMALLEST[key]}, not {value!r}.")
    for ignored, winner in (("train_batch_size", "train_batch_size_per_learner"), ("callbacks_class", "callbacks")):
        if ignored in settings and winner in settings:
            raise InputError(f"{place} has both {ignored} and {winner}, and only one would count.")

    all_model_keys = [field.name for field in dataclasses.fields(DefaultModelConfig)]
    _refuse_ignored(
        settings.get("model_config", {}), algorithm.model_keys, all_model_keys, run, f"{place}.model_config"
    )
    refuse_unknown(settings.get("multiagent", {}), MULTIAGENT, f"{place}.multiagent")
    _check_buffer(settings.get("replay_buffer_config", {}), run, f"{place}.replay_buffer_config")
    if settings.get("evaluation_config") is not None:
        check_settings(settings["evaluation_config"], run, f"{place}.evaluation_config")
    overrides = settings.get("algorithm_config_overrides_per_module", {})
    _require_mapping(overrides, f"{place}.algorithm_config_overrides_per_module")
    for module_id, own in overrides.items():
        own_place = f"{place}.algorithm_config_overrides_per_module.{module_id}"
        check_settings(own, run, own_place)
        _refuse_ignored(own, PER_MODULE.split(), algorithm.keys, run, own_place)


def refuse_unknown(given: Any, known: Collection[str], place: str) -> None:
    """Refuse anything but a mapping with these keys."""
    _require_mapping(given, place)
    for key in given:
        if key not in known:
            raise unknown(f"{place} key", key, known)


def _check_buffer(given: Any, run: str, place: str) -> None:
    _require_mapping(given, place)
    is_uniform = given.get("type") == "MultiAgentEpisodeReplayBuffer"
    read = ["type", "capacity"] if is_uniform else ["type", "capacity", "alpha", "beta"]
    accepted = ["alpha", "beta", "batch_size_B", "batch_length_T", "metrics_num_episodes_for_smoothing"]
    _refuse_ignored(given, read, accepted, run, place)


def _refuse_ignored(given: Any, read: Collection[str], accepted: Collection[str], run: str, place: str) -> None:
    _require_mapping(given, place)
    for key in given:
        if key in accepted and key not in read:
            advice = f" Use {INSTEAD[key]}." if key in INSTEAD else " Leave it out."
            raise InputError(f"{place}.{key} would not take effect in a run of {run} on RLlib's new API stack.{advice}")
    refuse_unknown(given, read, place)


def _require_mapping(given: Any, place: str) -> None:
    if not isinstance(given, Mapping):
        raise InputError(f"{place} must consist of `key: value` lines, not {given!r}.")
