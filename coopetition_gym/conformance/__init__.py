"""The conformance kit: what every environment must do, the built-in ones included."""

from collections.abc import Callable
from typing import Any

from coopetition_gym.catalogue.sources import Source, configure
from coopetition_gym.conformance import behaviour, frameworks, keywords
from coopetition_gym.conformance.traces import ConformanceError, Subject

CHECKS: dict[str, Callable[[Subject], None]] = {
    "finite": behaviour.finite,
    "bounds": behaviour.bounds,
    "clipping": behaviour.clipping,
    "ending": behaviour.ending,
    "seeding": behaviour.seeding,
    "reset": behaviour.reset,
    "batch": behaviour.batch,
    "copying": behaviour.copying,
    "snapshots": behaviour.snapshots,
    "keywords": keywords.keywords,
    "apis": frameworks.apis,
    "gymnasium": frameworks.gymnasium,
    "pettingzoo": frameworks.pettingzoo,
}

__all__ = ["CHECKS", "ConformanceError", "check", "run_checks"]


def run_checks(env_id: Source, **params: Any) -> dict[str, str | None]:
    """For each check, why it fails, or None if it passes."""
    environment = configure(env_id, params)
    environment.make_games(1)  # One message for what cannot be built, not one from every check.
    findings: dict[str, str | None] = {}
    for name, run in CHECKS.items():
        try:
            run(Subject(environment))
            findings[name] = None
        except Exception as error:
            findings[name] = str(error) if isinstance(error, ConformanceError) else f"{type(error).__name__}: {error}"
    return findings


def check(env_id: Source, **params: Any) -> None:
    """Raise a `ConformanceError` that explains every check that fails. Call it from a plugin's tests."""
    failures = [f"{name}: {reason}" for name, reason in run_checks(env_id, **params).items() if reason]
    if failures:
        raise ConformanceError("\n".join([f"{env_id} fails {len(failures)} of {len(CHECKS)} checks.", *failures]))
