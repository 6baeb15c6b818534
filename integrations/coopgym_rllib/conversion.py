"""Finds the modules in an algorithm or a checkpoint, and how they were trained, and makes a policy of them."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ray.rllib.algorithms.algorithm import Algorithm
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModule
from ray.rllib.core.rl_module.rl_module import RLModule

import coopetition_gym as cg
from coopgym_core import InputError, Observation, unknown
from coopgym_rllib import internals
from coopgym_rllib.action_parts import levels_of
from coopgym_rllib.actor import Inference, Team

AGENT = re.compile(r"agent_(\d+)")
MODULES_IN_A_CHECKPOINT = Path("learner_group", "learner", "rl_module")
MAPPING_DRAWS = 20
"""So many calls show whether a policy mapping draws among the modules."""
Modules = dict[str, Any]


def as_policy(
    source: Any,
    *,
    observation: Observation | None = None,
    history: int | None = None,
    mapping: Mapping[str, str] | None = None,
    normalize_actions: bool | None = None,
    stochastic: bool = False,
    name: str = "rllib",
) -> cg.LearnedPolicy:
    """Make a policy of what RLlib has trained. It plays as RLlib does when it does not explore.

    The policy has a copy of the weights, and needs no running Ray. RLlib's checkpoints are pickles, so open only
    those that you trust.

    Args:
        source: An `Algorithm`, an `RLModule`, a `MultiRLModule`, or the path of a checkpoint of any of them.
            Recurrent and custom torch modules work too.
        observation: The view that a module was trained on. The adapter's spaces tell it, so it is needed only if they
            were replaced. It is then the one in the algorithm's `env_config` by default, or else "local".
        history: How many observations it gets at once. It is found in the same way, or else is 1.
        mapping: The id of each agent's module, as in {"agent_0": "leader", "agent_1": "follower"}. It is needed
            only if several bare modules are not named after their agents, or an algorithm varies its mapping.
        normalize_actions: RLlib's setting of that name. It is needed only for a bare module that was trained with
            `normalize=False`, as it decides the units of the module's outputs.
        stochastic: Whether to draw discrete actions from their distributions, following the episode's seed.
        name: Its name in results.

    Returns:
        A policy for `cg.evaluate`, for a partner's seat, or for a trainer to return.

    Example:
        >>> policy = as_policy("runs/my-run/rllib_checkpoint")  # doctest: +SKIP
        >>> cg.evaluate("TrustDilemma-v0", policy)["efficiency"]  # doctest: +SKIP
    """
    modules, config = _open(source)
    if config is not None and internals.has_custom_connectors(config):
        raise InputError(
            "This algorithm has connectors of its own, without which its modules would play differently. Write a "
            "function that applies them, and pass it to cg.as_policy."
        )
    env = None if config is None else internals.make_env(config)
    by_seat = _modules_by_seat(modules, _usual_mapping(modules, config, env) if mapping is None else mapping)
    playing = list(by_seat.values()) or list(modules.values())
    if all(module is playing[0] for module in playing):
        playing = playing[:1]

    action_space, observation_space = playing[0].action_space, playing[0].observation_space
    trained_on = getattr(observation_space, "policy_options", {} if config is None else config.env_config)
    levels = levels_of(action_space)
    normalize = bool(observation_space.low[0] < 0)  # A view starts with an investment, which is never negative.
    if normalize_actions is None and config is not None:
        normalize_actions = config.normalize_actions
    if normalize_actions is None and not normalize and not all(levels):
        raise InputError(
            "This module was trained with normalize=False, so the units of its outputs depend on RLlib's "
            "normalize_actions. Give as_policy that setting, which RLlib has on by default, or the whole algorithm."
        )
    team = Team([Inference(module, bool(normalize_actions), logits=stochastic) for module in playing])
    return cg.as_policy(
        team,
        normalize=normalize,
        observation=trained_on.get("observation", "local") if observation is None else observation,
        history=trained_on.get("history", 1) if history is None else history,
        memory=team.memory_size,
        discrete=trained_on["discrete"] if "discrete" in trained_on else _even_levels(levels),
        logits=stochastic,
        stochastic=stochastic,
        agents=list(by_seat) or None,
        name=name,
    )


def _even_levels(levels: list[int]) -> int | None:
    """The `discrete` that gives these levels, for a module whose spaces do not tell it."""
    if not all(levels):
        return None
    if len(set(levels)) > 1:
        raise InputError(
            "It is not clear which levels of this module are the game's own. Give it the adapter's spaces."
        )
    return levels[0]


def _open(source: Any) -> tuple[Modules, Any]:
    """Copies of the modules by id, and the algorithm's config if there is one."""
    if isinstance(source, Algorithm):
        return _learned_modules(source), source.config
    if isinstance(source, MultiRLModule):
        return {module_id: cg.copy_module(module) for module_id, module in source.items()}, None
    if isinstance(source, RLModule):
        return {"": cg.copy_module(source)}, None
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"as_policy takes an Algorithm, an RLModule or a checkpoint's path, not {source!r}.")
    path = Path(source).resolve()
    if (path / MODULES_IN_A_CHECKPOINT).is_dir():
        modules, _ = _open(RLModule.from_checkpoint(path / MODULES_IN_A_CHECKPOINT))
        return modules, internals.checkpoint_config(path)
    if any(path.glob("module_state.*")):
        return _open(RLModule.from_checkpoint(path))
    raise InputError(f"{source} is not a checkpoint of an RLlib algorithm or module. cg.load_policy opens a run.")


def _learned_modules(algorithm: Algorithm) -> Modules:
    """Copies with the learner's weights. Under APPO, those of the env runners lag behind."""
    modules = {}
    for module_id, weights in algorithm.learner_group.get_weights().items():
        modules[module_id] = cg.copy_module(algorithm.get_module(module_id))
        modules[module_id].set_state(weights)
    return modules


def _usual_mapping(modules: Modules, config: Any, env: Any) -> dict[str, str]:
    """Each agent's module id. It is empty if a single module plays for agents that are not known."""
    agents = list(modules if env is None else env.possible_agents)
    if agents and all(AGENT.fullmatch(str(agent)) for agent in agents):
        if config is None:
            return {agent: agent for agent in agents}
        with suppress(AttributeError):  # Such a mapping reads the episode, so it has no one answer.
            draws = [{agent: config.policy_mapping_fn(agent, None) for agent in agents} for _ in range(MAPPING_DRAWS)]
            if all(draw == draws[0] for draw in draws):
                return draws[0]
    if len(modules) > 1:
        raise InputError(f"Say which agent each of {', '.join(modules)} plays for, as in mapping={{'agent_0': ...}}.")
    return {}


def _modules_by_seat(modules: Modules, mapping: Mapping[str, str]) -> dict[int, Any]:
    by_seat = {}
    for agent, module_id in mapping.items():
        if not (match := AGENT.fullmatch(str(agent))):
            raise InputError(f"mapping names agents as in 'agent_0', and not as {agent!r}.")
        if module_id not in modules:
            raise unknown("module", module_id, modules)
        by_seat[int(match[1])] = modules[module_id]
    return dict(sorted(by_seat.items()))
