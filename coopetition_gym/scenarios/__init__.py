"""Users' own alliances, from a YAML file and a table of dependencies."""

from coopetition_gym.scenarios.dependencies import read_dependencies
from coopetition_gym.scenarios.scenario import read_scenario

__all__ = ["read_dependencies", "read_scenario"]
