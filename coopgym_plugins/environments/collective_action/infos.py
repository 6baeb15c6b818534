"""The infos that `make` adds in the collective-action games."""

from typing import Any

import numpy as np

from coopgym_core import DerivedInfo, Settings


def outsiders(info: dict[str, Any]) -> list[int]:
    members = info["coalition_members"].tolist()
    return [] if all(members) else [i for i, is_member in enumerate(members) if not is_member]


COALITION_STABILITY = DerivedInfo(
    "coalition_stability",
    "The members, as a share of all agents.",
    needs="coalition_members",
    formula=lambda info: info["coalition_size"] / len(info["coalition_members"]),
)
EXCLUDED_AGENTS = DerivedInfo(
    "excluded_agents",
    "The indices of the agents that are not members.",
    needs="coalition_members",
    formula=outsiders,
)
EFFICIENCY_RATIO = DerivedInfo(
    "efficiency_ratio",
    "The mean effort over `social_optimum`, or None if that is 0.",
    needs="social_optimum",
    formula=lambda info: ratio(info["mean_cooperation"], info["social_optimum"]),
)


def ratio(amount: float, reference: float) -> float | None:
    return amount / reference if reference else None


def contribution_rate(p: Settings) -> DerivedInfo:
    mean_endowment = float(p.endowments.mean())
    return DerivedInfo(
        "contribution_rate",
        "Σ a over Σ e.",
        needs="mean_cooperation",
        formula=lambda info: info["mean_cooperation"] / mean_endowment,
    )


def loyalty_lift(p: Settings, nash_effort: float) -> DerivedInfo:
    nash_output = p.omega * (p.n_agents * nash_effort) ** p.beta
    return DerivedInfo(
        "loyalty_lift",
        "The team's output over that at the Nash effort, or None if that is 0.",
        needs="team_output",
        formula=lambda info: ratio(info["team_output"], nash_output),
    )


def team_cohesion(p: Settings) -> DerivedInfo:
    dependence = p.interdependence.mean(axis=1) if p.interdependence.any() else np.ones(p.n_agents)
    weights, all_alike = dependence / dependence.sum(), np.allclose(dependence, dependence[0], rtol=1e-12, atol=0)

    def cohesion(info: dict[str, Any]) -> Any:
        is_the_mean = all_alike and "mean_loyalty" in info  # Then it need not be worked out again.
        return info["mean_loyalty"] if is_the_mean else float(weights.dot(info["loyalty_scores"]))

    return DerivedInfo(
        "team_cohesion",
        "The mean loyalty, weighted by how much each agent depends on the others.",
        needs="loyalty_scores",
        formula=cohesion,
    )
