"""Checks through the four APIs, and by Gymnasium's and PettingZoo's own tests."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import numpy as np

from coopetition_gym.apis.factories import make, make_aec, make_parallel, make_summed
from coopetition_gym.conformance.traces import MOST_ROUNDS, SEEDS, Subject, require_same


def apis(subject: Subject) -> None:
    """Every API gives the same rewards."""
    trace, seed = subject.trace(), SEEDS[0]
    ended = np.flatnonzero(trace["terminated"][:, 0] | trace["truncated"][:, 0])
    actions = subject.actions()[: ended[0] if ended.size else None, 0]
    joint, parallel = make(subject.environment), make_parallel(subject.environment)
    aec = make_aec(subject.environment)
    for env in (joint, parallel, aec):
        env.reset(seed=seed)
    paid: dict[str, list[list[float]]] = {"make": [], "make_parallel": [], "make_aec": []}
    for action in actions:
        paid["make"].append(joint.step(action)[1])
        paid["make_parallel"].append(list(parallel.step(dict(zip(parallel.agents, action, strict=True)))[1].values()))
        for own in action:
            aec.step(own)
        paid["make_aec"].append(list(aec.rewards.values()))
    for name, rewards in paid.items():
        batch = {"rewards": trace["rewards"][: len(actions) + 1, 0]}
        single = {"rewards": np.array([np.zeros(joint.n_agents), *rewards])}
        require_same(batch, single, f"make_vector and {name}", "Each game must depend on its own seed alone.")


def gymnasium(subject: Subject) -> None:
    """Gymnasium's `check_env` passes."""
    from gymnasium.utils.env_checker import check_env

    with _quietly():
        check_env(make_summed(subject.environment), skip_render_check=True)


def pettingzoo(subject: Subject) -> None:
    """PettingZoo's API and state tests pass."""
    with _quietly():
        from pettingzoo.test import api_test, parallel_api_test, state_test

        aec, parallel = (factory(subject.environment, "local") for factory in (make_aec, make_parallel))
        cycles = min(subject.max_steps + 1, MOST_ROUNDS)
        api_test(aec, cycles)
        parallel_api_test(parallel, cycles)
        state_test(aec, parallel, 3)


@contextmanager
def _quietly() -> Iterator[None]:
    """Those tests print, and warn about matters of taste such as actions outside [-1, 1]."""
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        yield
