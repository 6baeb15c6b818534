"""Validated keywords: their types, and the base of every model that takes some."""

import reprlib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
import pydantic
from pydantic import Discriminator, Tag

from coopgym_core.errors import InputError, unknown

MAX_AGENTS = 1000
LARGEST = 1e9  # Keeps every formula finite, and every observation within float32.

Share = Annotated[float, pydantic.Field(ge=0, le=1)]
NonNegative = Annotated[float, pydantic.Field(ge=0, le=LARGEST)]
Positive = Annotated[float, pydantic.Field(ge=1 / LARGEST, le=LARGEST)]
Exponent = Annotated[float, pydantic.Field(gt=0, le=10)]
Count = Annotated[int, pydantic.Field(ge=1, le=int(LARGEST))]
AgentCount = Annotated[int, pydantic.Field(ge=2, le=MAX_AGENTS)]

T = TypeVar("T")
_ONE_OR_EACH = Discriminator(lambda given: "each" if isinstance(given, list | tuple) else "one")
PerAgent: TypeAlias = Annotated[Annotated[T, Tag("one")] | Annotated[tuple[T, ...], Tag("each")], _ONE_OR_EACH, "agent"]
PerPair: TypeAlias = Annotated[
    Annotated[T, Tag("one")] | Annotated[tuple[tuple[T, ...], ...], Tag("each")], _ONE_OR_EACH, "pair"
]


def keyword(doc: str, default: Any = None) -> Any:
    """Declare a keyword. An environment may give its default in `defaults` instead."""
    return pydantic.Field(default, description=doc)


class Keywords(pydantic.BaseModel):
    """A frozen set of keywords that refuses unknown names and values out of range."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    without: ClassVar[tuple[str, ...]] = ()
    """Inherited keywords that would change nothing here, and are refused."""

    @classmethod
    def keywords(cls) -> list[str]:
        return [name for name in cls.model_fields if name not in cls.without]

    @classmethod
    def parse(cls, given: Mapping[str, Any], owner: str) -> Self:
        """Validate what a user gave. Errors name `owner`."""
        accepted = cls.keywords()
        for name in given:
            if name not in accepted:
                raise unknown(f"{owner} keyword", name, accepted)
        try:
            return cls.model_validate({name: plain(value) for name, value in given.items()})
        except pydantic.ValidationError as error:
            raise InputError(f"{owner}: {_first_problem(error)}") from None

    def given(self) -> dict[str, Any]:
        """The keywords that were set explicitly, as JSON values."""
        return self.model_dump(mode="json", exclude_unset=True)


def plain(value: Any) -> Any:
    """The value with lists and Python numbers in place of tuples and NumPy's types."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def _first_problem(error: pydantic.ValidationError) -> str:
    problem = error.errors()[0]
    place = "".join(
        f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem["loc"] if part not in ("one", "each")
    ).lstrip(".")
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "missing":
        return f"{place} is required."
    if not place:
        return f"{cause}."
    return f"{place}={reprlib.repr(problem['input'])} is not valid. {cause}."
