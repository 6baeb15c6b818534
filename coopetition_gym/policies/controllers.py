"""Makes policies of networks that were trained on an adapter, whether agents act jointly or each on its own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from coopetition_gym.batch.attributes import GameAttributes
from coopetition_gym.policies.functions import FunctionPolicy, as_policy
from coopgym_core import Array, InputError

Controller = Callable[[Array, Array], tuple[Any, Array]]
"""From observations [games, agents, features] and a memory, to actions [games, agents, ...] and the next memory."""


def as_independent_policy(controller: Controller, env: GameAttributes, memory: int, name: str) -> FunctionPolicy:
    """The policy of a controller that was trained on `env`, in which each agent has its own view and its own memory."""
    trained_on, features = env.environment.id, env.agent_observation_space(0).shape[-1]

    def act(observations: Array, memories: Array | None = None) -> Any:
        if observations.shape[-1] != features:
            raise InputError(
                f"The policy {name} was trained on {trained_on}, with observations of {features} entries, but here "
                f"they have {observations.shape[-1]}."
            )
        if memories is None:
            return controller(observations, np.zeros((*observations.shape[:2], 0), np.float32))[0]
        return controller(observations, memories)

    return as_policy(act, memory=memory, agents=env.seats, name=name, **env.policy_options)


def as_joint_policy(controller: Controller, env: GameAttributes, memory: int, name: str) -> FunctionPolicy:
    """The policy of a controller that chooses for all agents together, with one memory for each game.

    It can share a game with other policies only if it sees the full view, as a seat never shows what another sees.
    """
    shared_view = env.shared_view

    def for_each_agent(observations: Array, memories: Array) -> tuple[Any, Array]:
        seated = observations.any(axis=2)  # `as_policy` fills the places of absent agents with zeros.
        if not shared_view and not seated.all():
            raise InputError(
                f"The policy {name} chooses for all its agents together, from all their views, so it cannot share a "
                "game with other policies. Evaluate it with brief=True, or train it with observation='full'."
            )
        num_games, agents = seated.shape
        first_seated = np.arange(num_games), seated.argmax(axis=1)
        if shared_view:
            observations = observations[first_seated][:, None].repeat(agents, axis=1)
        actions, next_memory = controller(observations, memories[first_seated])
        return actions, next_memory[:, None].repeat(agents, axis=1)  # Every agent keeps a copy.

    return as_independent_policy(for_each_agent, env, memory, name)
