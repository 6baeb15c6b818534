"""Keeps a run's partners in its folder, and finds them again."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from coopetition_gym.batch.seating import Pools
from coopetition_gym.files.storage import read_json
from coopetition_gym.policies.lookup import make_policy
from coopetition_gym.policies.stored import save_policy
from coopetition_gym.policies.trained import TrainedPolicy
from coopgym_core import InputError, Policy, plugins

FOLDER, NOT_STORED = "partners", "not stored: "


def save_partners(pools: Pools, run: Path) -> dict[str, list[str]]:
    """Copy the trained partners into the run's folder, and return the `partners` entry of its config."""
    entries: dict[int, str] = {}
    for policy in (policy for pool in pools.values() for policy in pool):
        if id(policy) in entries:
            continue
        if isinstance(policy, TrainedPolicy):
            entries[id(policy)] = f"{FOLDER}/{len(entries)}"
            (run / entries[id(policy)]).mkdir(parents=True, exist_ok=True)
            save_policy(policy, run / entries[id(policy)])
        elif plugins.offers("policy", policy.name, type(policy)) and make_policy(str(policy)) == policy:
            entries[id(policy)] = str(policy)
        else:
            entries[id(policy)] = f"{NOT_STORED}{policy}"
    return {f"agent_{agent}": [entries[id(policy)] for policy in pool] for agent, pool in pools.items()}


def load_partners(run: Path) -> dict[str, list[Policy]] | None:
    """The partners that a run was trained beside, by seat, wherever the folder has been moved. None if it had none."""
    config = read_json(run / "config.json", "partners")
    entries: Mapping[str, Sequence[str]] = config["partners"]
    distinct = {entry for pool in entries.values() for entry in pool}
    policies = {entry: _load(entry, run, config) for entry in distinct}
    return {seat: [policies[entry] for entry in pool] for seat, pool in entries.items()} or None


def usual_partners(policy: Policy) -> dict[str, list[Policy]] | None:
    """The partners that a stored policy was trained beside, if any."""
    if isinstance(policy, TrainedPolicy) and policy.training.get("partners"):
        return load_partners(policy.path)
    return None


def _load(entry: str, run: Path, config: Mapping[str, Any]) -> Policy:
    if entry.partition(":")[0] in plugins.names("policy"):
        return make_policy(entry)
    if config["format_version"] != 1 and not entry.startswith(NOT_STORED):
        return make_policy(run / entry)

    # Format 1 has the path as it was typed, from a working folder that it does not record.
    candidates = {(folder / entry).resolve() for folder in run.resolve().parents} - {run.resolve()}
    older = [path for path in candidates if "" < _created(path) <= config.get("created", "")]
    if len(older) != 1:
        raise InputError(
            f"The run {run} was trained beside a partner that it does not hold ({entry}). Name the partners to seat."
        )
    return make_policy(older[0])


def _created(run: Path) -> str:
    return str(read_json(run / "config.json").get("created", "")) if (run / "config.json").is_file() else ""
