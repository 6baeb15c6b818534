"""Lists the environments, and says what each accepts and reports."""

import inspect
from typing import Any

from coopetition_gym.catalogue.in_force import values_in_force
from coopetition_gym.catalogue.sources import Source, configure
from coopetition_gym.results import GameFacts
from coopgym_core import Environment, View, plugins, unknown
from coopgym_core.games.derived_info import derived_infos_of
from coopgym_core.state.views import OBSERVATIONS


def environment_classes() -> dict[str, type[Environment]]:
    return {
        name: model for plugin in plugins.installed() for name, model in plugin.offers.get("environment", {}).items()
    }


def list_environments(
    category: str | None = None, agents: int | None = None, topic: str | None = None, namespace: str | None = None
) -> list[str]:
    """List the ids of the environments, with those of installed plugins.

    Args:
        category: Keep only this category, such as "dyadic".
        agents: Keep only the games that have this many agents by default.
        topic: Keep only the games about this topic, such as "reputation".
        namespace: List the ids that start with this and a slash, such as "published/", not those without one.

    Returns:
        The ids, by category.

    Example:
        >>> list_environments(category="dyadic", topic="power-asymmetry")
        ['PartnerHoldUp-v0']
    """
    installed = environment_classes()
    models = {env_id: model for env_id, model in installed.items() if namespace_of(env_id) == (namespace or "")}
    if namespace and not models:
        raise unknown("namespace", namespace, filter(None, dict.fromkeys(map(namespace_of, installed))))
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


def namespace_of(env_id: str) -> str:
    return env_id.rpartition("/")[0]


def describe(env_id: Source, **keywords: Any) -> GameFacts:
    """Say what an environment is about, what it accepts and what it reports.

    Args:
        env_id: An id, an `Environment` class or instance, a scenario file or a run folder.
        **keywords: The environment's keywords.

    Returns:
        The `GameFacts`: its story, its keywords with the values in force, its actions, observations and infos.

    Example:
        >>> describe("TrustDilemma-v0", gamma=0.9)["keywords"]["gamma"]["value"]
        0.9
    """
    environment = configure(env_id, keywords)
    model, description = type(environment), environment.describe()
    fields = description.fields
    return {
        "id": model.id,
        "about": about(model),
        "category": model.category,
        "topics": list(model.topics),
        "agents": list(description.agent_names),
        "keywords": {
            name: {"value": value, "about": model.model_fields[name].description or ""}
            for name, value in values_in_force(environment).items()
        },
        "actions": {name: fields[name].doc for name in description.action_parts},
        "observation_sizes": {name: View(description, name, [0]).positions.size for name in (*OBSERVATIONS, "state")},
        "extras": {
            name: {"views": list(field.seen), "about": field.doc} for name, field in fields.items() if field.seen
        },
        "infos": {name: field.doc for name, field in fields.items() if field.info}
        | {each.name: f"{each.doc} Only `make` reports it." for each in derived_infos_of(environment)},
    }


def about(model: type[Any]) -> str:
    return inspect.cleandoc(model.__doc__ or "")


def abridged(value: Any, width: int = 60) -> str:
    text = f"{value:g}" if isinstance(value, float) else str(value)
    return text if len(text) <= width else text[: width - 1] + "…"
