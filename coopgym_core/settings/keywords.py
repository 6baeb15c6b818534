"""Validated keywords: their types, and the base of every model that takes some."""

import json
import re
import reprlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Generic, Self, TypeAlias, TypeVar

import numpy as np
import pydantic
from pydantic import Discriminator, Tag
from pydantic_core import to_jsonable_python

from coopgym_core.errors import InputError, KeywordError, suggestion

MAX_AGENTS = 1000
LARGEST = 1e9  # Keeps every formula finite, and every observation within float32.

Share = Annotated[float, pydantic.Field(ge=0, le=1)]
NonNegative = Annotated[float, pydantic.Field(ge=0, le=LARGEST)]
Positive = Annotated[float, pydantic.Field(ge=1 / LARGEST, le=LARGEST)]
Exponent = Annotated[float, pydantic.Field(gt=0, le=10)]
Count = Annotated[int, pydantic.Field(ge=1, le=int(LARGEST))]
AgentCount = Annotated[int, pydantic.Field(ge=2, le=MAX_AGENTS)]

T = TypeVar("T")
if TYPE_CHECKING:

    class PerAgent(np.ndarray[Any, Any], Generic[T]):
        """Users give one number or one for each agent. A configured environment holds an array."""

    class PerPair(np.ndarray[Any, Any], Generic[T]):
        """Users give one number or a row for each agent. A configured environment holds a matrix."""

else:
    _ONE_OR_EACH = Discriminator(lambda given: "each" if isinstance(given, list | tuple) else "one")
    _One: TypeAlias = Annotated[T, Tag("one")]
    PerAgent: TypeAlias = Annotated[_One[T] | Annotated[tuple[T, ...], Tag("each")], _ONE_OR_EACH, "agent"]
    PerPair: TypeAlias = Annotated[_One[T] | Annotated[tuple[tuple[T, ...], ...], Tag("each")], _ONE_OR_EACH, "pair"]


def keyword(doc: str, default: Any = None) -> Any:
    """Declare a keyword of an environment, or an option of a policy or a trainer.

    Args:
        doc: What it means. `coopgym describe` shows this.
        default: Its value when users give none. An environment may put it in `defaults` instead.

    Returns:
        The value to assign to an annotated attribute of the class.

    Example:
        >>> class Options(Keywords):
        ...     discount: Share = keyword("The discount of later rewards.", 0.97)
        >>> Options.parse({"discount": 0.9}, "my trainer").discount
        0.9
    """
    return pydantic.Field(default, description=doc)


class Keywords(pydantic.BaseModel):
    """A frozen set of keywords that refuses unknown names and values out of range."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    without: ClassVar[tuple[str, ...]] = ()
    """Inherited keywords that would change nothing here, and are refused."""
    other_names: ClassVar[Mapping[str, str]] = {}
    """What other libraries call some of the keywords. The error for such a name gives ours."""
    why_refused: ClassVar[Mapping[str, str]] = {}
    """Keywords that users may expect to find here, each with a sentence for the error."""

    @classmethod
    def keywords(cls) -> list[str]:
        """The names that users may set."""
        return [name for name in cls.model_fields if name not in cls.without]

    @classmethod
    def parse(cls, given: Mapping[str, Any], owner: str) -> Self:
        """Validate what a user gave. Errors name `owner`."""
        accepted = cls.keywords()
        for name in given:
            if name not in accepted:
                if name in cls.other_names:
                    advice = f"Here it is called {cls.other_names[name]!r}."
                else:
                    advice = cls.why_refused.get(name) or suggestion(name, accepted)
                raise KeywordError(f"{owner} got an unexpected keyword argument {name!r}. {advice}")
        try:
            return cls.model_validate({name: plain(value) for name, value in given.items()})
        except pydantic.ValidationError as error:
            raise InputError(f"{owner}: {first_problem(error)}") from None

    @classmethod
    def take(cls, given: dict[str, Any], owner: str) -> Self:
        """Remove this model's keywords from `given`, and validate them. The rest are left for someone else."""
        return cls.parse({name: given.pop(name) for name in cls.keywords() if name in given}, owner)

    @pydantic.field_validator("*", mode="wrap")
    @classmethod
    def _refuse_booleans_as_numbers(cls, given: Any, validate: Callable[[Any], Any]) -> Any:
        return refuse_booleans_as_numbers(given, validate(given))

    def given(self) -> dict[str, Any]:
        """The keywords that were set explicitly, as JSON values."""
        return self.model_dump(mode="json", exclude_unset=True)


class Named(Keywords):
    """Something that users can write as `name:option=value,option=value`, with a list or a mapping as JSON."""

    name: ClassVar[str]
    """A class that sets none is named after itself."""
    declares_name: ClassVar[bool] = False

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        cls.declares_name = "name" in vars(cls)
        if not cls.declares_name:
            cls.name = cls.__name__

    def __str__(self) -> str:
        given = {name: value for name, value in options_of(self).items() if name in self.model_fields_set}
        options = ",".join(f"{name}={_as_text(value)}" for name, value in given.items())
        return f"{self.name}:{options}" if options else self.name


def options_of(named: Named) -> dict[str, Any]:
    """Its options in force, as JSON values. Those that JSON cannot hold, such as a function, are left out."""
    options = {}
    for name in named.keywords():
        with suppress(AttributeError, TypeError, ValueError):
            options[name] = json.loads(json.dumps(getattr(named, name), allow_nan=False, default=to_jsonable_python))
    return options


def _as_text(value: Any) -> str:
    """Numbers and words are written as they are. Everything else is JSON, so that it can be read back."""
    is_word = isinstance(value, str) and value == value.strip() != "null" and not re.search(r'[,="\[{]', value)
    if is_word or isinstance(value, int | float):
        return str(value)
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def refuse_booleans_as_numbers(given: Any, validated: Any) -> Any:
    """Pydantic reads true as 1, and YAML reads `on` and `yes` as true, so a slip would pass for a number."""
    if isinstance(given, bool) and not isinstance(validated, bool):
        raise ValueError("It takes a number, not true or false (YAML also reads on, off, yes and no as those)")
    if isinstance(given, list | tuple) and isinstance(validated, list | tuple) and set(map(type, given)) != {float}:
        for given_item, validated_item in zip(given, validated, strict=False):
            refuse_booleans_as_numbers(given_item, validated_item)
    return validated


def plain(value: Any) -> Any:
    """The value with lists and Python numbers in place of tuples and NumPy's types."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def first_problem(error: pydantic.ValidationError, name: str = "") -> str:
    """One sentence on the first thing that is wrong. `name` is that of the value, if it was validated alone."""
    problem = error.errors()[0]
    parts = (part for part in problem["loc"] if part not in ("one", "each"))
    place = (name + "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)).lstrip(".")
    cause = problem["msg"].removeprefix("Value error, ").rstrip(".")
    if problem["type"] == "missing":
        return f"{place} is required."
    if not place:
        return f"{cause}."
    return f"{place}={reprlib.repr(problem['input'])} is not valid. {cause}."
