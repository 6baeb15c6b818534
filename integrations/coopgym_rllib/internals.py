"""The only module that touches private parts of RLlib. tests/rllib/test_internals.py checks each of them."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.env.env_context import EnvContext
from ray.rllib.env.multi_agent_episode import MultiAgentEpisode
from ray.rllib.env.utils import _gym_env_creator
from ray.rllib.utils.error import EnvError
from ray.tune.registry import ENV_CREATOR, _global_registry
from ray.tune.trainable import trainable


@contextmanager
def algorithm_logs_in(folder: str) -> Iterator[None]:
    """Every algorithm that is built would otherwise leave an empty log folder in the user's home."""
    usual, trainable.DEFAULT_STORAGE_PATH = trainable.DEFAULT_STORAGE_PATH, folder
    try:
        yield
    finally:
        trainable.DEFAULT_STORAGE_PATH = usual


def runner_context(spec: Any) -> Any:
    """The `EnvContext` of the env runner that made the game with this Gymnasium spec, or None if no runner did.

    A game that is named by an id gets only the context's keywords. The runner makes it through a spec of its own,
    though, whose entry point is bound to the whole context.
    """
    creator = getattr(spec, "entry_point", None)
    arguments = [*creator.args, *creator.keywords.values()] if isinstance(creator, partial) else []
    return next((argument for argument in arguments if isinstance(argument, EnvContext)), None)


def latest_runner_spec() -> Any:
    """The spec through which an env runner has last made games in this process, or None."""
    return gymnasium.registry.get("rllib-multi-agent-env-v0")


def make_env(config: AlgorithmConfig) -> Any:
    """A config's game as an env runner makes it, without wrappers. It is None if this process lacks its name."""
    context = EnvContext(config.env_config, worker_index=0)
    if isinstance(config.env, str) and _global_registry.contains(ENV_CREATOR, config.env):
        return _global_registry.get(ENV_CREATOR, config.env)(context).unwrapped
    try:
        return _gym_env_creator(context, config.env).unwrapped if config.env else None
    except EnvError:
        return None


def keep_agents_in_order() -> None:
    """Make RLlib go through an episode's agents in the same order in every process, from now on.

    It keeps them in sets, whose order follows Python's hash seed, and the order decides who gets which random number.
    """
    MultiAgentEpisode.agent_ids = property(lambda episode: _SortedSet(episode.agent_episodes))
    MultiAgentEpisode.get_agents_that_stepped = lambda episode: _SortedSet(episode.get_observations(-1))


class _SortedSet(set[Any]):
    def __iter__(self) -> Iterator[Any]:
        return iter(sorted(super().__iter__(), key=str))


def has_custom_connectors(config: Any) -> bool:
    """Whether an `AlgorithmConfig` puts code of the user's between the game and the modules."""
    return config._env_to_module_connector is not None or config._module_to_env_connector is not None


def checkpoint_config(checkpoint: Path) -> Any:
    """The `AlgorithmConfig` in an algorithm's checkpoint. The public way to read it builds the algorithm and Ray."""
    saved = pickle.loads((checkpoint / "class_and_ctor_args.pkl").read_bytes())
    (state,), _ = saved["ctor_args_and_kwargs"]
    return AlgorithmConfig.from_state(state)


def lifetime_counts(metrics: Any) -> dict[str, Any]:
    """The part of a `MetricsLogger`'s state that schedules depend on. Its `set_state` takes this back."""
    stats = metrics.get_state()["stats"]
    return {"stats": {key: state for key, state in stats.items() if state["stats_cls_identifier"] == "lifetime_sum"}}
