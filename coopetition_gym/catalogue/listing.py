"""Lists the environments, and says what each accepts and reports."""

import inspect
from typing import Any

import numpy as np

from coopetition_gym.catalogue.sources import Source, configure
from coopgym_core import Environment, View, plugins, unknown
from coopgym_core.keywords import plain
from coopgym_core.views import OBSERVATIONS


def environment_classes() -> dict[str, type[Environment]]:
    return {
        name: model for plugin in plugins.installed() for name, model in plugin.offers.get("environment", {}).items()
    }


def list_environments(category: str | None = None, agents: int | None = None, topic: str | None = None) -> list[str]:
    """The ids, with those of installed plugins. `agents` keeps the games that have this many by default."""
    models = environment_classes()
    categories = dict.fromkeys(model.category for model in models.values())
    topics = sorted({topic for model in models.values() for topic in model.topics})
    for kind, wanted, known in (("category", category, categories), ("topic", topic, topics)):
        if wanted is not None and wanted not in known:
            raise unknown(kind, wanted, known)
    return [
        env_id
        for env_id, model in models.items()
        if category in (None, model.category)
        and topic in (None, *model.topics)
        and (agents is None or agents == model.default_agents())
    ]


def describe(env_id: Source, **keywords: Any) -> dict[str, Any]:
    """An environment's story, keywords with the values in force, observations and infos, as JSON values."""
    environment = configure(env_id, keywords)
    model, description, settings = type(environment), environment.describe(), environment.settings()
    fields = description.fields
    return {
        "id": model.id,
        "about": about(model),
        "category": model.category,
        "topics": list(model.topics),
        "agents": list(description.agent_names),
        "keywords": {
            name: {"value": _shortest(getattr(settings, name)), "about": model.model_fields[name].description or ""}
            for name in model.keywords()
        },
        "actions": {name: fields[name].doc for name in description.axes},
        "observation_sizes": {name: View(description, name, [0]).positions.size for name in (*OBSERVATIONS, "state")},
        "extras": {
            name: {"views": list(field.seen), "about": field.doc} for name, field in fields.items() if field.seen
        },
        "infos": {name: field.doc for name, field in fields.items() if field.info},
    }


def about(model: type[Any]) -> str:
    return inspect.cleandoc(model.__doc__ or "")


def abridged(value: Any, width: int = 60) -> str:
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return text if len(text) <= width else text[: width - 1] + "…"


def _shortest(value: Any) -> Any:
    """One number in place of a vector or a matrix, where that means the same."""
    if isinstance(value, np.ndarray):
        entries = value[~np.eye(len(value), dtype=bool)] if value.ndim == 2 else value
        value = (entries[0] if (entries == entries[0]).all() else value).round(12)
    return plain(value)
