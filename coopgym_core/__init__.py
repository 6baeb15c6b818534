"""The state, the dynamics, the environment protocol, the engine and the plugin host."""

from coopgym_core.derived_info import DerivedInfo
from coopgym_core.environment import Environment
from coopgym_core.errors import CoopgymError, InputError, OrderError, PluginError, unknown
from coopgym_core.frame import Frame
from coopgym_core.hooks import Adapter, Trainer, hookimpl
from coopgym_core.keywords import (
    AgentCount,
    Count,
    Exponent,
    Keywords,
    NonNegative,
    PerAgent,
    PerPair,
    Positive,
    Share,
    keyword,
)
from coopgym_core.policy import Policy, Seat
from coopgym_core.protocol import Games
from coopgym_core.registry import environment_class, plugins
from coopgym_core.rng import normal, uniform
from coopgym_core.rule_environment import RuleEnvironment
from coopgym_core.rules import Rule, rule
from coopgym_core.shaping import Shaping
from coopgym_core.state import HIDDEN, PUBLIC, Array, Description, Field, Game, Settings
from coopgym_core.trial import Trial
from coopgym_core.views import Observation, View

__all__ = [
    "HIDDEN", "PUBLIC", "Adapter", "AgentCount", "Array", "CoopgymError", "Count", "DerivedInfo", "Description",
    "Environment", "Exponent", "Field", "Frame", "Game", "Games", "InputError", "Keywords", "NonNegative",
    "Observation", "OrderError", "PerAgent", "PerPair", "PluginError", "Policy", "Positive", "Rule", "RuleEnvironment",
    "Seat", "Settings", "Shaping", "Share", "Trainer", "Trial", "View", "environment_class", "hookimpl", "keyword",
    "normal", "plugins", "rule", "uniform", "unknown",
]  # fmt: skip
