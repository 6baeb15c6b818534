"""An environment: a model of its keywords that describes and builds a batch of games."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, ClassVar, Literal, Self, get_args, get_origin

import numpy as np

from coopgym_core.errors import InputError, PluginError
from coopgym_core.keywords import MAX_AGENTS, Count, Keywords, NonNegative, PerAgent, PerPair, Positive, Share, keyword
from coopgym_core.protocol import Games
from coopgym_core.settings import LazySettings, extents_of
from coopgym_core.state import COMMON_FIELDS, Description, Field, Settings, Slot


class Environment(Keywords):
    """Subclass it to implement `Games` yourself, or subclass `RuleEnvironment` to write rules."""

    id: ClassVar[str]
    category: ClassVar[str] = "other"
    topics: ClassVar[Sequence[str]] = ()
    fields: ClassVar[Sequence[Field]] = ()
    defaults: ClassVar[dict[str, Any]] = {
        "n_agents": 2,
        "agent_names": lambda p: tuple(f"agent_{i}" for i in range(p.n_agents)),
        "baselines": lambda p: p.baseline_share * p.endowments,
        "baseline_share": 0.35,
        "alpha": lambda p: 1 / p.n_agents,
        "trust_enabled": True,
        "initial_trust": 0.5,
        "initial_reputation_damage": 0.0,
    }
    """Defaults of keywords, and values that are not keywords. Each may be a function of the settings."""

    max_steps: Count = keyword("The number of rounds.", 100)
    reward_type: Literal["private", "integrated", "cooperative"] = keyword(
        "The reward: one's payoff, one's integrated utility, or the mean of all utilities.", "integrated"
    )
    endowments: PerAgent[Positive] = keyword("e: the most that each agent can invest in a round.", 100)
    baselines: PerAgent[NonNegative] = keyword("b: the investments that others expect. They follow the endowments.")
    interdependence: PerPair[Share] = keyword("D: the row's dependence on the column.", 0.5)
    agent_names: tuple[str, ...] = keyword("The agents' names in pictures and tables.")

    def build(self, description: Description, num_games: int) -> Games:
        """A batch of games, not yet reset."""
        raise PluginError(f"{self.id} has neither rules nor a build method.")

    def is_stochastic(self) -> bool:
        """Whether the seed can change an episode. Where it cannot, one episode stands for many."""
        return True

    def require(self, p: Settings) -> Iterator[tuple[bool, str]]:
        """Conditions between keywords, each with what to say if it fails."""
        yield 2 <= p.n_agents <= MAX_AGENTS, f"the number of agents must be from 2 to {MAX_AGENTS:,}"
        yield (
            len(p.agent_names) == len(set(p.agent_names)) == p.n_agents,
            f"agent_names needs {p.n_agents} different names",
        )
        yield (p.baselines <= p.endowments).all(), "baselines cannot exceed endowments"
        yield not p.interdependence.diagonal().any(), "the diagonal of interdependence must be 0"

    @classmethod
    def configure(cls, /, **given: Any) -> Self:
        """The environment with these keywords, checked."""
        if "max_cycles" in given:  # PettingZoo's name for it.
            cycles = given.pop("max_cycles")
            if given.setdefault("max_steps", cycles) != cycles:
                raise InputError(f"{cls.id}: max_cycles and max_steps are the same keyword, but they differ.")
        environment = cls.parse(given, cls.id)
        environment.settings()
        return environment

    def settings(self) -> Settings:
        """Every keyword's value in force, as attributes."""
        settings = LazySettings(self, self.id)
        for holds, otherwise in self.require(settings):
            if not holds:
                raise InputError(f"{self.id}: {otherwise}.")
        return settings

    @classmethod
    def default_agents(cls) -> int:
        return int(LazySettings(cls.model_construct(), cls.id).n_agents)

    @classmethod
    def declared_fields(cls) -> Sequence[Field]:
        return cls.fields

    def describe(self, per_game: Mapping[str, Any] | None = None) -> Description:
        """Apply the settings to the fields. `per_game` has a value for each game, by keyword."""
        settings = [self.settings()]
        if per_game:
            given = self.given()
            rows = (given | dict(zip(per_game, row, strict=True)) for row in zip(*per_game.values(), strict=True))
            varied = [self.parse(row, self.id).settings() for row in rows]
            if any(not np.array_equal(p.endowments, settings[0].endowments) for p in varied):
                raise InputError(
                    f"per_game cannot vary {', '.join(per_game)}: that changes the agents or their actions."
                )
            settings = varied
        fields = {field.name: field for field in (*COMMON_FIELDS, *self.declared_fields())}
        fields |= {field.name: field for field in _keyword_fields(type(self)) if field.name not in fields}
        slots = {name: _apply(field, settings) for name, field in fields.items()}
        return Description(self.id, tuple(settings[0].agent_names), slots)


@cache
def _keyword_fields(model: type[Environment]) -> list[Field]:
    """Numeric keywords are part of the record. A choice among labels is stored as its index."""
    fields = []
    for name, declared in model.model_fields.items():
        origin, arguments = get_origin(declared.annotation), get_args(declared.annotation)
        if declared.annotation is not str and str not in arguments:
            start = partial(_read_keyword, name, arguments if origin is Literal else ())
            length = partial(_keyword_length, name) if origin is tuple else 0
            fields.append(Field(name, declared.description or "", extents_of(model).get(name, "game"), length, start))
    return fields


def _read_keyword(name: str, choices: tuple[Any, ...], p: Settings) -> Any:
    value = getattr(p, name)
    return choices.index(value) if isinstance(value, str) else value


def _keyword_length(name: str, p: Settings) -> int:
    return len(getattr(p, name))


def _apply(field: Field, settings: list[Settings]) -> Slot:
    def in_each_game(value: Any) -> list[Any]:
        return [value(p) for p in settings] if callable(value) else [value]

    def filled(value: Any) -> Any:
        stacked = np.array(in_each_game(value), dtype=float)
        stacked = stacked.reshape(len(stacked), *[1] * (len(shape) + 1 - stacked.ndim), *stacked.shape[1:])
        return np.broadcast_to(stacked, (len(stacked), *shape))

    lengths, views = set(in_each_game(field.length)), set(in_each_game(field.seen))
    if len(lengths) > 1 or len(views) > 1:
        raise InputError(f"per_game cannot vary a keyword that changes the size or the visibility of {field.name}.")
    length, seen = lengths.pop(), views.pop()
    shape = (settings[0].n_agents,) * ("game", "agent", "pair").index(field.per) + ((length,) if length else ())
    low, high = filled(field.low), filled(field.high)
    low, high = (low[0], high[0]) if len(settings) == 1 else (low.min(axis=0), high.max(axis=0))
    if (seen or field.action) and not (np.isfinite(low).all() and np.isfinite(high).all()):
        raise PluginError(f"The field {field.name} is observed or chosen by agents, so it needs a finite low and high.")
    return Slot(field.doc, field.per, shape, filled(field.start), low, high, seen, field.info, field.action)
