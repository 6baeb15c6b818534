"""A scenario file: a base environment, its agents and its parameters."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic

from coopetition_gym.files.names import Roster
from coopetition_gym.files.storage import StrPath, refuse_newer
from coopetition_gym.files.user_files import read_yaml
from coopetition_gym.scenarios.dependencies import read_dependencies
from coopgym_core import Environment, InputError, Keywords, environment_class
from coopgym_core.settings.keywords import MAX_AGENTS
from coopgym_core.settings.resolver import Resolver, extents_of

FORMAT_VERSION = 1


def _quoted(name: Any) -> Any:
    if not isinstance(name, str):
        raise ValueError("A name must be text, so put it in quotes")
    return name


Name = Annotated[str, pydantic.Field(max_length=100), pydantic.BeforeValidator(_quoted)]


class Scenario(Keywords):
    format_version: pydantic.PositiveInt = FORMAT_VERSION
    description: str | None = None
    base: str
    agents: Annotated[list[Name], pydantic.Field(min_length=2, max_length=MAX_AGENTS)] | None = None
    parameters: dict[str, Any] | None = None
    dependencies: str | None = None
    """The path of a table, from the scenario's folder."""


def read_scenario(path: StrPath) -> Environment:
    """The base environment, configured as the file says."""
    content = read_yaml(Path(path))
    try:
        version = content.get("format_version")
        if isinstance(version, int):
            refuse_newer(version, "It", FORMAT_VERSION)
        return _configure(Scenario.parse(content, "scenario"), Path(path).parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _configure(scenario: Scenario, folder: Path) -> Environment:
    model: type[Environment] = environment_class(scenario.base)
    keywords = dict(scenario.parameters or {})
    for key, keyword in (("agents", "agent_names"), ("dependencies", "interdependence")):
        if getattr(scenario, key) is not None and keyword in keywords:
            raise InputError(f"Give either {key} or the parameter {keyword}, not both.")
    if scenario.agents:
        keywords = _headcount(model, len(scenario.agents)) | keywords | {"agent_names": scenario.agents}

    by_name = [name for name, value in keywords.items() if isinstance(value, dict)]
    by_name = [name for name in by_name if extents_of(model).get(name) == "agent"]
    roster = Roster(_agent_names(model, keywords))
    keywords |= {name: _in_order(name, keywords[name], roster) for name in by_name}
    if scenario.dependencies is not None:
        keywords["interdependence"] = read_dependencies(folder / scenario.dependencies, roster.names)
    for name, shadow in model.shadowed(keywords).items():
        warnings.warn(f"The scenario's {name} has no effect, as it also sets {shadow}.", stacklevel=2)
        del keywords[name]
    return model.configure(**keywords)


def _agent_names(model: type[Environment], keywords: Mapping[str, Any]) -> tuple[str, ...]:
    """The names can depend on a count or a phase. Lists are left out, as they may fit only the whole file."""
    simple = {name: value for name, value in keywords.items() if name not in extents_of(model)}
    return model.configure(**simple).agent_names


def _headcount(model: type[Environment], n_agents: int) -> dict[str, int]:
    """The keyword that gives this many agents. It may count only some of them, such as a platform's developers."""

    def agents_with(name: str, value: int) -> int:
        return int(Resolver(model, {name: value}).n_agents)

    for name in (name for name in model.keywords() if model.model_fields[name].annotation is int):
        value = 2 * n_agents - agents_with(name, n_agents)
        if agents_with(name, value) == n_agents != agents_with(name, value + 1):
            return {name: value}
    if n_agents != model.default_agents():
        raise InputError(f"{model.id} has {model.default_agents()} agents, not {n_agents}. Choose another base.")
    return {}


def _in_order(keyword: str, by_name: Mapping[Any, Any], roster: Roster) -> list[Any]:
    by_seat = {roster.seat(str(name)): value for name, value in by_name.items()}
    if missing := [name for seat, name in enumerate(roster.names) if seat not in by_seat]:
        raise InputError(f"{keyword} has no value for {missing[0]!r}.")
    if len(by_name) > len(by_seat):
        raise InputError(f"{keyword} names an agent twice.")
    return [by_seat[seat] for seat in range(len(by_seat))]
