"""Keeps a run's partners in its folder, and finds them again."""

import tempfile
from pathlib import Path
from typing import Any

from coopetition_gym.batch.seating import Pools, policies_in
from coopetition_gym.catalogue.specs import from_stored_spec, matches_stored_spec, stored_spec
from coopetition_gym.files.run_config import NOT_STORED, RunConfig
from coopetition_gym.files.storage import Files, read_files
from coopetition_gym.policies.stored import load_policy, save_policy
from coopetition_gym.policies.trained import TrainedPolicy
from coopgym_core import InputError, Policy, plugins
from coopgym_core.settings.keywords import options_of

FOLDER = "partners"


def save_partners(pools: Pools, run: Path) -> dict[str, Any]:
    """Copy the trained partners into the run's folder, and return its config's entries about all partners."""
    entries: dict[int, str] = {}
    options = {}
    for number, policy in enumerate(policies_in(pools)):
        if isinstance(policy, TrainedPolicy):
            entry = f"{FOLDER}/{number}"
            (run / entry).mkdir(parents=True, exist_ok=True)
            save_policy(policy, run / entry)
        else:
            entry = stored_spec("policy", policy)
            options[entry] = options_of(policy)
        entries[id(policy)] = entry
    partners = {f"agent_{agent}": [entries[id(policy)] for policy in pool] for agent, pool in pools.items()}
    return {"partners": partners, "partner_options": options}


def load_partners(run: Path) -> dict[str, list[Policy]] | None:
    """The partners that a run was trained beside, by seat, wherever the folder has been moved. None if it had none."""
    config = RunConfig.read(run)
    distinct = {entry for pool in config.partners.values() for entry in pool}
    policies = {entry: _load(entry, run, config) for entry in distinct}
    return {seat: [policies[entry] for entry in pool] for seat, pool in config.partners.items()} or None


def usual_partners(policy: Policy) -> dict[str, list[Policy]] | None:
    """The partners that a stored policy was trained beside, if any."""
    if isinstance(policy, TrainedPolicy) and policy.training.get("partners"):
        return load_partners(policy.path)
    return None


def are_partners_of(run: Path, pools: Pools) -> bool:
    """Whether these are the partners that the run began with, each in its seat."""
    config = RunConfig.read(run)

    def matches(policy: Policy, entry: str) -> bool:
        if isinstance(policy, TrainedPolicy):
            return entry.startswith(f"{FOLDER}/") and _as_files(policy) == _as_files(load_policy(run / entry))
        return matches_stored_spec(policy, entry, config.partner_options.get(entry, {}))

    given = {f"agent_{agent}": pool for agent, pool in pools.items()}
    return given.keys() == config.partners.keys() and all(
        len(given[seat]) == len(entries) and all(map(matches, given[seat], entries))
        for seat, entries in config.partners.items()
    )


def _load(entry: str, run: Path, config: RunConfig) -> Policy:
    if entry.startswith(NOT_STORED):
        raise InputError(
            f"The run {run} was trained beside a partner that it does not hold ({entry}). Name the partners to seat."
        )
    if entry.partition(":")[0] not in plugins.names("policy"):
        return load_policy(run / entry)
    scripted: Policy = from_stored_spec("policy", entry, config.partner_options.get(entry, {}))
    return scripted


def _as_files(policy: TrainedPolicy) -> Files:
    with tempfile.TemporaryDirectory() as scratch:
        save_policy(policy, Path(scratch))
        return read_files(Path(scratch))
