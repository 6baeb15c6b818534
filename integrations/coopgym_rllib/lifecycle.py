"""Builds, steps and restores an algorithm, so that it keeps its seed and either goes on or says why it cannot."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import tree
from ray.exceptions import RayError
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.learner import Learner

from coopetition_gym import DivergedError
from coopetition_gym.ray_cluster import cluster_with_room, has_only_its_own_cpus
from coopgym_core import CoopgymError, InputError
from coopgym_rllib import internals
from coopgym_rllib.configs import RLLIB_REFUSALS, SEED_LIMIT

STEPS = "num_env_steps_sampled_lifetime"


def bundles_of(config: AlgorithmConfig) -> list[dict[str, float]]:
    """The resources of an algorithm's own process, and then of each env runner and learner."""
    return list(config.algo_class.default_resource_request(config.to_dict()).bundles)


@contextmanager
def built(config: AlgorithmConfig, address: str | None = None) -> Iterator[Any]:
    """The algorithm, on a Ray that has room for it. It is stopped when the block ends. This may change the config."""
    if has_only_its_own_cpus():
        config.env_runners(num_cpus_per_env_runner=0)
    with cluster_with_room([bundles_of(config)[1:]], address, "This run"), tempfile.TemporaryDirectory() as logs:
        try:
            with internals.algorithm_logs_in(logs):
                algorithm = config.build_algo()
        except RLLIB_REFUSALS as error:
            raise InputError(f"RLlib cannot build this config: {error}") from error
        try:
            _make_repeatable(algorithm)
            _watch_sampling(algorithm)
            yield algorithm
        finally:
            algorithm.stop()


def train_once(algorithm: Any) -> dict[str, Any]:
    """The result of one iteration."""
    try:
        result: dict[str, Any] = algorithm.train()
    except (RayError, RuntimeError, ValueError):
        _refuse_diverged(algorithm)  # The game's refusal of an action that is not finite is only the symptom.
        raise
    return result


def save_state(algorithm: Any) -> dict[str, Any]:
    """The weights, the optimisers and the counters that schedules follow. None of it needs pickling."""
    learner = algorithm.learner_group.get_state(components=["learner/rl_module", "learner/optimizer"])["learner"]
    return {
        "learner_group": {"learner": {key: learner[key] for key in ("rl_module", "optimizer", "weights_seq_no")}},
        "env_runner": {STEPS: _steps(algorithm)},
        "metrics_logger": internals.lifetime_counts(algorithm.metrics),
        "training_iteration": algorithm.iteration,
    }


def load_state(algorithm: Any, state: dict[str, Any]) -> None:
    """Go on from what `save_state` gave, with the step sizes of the algorithm's own config."""
    saved, fresh = (each["learner_group"]["learner"] for each in (state, save_state(algorithm)))
    if saved["rl_module"].keys() != fresh["rl_module"].keys():  # RLlib would pass over the weights in silence.
        raise ValueError(f"it has the policies {sorted(saved['rl_module'])}, and not {sorted(fresh['rl_module'])}.")
    for name, optimizer in fresh["optimizer"].items():
        saved["optimizer"][name]["state"]["param_groups"] = optimizer["state"]["param_groups"]
    algorithm.set_state({key: part for key, part in state.items() if key != "env_runner"})
    steps = state["env_runner"]
    algorithm.env_runner_group.foreach_env_runner(lambda runner: runner.set_state(steps))
    # This moves the step sizes along their schedules. An algorithm's own version needs the losses of an update.
    algorithm.learner_group.foreach_learner(lambda each: Learner.after_gradient_based_update(each, timesteps=steps))


def resumed_config(config: AlgorithmConfig, steps: float) -> AlgorithmConfig:
    """The config for going on after these steps. The games in progress and the replay buffer have been lost."""
    config = config.copy()
    config.seed = int(np.random.default_rng([config.seed, int(steps)]).integers(SEED_LIMIT))  # No episode comes twice.
    if hasattr(config, "num_steps_sampled_before_learning_starts"):
        config.num_steps_sampled_before_learning_starts += int(steps)
    return config


def _make_repeatable(algorithm: Any) -> None:
    """RLlib leaves its replay buffer unseeded, and takes agents and modules in an order that varies by process."""
    internals.keep_agents_in_order()
    algorithm.env_runner_group.foreach_env_runner(lambda _: internals.keep_agents_in_order())
    algorithm.learner_group.foreach_learner(lambda _: internals.keep_agents_in_order())
    if (buffer := algorithm.local_replay_buffer) is not None:
        buffer.rng = np.random.default_rng(algorithm.config.seed)
        buffer.sample = partial(buffer.sample, modules_to_sample=sorted(algorithm.config.policies))


def _watch_sampling(algorithm: Any) -> None:
    """Make a step that gets no samples an error. RLlib would only try again, for ever."""
    config, training_step, last_sample = algorithm.config, algorithm.training_step, time.monotonic()

    def watched_step() -> None:
        nonlocal last_sample
        before = _steps(algorithm)
        training_step()
        if _steps(algorithm) > before:
            last_sample = time.monotonic()
        elif config.sample_timeout_s is not None and algorithm.env_runner_group.num_healthy_remote_workers():
            raise CoopgymError(
                f"No env runner finished its sample within sample_timeout_s, which is {config.sample_timeout_s:g} s. "
                "Raise it, or leave it out to wait for as long as a sample takes."
            )
        elif time.monotonic() - last_sample > config.env_runner_restore_timeout_s:
            raise CoopgymError(
                f"No env runner has sent a sample for {config.env_runner_restore_timeout_s:g} s. Leave out "
                "restart_failed_env_runners and ignore_env_runner_failures to see why they fail."
            )

    algorithm.training_step = watched_step


def _steps(algorithm: Any) -> int:
    return int(algorithm.metrics.peek(("env_runners", STEPS), default=0))


def _refuse_diverged(algorithm: Any) -> None:
    if not all(np.isfinite(weights).all() for weights in tree.flatten(algorithm.learner_group.get_weights())):
        raise DivergedError(f"Training diverged: the weights are not finite after {_steps(algorithm):,} steps.")
