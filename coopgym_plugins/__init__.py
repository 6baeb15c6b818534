"""The built-in environments and scripted policies. They arrive through the same hooks as any plugin's."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from coopgym_core import Environment, Policy, hookimpl

CATEGORIES = ("dyadic", "ecosystem", "benchmark", "case_study", "extended", "collective_action", "reciprocity")


@hookimpl
def coopgym_environments() -> list[type[Environment]]:
    return [found for category in CATEGORIES for found in _classes_with("id", f"environments.{category}")]


@hookimpl
def coopgym_policies() -> list[type[Policy]]:
    return list(_classes_with("name", "policies"))


def _classes_with(attribute: str, folder: str) -> Iterator[Any]:
    package = import_module(f"{__name__}.{folder}")
    for file in pkgutil.iter_modules(package.__path__):
        module = import_module(f"{package.__name__}.{file.name}")
        for value in vars(module).values():
            if isinstance(value, type) and value.__module__ == module.__name__ and attribute in vars(value):
                yield value
