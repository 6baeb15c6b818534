"""The state of a game: fields, and the record that holds them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, prod
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Game: TypeAlias = Any
"""One game's record. Its fields and its numeric keywords are attributes."""
Settings: TypeAlias = Any
"""A configured environment, whose attributes are the values in force. Each class has other ones."""
Value: TypeAlias = float | Array | Callable[[Settings], Any]

FLOAT = np.dtype(np.float64)
PUBLIC = ("full", "local")
HIDDEN = ("state",)


@dataclass(frozen=True)
class Field:
    """A float64 quantity in a game's record. Spaces, views, infos and docs derive from it.

    `start`, `low`, `high`, `length` and `seen` may be functions of the settings.
    """

    name: str
    doc: str
    per: Literal["game", "agent", "pair"] = "game"
    length: int | Callable[[Settings], int] = 0
    """The size of a trailing axis, if it has one."""
    start: Value = 0.0
    low: Value = -inf
    high: Value = inf
    seen: tuple[str, ...] | Callable[[Settings], tuple[str, ...]] = ()
    """The views that have it as an extra, such as `PUBLIC` or `HIDDEN`. It then needs finite bounds."""
    info: type[float] | type[int] | type[bool] | tuple[str, ...] | None = None
    """Reports it in the infos: as this type, or as an index into these labels."""
    action: bool = False
    """Makes it an action axis, within its bounds and with `start` as its default."""


@dataclass(frozen=True)
class Slot:
    """A field with its settings applied. `start` has a leading axis, of one game or of all."""

    doc: str
    per: str
    shape: tuple[int, ...]
    start: Array
    low: Array
    high: Array
    seen: tuple[str, ...]
    info: type[float] | type[int] | type[bool] | tuple[str, ...] | None
    action: bool


@dataclass(frozen=True)
class Description:
    """A configured environment's agents, bounds and fields."""

    env_id: str
    agent_names: tuple[str, ...]
    fields: dict[str, Slot]
    variants: Sequence[Settings]
    """The configured environment of each game, or one for all."""

    @property
    def n_agents(self) -> int:
        return len(self.agent_names)

    @property
    def reward_unit(self) -> float:
        """The mean endowment, by which normalised rewards are divided."""
        return float(self.fields["actions"].high.mean())

    @cached_property
    def axes(self) -> list[str]:
        """The fields that hold the action axes. The first is the investment."""
        return [name for name, field in self.fields.items() if field.action]

    @cached_property
    def roles(self) -> list[list[int]]:
        """The agents in groups that are alike: they start with the same values and the same ties to the others."""
        traits = []
        for field in self.fields.values():
            if field.per == "agent":
                traits.append(field.start)
            elif field.per == "pair":
                traits += [np.sort(ties, axis=2) for ties in (field.start, field.start.swapaxes(1, 2))]
        groups: dict[bytes, list[int]] = {}
        for agent in range(self.n_agents):
            groups.setdefault(b"".join(trait[:, agent].tobytes() for trait in traits), []).append(agent)
        return list(groups.values())

    def per_axis(self, attribute: Literal["low", "high", "start"]) -> Array:
        """The bounds or the defaults of the actions, as [agents, axes]."""
        values = [getattr(self.fields[name], attribute) for name in self.axes]
        return np.stack([value[0] if attribute == "start" else value for value in values], axis=-1)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """A record: the rewards, the action axes, the other fields, then the random state."""
        names = dict.fromkeys(["rewards", *self.axes, *self.fields])
        numbers = [(name, np.float64, self.fields[name].shape) for name in names]
        return np.dtype((np.record, [*numbers, ("random_state", np.uint64)]))

    def positions(self, name: str) -> Array:
        """Where a field's entries lie, when a record is read as a row of float64."""
        shape = self.fields[name].shape
        first = self.dtype.fields[name][1] // 8  # type: ignore[index]
        return np.arange(first, first + prod(shape), dtype=np.uint32).reshape(shape)

    def initial_records(self) -> Array:
        """The fields' start values: one record, or one for each game if they differ."""
        records = np.zeros(max(len(field.start) for field in self.fields.values()), self.dtype)
        for name, field in self.fields.items():
            records[name] = field.start
        return records


def as_rows(records: Array) -> Array:
    """The same memory as a float64 matrix, with a row for each game."""
    return records.view(np.float64).reshape(len(records), -1)


def as_records(rows: Array, dtype: np.dtype[Any]) -> Array:
    """The inverse of `as_rows`. NumPy indexes and copies rows far faster than records."""
    return np.ascontiguousarray(rows).view(dtype).reshape(-1)


def _between_pairs(n_agents: int, value: float, diagonal: float) -> Array:
    return np.where(np.eye(n_agents, dtype=bool), diagonal, value)


COMMON_FIELDS = (
    Field("actions", "The last investments.", "agent", start=lambda p: p.baselines, low=0,
          high=lambda p: p.endowments, action=True),
    Field("trust", "The row's trust in the column.", "pair", low=0, high=1,
          start=lambda p: _between_pairs(p.n_agents, p.initial_trust if p.trust_enabled else 1, 1)),
    Field("damage", "The column's reputation damage in the row's eyes.", "pair", low=0, high=1,
          start=lambda p: _between_pairs(p.n_agents, p.initial_reputation_damage * p.trust_enabled, 0)),
    Field("interdependence", "The row's dependence on the column.", "pair", start=lambda p: p.interdependence,
          low=0, high=1),
    Field("endowments", "The most that an agent can invest.", "agent", start=lambda p: p.endowments,
          low=0, high=lambda p: p.endowments.max()),
    Field("baselines", "The investment that others expect.", "agent", start=lambda p: p.baselines,
          low=0, high=lambda p: p.endowments.max()),
    Field("alpha", "The share of the synergy.", "agent", start=lambda p: p.alpha, low=0, high=1),
    Field("clock", "The rounds played, over `max_steps`.", low=0, high=1),
    Field("payoffs", "The last private payoffs.", "agent"),
    Field("utilities", "The last integrated utilities.", "agent"),
    Field("rewards", "The last rewards.", "agent"),
    Field("terminated", "Whether the relationship has collapsed."),
    Field("truncated", "Whether the last round has been played."),
    Field("noise_key", "What decides this round's action noise and observation noise, or 0 if there is none."),
    Field("step", "The rounds played.", low=0, high=lambda p: p.max_steps, info=int),
    Field("mean_trust", "The mean trust over pairs.", info=float),
    Field("mean_reputation_damage", "The mean reputation damage over pairs.", info=float),
    Field("total_value", "The value created in the round.", info=float),
    Field("mean_cooperation", "The mean investment.", info=float),
    Field("cooperation_rate", "The mean share of the endowment invested.", info=float),
)  # fmt: skip
