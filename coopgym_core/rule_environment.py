"""Environments that are written as a list of rules."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from coopgym_core.engine.compiler import CompileError
from coopgym_core.engine.rule_games import RuleGames
from coopgym_core.engine.tracing import mentions
from coopgym_core.environment import Environment
from coopgym_core.errors import PluginError
from coopgym_core.protocol import Games
from coopgym_core.registry import plugins
from coopgym_core.rules import Rule
from coopgym_core.state import Description, Field


class RuleEnvironment(Environment):
    """Keywords, and the rules that make a round, in order."""

    rules: ClassVar[Sequence[Rule]] = ()

    @classmethod
    def declared_fields(cls) -> Sequence[Field]:
        return (*cls.fields, *(field for each in cls.rules for field in each.fields))

    def is_stochastic(self) -> bool:
        return any(mentions(each, "random") for each in self.rules)

    def build(self, description: Description, num_games: int) -> Games:
        try:
            return RuleGames(self, description, np.zeros(num_games, description.dtype))
        except CompileError as error:
            raise PluginError(f"{self.id}, from {plugins.origin(type(self))}: {error}") from None
