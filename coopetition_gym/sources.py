"""Finds the environment that an id or a scenario file names."""

import os
from collections.abc import Mapping
from typing import Any

from coopgym_core import Environment, environment_class

Source = str | os.PathLike[str]


def resolve(source: Source, keywords: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The id, and the keywords with a scenario's beneath them."""
    return str(source), dict(keywords)


def configure(source: Source, keywords: Mapping[str, Any]) -> Environment:
    env_id, params = resolve(source, keywords)
    environment: Environment = environment_class(env_id).configure(**params)
    return environment
