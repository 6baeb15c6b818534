"""Policy mappings. They are classes, so that YAML can name them and a checkpoint can find them again."""

from collections.abc import Iterable
from typing import Any


class PerAgent:
    """Each agent has a policy of its own, with the agent's name."""

    def __call__(self, agent_id: str, *episode: Any, **context: Any) -> str:
        return agent_id


class Shared:
    """All agents use one policy."""

    def __init__(self, policy: str = "shared") -> None:
        self.policy = policy

    def __call__(self, agent_id: str, *episode: Any, **context: Any) -> str:
        return self.policy


def per_agent(agents: Iterable[str]) -> dict[str, Any]:
    """Give each agent a policy of its own.

    Args:
        agents: The names of the agents that learn.

    Returns:
        Keywords for `AlgorithmConfig.multi_agent`.

    Example:
        >>> per_agent(["agent_0", "agent_1"])["policies"]
        ['agent_0', 'agent_1']
    """
    return {"policies": list(agents), "policy_mapping_fn": PerAgent()}


def shared(policy: str = "shared") -> dict[str, Any]:
    """Let all agents use one policy.

    Args:
        policy: The policy's id.

    Returns:
        Keywords for `AlgorithmConfig.multi_agent`.

    Example:
        >>> shared()["policy_mapping_fn"]("agent_3")
        'shared'
    """
    return {"policies": [policy], "policy_mapping_fn": Shared(policy)}
