"""Apple and its developers answer each other's behaviour, through three shocks."""

from typing import NamedTuple

import numpy as np

from coopetition_gym.apis.factories import make
from coopetition_gym.cases.case import Case
from coopetition_gym.catalogue.sources import configure
from coopetition_gym.results import CaseFindings
from coopgym_core import Array

ENV_ID = "AppleAppStore-v0"
PARAMS = dict(
    endowments=1, baselines=0.5, interdependence=[[0, 0.66, 0.71], [0.88, 0, 0.30], [0.92, 0.30, 0]],
    initial_trust=0.7, rho_0=0.85, eta=1.3, kappa_R=1.2, omega=0.6, memory_window=4,
)  # fmt: skip
FIRST_ACTIONS = (0.70, 0.65, 0.68)
SHOCKS = {36: (0, -0.15, -0.10), 48: (-0.25, -0.40, 0), 54: (0.20, 0, 0)}
RESPONSE, REVERSION = 0.12, 0.05


class Phase(NamedTuple):
    phase: str
    first_round: int
    last_round: int
    coded_levels: tuple[float, ...]


PHASES = (
    Phase("symbiosis", 0, 15, (0.81, 0.78, 0.80)),
    Phase("maturation", 16, 35, (0.85, 0.84, 0.86)),
    Phase("tension", 36, 47, (0.72, 0.60, 0.68)),
    Phase("crisis", 48, 53, (0.49, 0.22, 0.42)),
    Phase("adjustment", 54, 65, (0.70, 0.47, 0.67)),
)


def played_actions() -> Array:
    """Each agent moves with its reciprocity effect, and back towards its own recent average."""
    env, actions, played = make(ENV_ID, **PARAMS), np.array(FIRST_ACTIONS), []
    env.reset(seed=0)
    for quarter in range(PHASES[-1].last_round + 1):
        actions = (actions + SHOCKS.get(quarter, 0)).clip(0, 1)
        played.append(actions)
        *_, info = env.step(actions)
        drift = RESPONSE * info["reciprocity_effects"] - REVERSION * (actions - info["memory_averages"])
        actions = (actions + drift).clip(0, 1)
    return np.array(played)


def replay() -> CaseFindings:
    actions = played_actions()
    means = np.array([actions[phase.first_round : phase.last_round + 1].mean(axis=0) for phase in PHASES])
    coded = np.array([phase.coded_levels for phase in PHASES])
    correlation = float(np.corrcoef(means.ravel(), coded.ravel())[0, 1])
    rmse = float(np.sqrt(np.mean((means - coded) ** 2)))
    return {
        "agents": list(configure(ENV_ID, {}).agent_names),
        "rows": [
            phase._asdict() | {"coded_levels": levels, "mean_actions": mean}
            for phase, levels, mean in zip(PHASES, coded.tolist(), means.tolist(), strict=True)
        ],
        "series": {"actions": actions.tolist()},
        "shock_rounds": list(SHOCKS),
        "correlation": correlation,
        "rmse": rmse,
        "notes": [
            f"The phase means fit the coding with r = {correlation:.3f} and RMSE {rmse:.3f}. The authors' script, "
            "which adds noise and has a moving baseline for the memory window, gives r = 0.786 and RMSE 0.187.",
            "The shocks were chosen to match history, so neither fit is a forecast.",
        ],
    }


CASE = Case(
    title="Apple's App Store, 2008-2024",
    env_id=ENV_ID,
    paper="TR-4 (arXiv:2604.01240)",
    authors_score="48/55 (their script now gives 43/51)",
    columns={
        "phase": "Phase",
        "first_round": "From round",
        "last_round": "To",
        "mean_actions": "Mean actions",
        "coded_levels": "Coded from history",
    },
    replay=replay,
)
