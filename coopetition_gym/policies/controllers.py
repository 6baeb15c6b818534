"""Makes policies of networks that were trained on an adapter, whether agents act jointly or each on its own."""

from collections.abc import Callable
from typing import Any

import numpy as np

from coopetition_gym.batch.attributes import GameAttributes
from coopetition_gym.policies.functions import as_policy
from coopetition_gym.policies.learned import LearnedPolicy
from coopgym_core import Array, InputError

Controller = Callable[[Array, Array], tuple[Any, Array]]


def from_controller(
    controller: Controller, env: GameAttributes, *, memory: int = 0, joint: bool = False, name: str
) -> LearnedPolicy:
    """Make a policy of a framework's model, with the view, the units and the seats of the games that it trained on.

    Args:
        controller: A function from observations as [games, agents, features] and a memory, to actions as
            [games, agents, ...] and the next memory. It always gets all the agents of `env`.
        env: The environment of training, as `make_vector` or another `make` function gave it.
        memory: The size of the memory, which is [games, agents, memory] and is 0 when an episode starts.
        joint: Whether it chooses for all agents together. Its memory is then [games, memory]. It can share a game
            with other policies only if it sees the full view, as a seat never shows what another sees.
        name: Its name in results.

    Returns:
        The policy.

    Example:
        >>> import coopetition_gym as cg
        >>> env = cg.adapt("vector", "TrustDilemma-v0")
        >>> mirror = cg.from_controller(lambda seen, memory: (seen[..., 1], memory), env, name="mirror")
        >>> cg.run("TrustDilemma-v0", [mirror, "constant:0.75"]).series["actions"][-1]
        array([75., 75.])
    """
    trained_on, features = env.environment.id, env.agent_observation_space(0).shape[-1]
    control = _for_each_agent(controller, env.shared_view, name) if joint else controller

    def act(observations: Array, memories: Array | None = None) -> Any:
        if observations.shape[-1] != features:
            raise InputError(
                f"The policy {name} was trained on {trained_on}, with observations of {features} entries, but here "
                f"they have {observations.shape[-1]}."
            )
        if memories is None:
            return control(observations, np.zeros((*observations.shape[:2], 0), np.float32))[0]
        return control(observations, memories)

    return as_policy(act, memory=memory, agents=env.seats, name=name, **env.policy_options)


def _for_each_agent(joint_controller: Controller, shared_view: bool, name: str) -> Controller:
    def control(observations: Array, memories: Array) -> tuple[Any, Array]:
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
        actions, next_memory = joint_controller(observations, memories[first_seated])
        return actions, next_memory[:, None].repeat(agents, axis=1)  # Every agent keeps a copy.

    return control
