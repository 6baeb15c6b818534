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
    """Keywords for `AlgorithmConfig.multi_agent`."""
    return {"policies": list(agents), "policy_mapping_fn": PerAgent()}


def shared(policy: str = "shared") -> dict[str, Any]:
    """Keywords for `AlgorithmConfig.multi_agent`."""
    return {"policies": [policy], "policy_mapping_fn": Shared(policy)}
