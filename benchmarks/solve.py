"""The time that a warm `solve` takes, beside its goal: 1 s for up to 6 agents, and 10 s for up to 40."""

import sys
import time
from typing import Any

import numpy as np

import coopetition_gym as cg
from timing import print_table

UNEQUAL = np.random.default_rng(0).uniform(50, 150, 40)
HARDER: list[tuple[str, dict[str, Any]]] = [
    ("GraduatedSanction-v0", {"endowments": UNEQUAL[:6]}),
    ("GraduatedSanction-v0", {"n_agents": 40}),
    ("GraduatedSanction-v0", {"n_agents": 40, "endowments": UNEQUAL}),
    ("DynamicPartnerSelection-v0", {"n_agents": 40}),
    ("PlatformEcosystem-v0", {"n_developers": 39}),
    ("ApacheProject-v0", {"initial_loyalty": UNEQUAL / 250}),
]


def measure(env_id: str, params: dict[str, Any]) -> list[Any]:
    cg.solve(env_id, **params, max_steps=1)
    wall, cpu = time.perf_counter(), time.process_time()
    result = cg.solve(env_id, **params)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    n_agents = len(result["agents"])
    unsettled = [key for key, entry in result.items() if isinstance(entry, dict) and entry.get("converged") is False]
    unequal = [name for name, value in params.items() if np.ndim(value)]
    return [env_id, n_agents, ", ".join(unequal), wall, cpu, 1 if n_agents <= 6 else 10, ", ".join(unsettled)]


def main() -> None:
    rows = [measure(*case) for case in [*((env_id, {}) for env_id in cg.list_environments()), *HARDER]]
    print_table("solve", ["Environment", "Agents", "Unequal in", "Seconds", "CPU", "Goal", "Not converged"], rows)
    if missed := [f"{env_id} with {n_agents} agents" for env_id, n_agents, _, wall, _, goal, _ in rows if wall > goal]:
        sys.exit(f"Over the goal: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
