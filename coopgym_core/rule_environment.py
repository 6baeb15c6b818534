"""Environments that are written as a list of rules."""

from collections.abc import Sequence
from typing import ClassVar

from coopgym_core.engine.compiler import CompileError
from coopgym_core.engine.rule_games import RuleGames
from coopgym_core.engine.tracing import mentions
from coopgym_core.environment import Environment
from coopgym_core.errors import PluginError, unknown
from coopgym_core.protocol import Games
from coopgym_core.registry import plugins
from coopgym_core.rules import Rule
from coopgym_core.state import COMMON_FIELDS, Description, Field


class RuleEnvironment(Environment):
    """Keywords, and the rules that make a round, in order."""

    rules: ClassVar[Sequence[Rule]] = ()

    @classmethod
    def rules_with(
        cls, *new: Rule, after: str | None = None, before: str | None = None, instead_of: str | None = None
    ) -> list[Rule]:
        """Give this environment's rules with new ones among them, for a subclass.

        Args:
            *new: The rules to add, in order.
            after: The name of the rule that they follow.
            before: Or the name of the rule that they precede.
            instead_of: Or the name of the rule that they replace.

        Returns:
            A new list of rules.

        Example:
            >>> from coopgym_core import environment_class, rule
            >>> @rule()
            ... def pay_tax(game):
            ...     game.payoffs[0] -= 1
            >>> rules = environment_class("SLCD-v0").rules_with(pay_tax, after="create_value")
            >>> [each.name for each in rules[2:5]]
            ['create_value', 'pay_tax', 'integrate_utility']
        """
        anchors = [name for name in (after, before, instead_of) if name is not None]
        if len(anchors) != 1:
            raise PluginError("rules_with takes exactly one of after, before and instead_of.")
        names = [each.name for each in cls.rules]
        if anchors[0] not in names:
            raise unknown(f"rule of {cls.id}", anchors[0], names)
        if names.count(anchors[0]) > 1:
            raise PluginError(f"{cls.id} has several rules named {anchors[0]!r}. Name another, or list all the rules.")
        place = names.index(anchors[0])
        earlier = cls.rules[: place + 1] if after else cls.rules[:place]
        later = cls.rules[place:] if before else cls.rules[place + 1 :]
        return [*earlier, *new, *later]

    @classmethod
    def declared_fields(cls) -> Sequence[Field]:
        return (*cls.fields, *(field for each in cls.rules for field in each.fields))

    @classmethod
    def games_read(cls, name: str) -> bool:
        fields = (*COMMON_FIELDS, *cls.declared_fields())
        formulas = [value for field in fields for value in vars(field).values() if callable(value)]
        return mentions([*formulas, *cls.rules], repr(name))

    def is_stochastic(self) -> bool:
        return bool(self.action_noise or self.observation_noise) or mentions(list(self.rules), "random")

    def build(self, description: Description, num_games: int) -> Games:
        try:
            return RuleGames(self, description, num_games)
        except CompileError as error:
            raise PluginError(f"{self.id}, from {plugins.origin(type(self))}: {error}") from None
