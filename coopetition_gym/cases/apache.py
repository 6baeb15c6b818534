"""Equilibrium effort on the Apache HTTP Server, as its team grows and loyalty thins."""

from typing import NamedTuple

import numpy as np

from coopetition_gym.analysis.equilibria import Opening
from coopetition_gym.cases.case import Case
from coopetition_gym.catalogue.sources import configure
from coopetition_gym.results import CaseFindings

ENV_ID = "LoyaltyTeam-v0"
PARAMS = dict(omega=30, beta=0.65, c=1.2)
LOYALTIES = (0.85, 0.90, 0.80, 0.75, 0.70, 0.78, 0.82, 0.76)
"""Members take these in turn, times the phase's factor."""


class Phase(NamedTuple):
    phase: str
    period: str
    n_agents: int
    loyalty_factor: float
    coded_effort: float


PHASES = (
    Phase("formation", "1995-1997", 8, 1.00, 6.8),
    Phase("growth", "1998-2003", 25, 0.85, 5.2),
    Phase("maturation", "2004-2015", 40, 0.70, 4.1),
    Phase("evolution", "2016-2023", 35, 0.60, 3.8),
)


def mean_effort(phase: Phase) -> float:
    loyalty = phase.loyalty_factor * np.resize(LOYALTIES, phase.n_agents)
    team = configure(ENV_ID, {**PARAMS, "n_agents": phase.n_agents, "initial_loyalty": loyalty})
    return float(np.mean(Opening(team).equilibrium("utilities")["actions"]))


def replay() -> CaseFindings:
    return {
        "rows": [phase._asdict() | {"mean_effort": mean_effort(phase)} for phase in PHASES],
        "notes": [
            "Effort is the coopetitive equilibrium of one round. Its mean is unique, but its split need not be.",
            "The model has the direction of the coded efforts, not their size. It also rises a little in the last "
            "phase, when the team shrinks, while the coding still falls.",
        ],
    }


CASE = Case(
    title="The Apache HTTP Server, 1995-2023",
    env_id=ENV_ID,
    paper="TR-3 (arXiv:2601.16237)",
    authors_score="52/60 (their script now gives 45/60)",
    columns={
        "phase": "Phase",
        "period": "Period",
        "n_agents": "Members",
        "loyalty_factor": "Loyalty factor",
        "mean_effort": "Mean effort",
        "coded_effort": "Coded from history",
    },
    replay=replay,
)
