"""Keeps reference points in the user's cache folder, under a digest of everything that they depend on."""

import hashlib
import json
from collections.abc import Callable, Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from coopetition_gym.policies.networks import Networks
from coopetition_gym.policies.trained import TrainedPolicy
from coopgym_core import Environment, Policy
from coopgym_core.cache import read_entry, write_entry

SOURCES = (
    "coopgym_core", "coopgym_plugins.policies",
    "coopetition_gym.analysis", "coopetition_gym.batch", "coopetition_gym.policies",
)  # fmt: skip


def cached(
    compute: Callable[[], Any], environment: Environment, *inputs: object, policies: Iterable[Policy] = ()
) -> Any:
    """The JSON values that `compute` gives for this game, these policies and these other inputs.

    They are computed afresh each time if the game or a policy has code that cannot be fingerprinted.
    """
    parts = [_game_digest(environment), *map(_policy_digest, policies)]
    if None in parts:
        return compute()
    name = f"references/{_digest([_source_digest(), *parts, *inputs])}"
    if (stored := read_entry(name)) is None:
        stored = json.dumps(compute()).encode()
        write_entry(name, stored)
    return json.loads(stored)


def is_built_in(policy: Policy) -> bool:
    """Whether it is one of our own scripted policies, which are the same on every machine."""
    return type(policy).__module__.startswith("coopgym_plugins.policies.")


def _game_digest(environment: Environment) -> str | None:
    if (code := environment.fingerprint()) is None:
        return None
    parts: list[object] = [code, environment.id, environment.keywords(), environment.is_stochastic()]
    for name, field in environment.describe().fields.items():
        parts += [name, *vars(field).values()]
    return _digest([*parts, environment.given()])


def _policy_digest(policy: Policy) -> str | None:
    if is_built_in(policy):
        return _digest([policy.name, policy.model_dump()])
    if type(policy) is TrainedPolicy and isinstance(policy.actor, Networks):
        actor = policy.actor
        architecture = (actor.activation, actor.output, actor.observation, actor.history, policy.agents)
        architecture += (actor.levels, actor.stochastic)  # type: ignore[assignment]
        return _digest([architecture, *actor.weights, *actor.biases, *vars(policy.bounds).values()])
    return None


@cache
def _source_digest() -> str:
    folders = [Path(spec.origin).parent for package in SOURCES if (spec := find_spec(package)) and spec.origin]
    files = [file for folder in folders for file in sorted(folder.rglob("*.py"))]
    return _digest([np.__version__, *(file.read_bytes() for file in files)])


def _digest(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):  # Its repr would leave out the middle of a large array.
            part = (part.shape, hashlib.sha256(part.tobytes()).digest())
        digest.update(hashlib.sha256(part if isinstance(part, bytes) else repr(part).encode()).digest())
    return digest.hexdigest()
