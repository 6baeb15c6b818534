"""Finds the environment that an id, a scenario file or a run folder names."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coopetition_gym.files.storage import read_json
from coopgym_core import Environment, InputError, environment_class, plugins

Source = str | os.PathLike[str]


def resolve(source: Source, keywords: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The id, and the keywords with a scenario's or a run's beneath them."""
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"An environment is named by an id or a path, not by {source!r}.")
    name, path = os.fspath(source), Path(source)
    if isinstance(source, str) and name in plugins.names("environment"):
        return name, dict(keywords)
    if name and path.is_dir():
        config = read_json(path / "config.json", "env_id", "params")
        if not isinstance(config["params"], dict) or not isinstance(config["env_id"], str):
            raise InputError(f"{path / 'config.json'} is damaged: it needs an env_id and its params.")
        return config["env_id"], _beneath(keywords, config["params"])
    if path.is_file() or path.suffix.lower() in (".yaml", ".yml"):
        from coopetition_gym.scenarios import read_scenario

        scenario = read_scenario(path)
        return scenario.id, _beneath(keywords, scenario.given())
    return name, dict(keywords)


def _beneath(keywords: Mapping[str, Any], stored: Mapping[str, Any]) -> dict[str, Any]:
    replaced = [*(keywords.get("per_game") or ()), *["max_steps"] * ("max_cycles" in keywords)]
    return {name: value for name, value in stored.items() if name not in replaced} | dict(keywords)


def configure(source: Source, keywords: Mapping[str, Any]) -> Environment:
    env_id, params = resolve(source, keywords)
    environment: Environment = environment_class(env_id).configure(**params)
    return environment
