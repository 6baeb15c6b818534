"""Reads who plays: policies by name or by run folder, and the seats that they take."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from coopetition_gym.batch.seating import Pools, check_seats, free_agents
from coopetition_gym.files.storage import read_json
from coopetition_gym.policies.trained import TrainedPolicy, load_policy
from coopgym_core import Environment, InputError, Policy, environment_class, plugins, unknown

PolicySource = str | os.PathLike[str] | Policy


def make_policy(source: PolicySource) -> Policy:
    """A policy from "tit-for-tat", "constant:0.4", "late-defector:share=0.6,defect_from=0.8" or a run's folder."""
    if isinstance(source, Policy):
        return source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A policy is a name or a run's folder, not {source!r}.")
    name, _, options = str(source).partition(":")
    is_name = isinstance(source, str) and name in plugins.names("policy")
    if not is_name and (isinstance(source, os.PathLike) or Path(source).exists() or len(Path(source).parts) > 1):
        return load_policy(source)
    policy_class: type[Policy] = plugins.get("policy", name)
    given = {}
    for option in filter(None, options.split(",")):
        key, _, value = option.rpartition("=")
        key = key.strip() or next(iter(policy_class.keywords()), value)
        if key in given:
            raise InputError(f"The policy {source} sets {key} twice.")
        given[key] = value.strip()
    return policy_class.parse(given, name)


def scripted_policies(environment: Environment) -> list[Policy]:
    """Every installed policy that can play here, with its default options."""
    policies = [make_policy(name) for name in plugins.names("policy")]
    return [policy for policy in policies if policy.suits(environment)]


def lineup_of(sources: PolicySource | Sequence[PolicySource], n_agents: int) -> Pools:
    """A policy for each agent in turn. The last one takes all the seats that remain."""
    pools = [[policy] for policy in pool_of(sources)]
    if len(pools) > n_agents:
        raise InputError(f"There are {len(pools)} policies for {n_agents} agents.")
    return {agent: pools[min(agent, len(pools) - 1)] for agent in range(n_agents)}


def resolve_partners(partners: Any, env_id: str, keywords: Mapping[str, Any]) -> Pools:
    """Pools of policies by agent, from a dict by seat, or from one pool that takes every seat but the first."""
    model = environment_class(env_id)
    own = {name: value for name, value in keywords.items() if name in model.keywords()}
    environment = model.configure(**own)
    names = environment.settings().agent_names
    if isinstance(partners, Mapping):
        pools = {find_agent(seat, names): pool_of(pool) for seat, pool in partners.items()}
        if len(pools) < len(partners):
            raise InputError("partners names one seat twice.")
    else:
        pools = dict.fromkeys(range(1, len(names)), pool_of(partners))
    free_agents(environment, pools)
    for policy in {id(policy): policy for pool in pools.values() for policy in pool}.values():
        check_seats(policy, environment, [agent for agent, pool in pools.items() if id(policy) in map(id, pool)])
    return pools


def usual_partners(policy: Policy) -> Any:
    """The partners that a stored policy was trained beside, if any."""
    if isinstance(policy, TrainedPolicy) and policy.folder and len(policy.agents) < len(policy.bounds.action_low):
        return read_json(Path(policy.folder, "config.json"), "partners")["partners"]
    return None


def find_agent(seat: int | str, names: Sequence[str]) -> int:
    """An agent's index, from the index, from "agent_1" or from its name."""
    spellings = {spelling: i for i, name in enumerate(names) for spelling in (str(i), f"agent_{i}")}
    spellings |= {name: i for i, name in enumerate(names)}
    if isinstance(seat, str) and seat not in spellings:
        raise unknown("agent", seat, spellings)
    if not isinstance(seat, str) and seat not in range(len(names)):
        raise InputError(f"There is no agent {seat}: the agents are 0 to {len(names) - 1}.")
    return spellings[seat] if isinstance(seat, str) else int(seat)


def pool_of(sources: Any) -> list[Policy]:
    pool = [make_policy(source) for source in (sources if isinstance(sources, list | tuple) else [sources])]
    if not pool:
        raise InputError("Name at least one policy.")
    return pool
