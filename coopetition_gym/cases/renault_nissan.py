"""Trust between Renault and Nissan, when both act as the authors coded their history."""

from typing import NamedTuple

import numpy as np

from coopetition_gym.analysis.episodes import Plan, episode_seeds, rounds
from coopetition_gym.cases.case import Case
from coopetition_gym.catalogue.sources import configure
from coopetition_gym.results import CaseFindings
from coopgym_core import View

ENV_ID = "RenaultNissan-v0"
NISSAN, RENAULT = 0, 1
BASELINE = 5
PARAMS = dict(
    interdependence=[[0, 0.75], [0.65, 0]], baselines=BASELINE, initial_trust=0.5, initial_reputation_damage=0
)


class Phase(NamedTuple):
    phase: str
    period: str
    rounds: int
    action: float
    authors_trust: float


PHASES = (
    Phase("formation", "1999-2002", 12, 6.5, 0.79712),
    Phase("mature", "2002-2018", 40, 7.0, 0.99182),
    Phase("crisis", "2018-2019", 4, 2.0, 0.20033),
    Phase("recovery", "2019-2023", 15, 6.2, 0.21488),
    Phase("current", "2023-2025", 8, 6.5, 0.27380),
)


def replay() -> CaseFindings:
    lengths = [phase.rounds for phase in PHASES]
    actions = np.repeat([phase.action for phase in PHASES], lengths)
    environment = configure(ENV_ID, {**PARAMS, "max_steps": len(actions)})
    view = View(environment.describe(), None, report=("trust", "damage"))
    frames = rounds(environment, view, episode_seeds(1), {}, Plan([NISSAN, RENAULT], actions[None, :, None]))
    states = [[frame[name][0, RENAULT, NISSAN] for name in ("trust", "damage")] for frame, _ in frames]
    trust, damage = np.transpose(states).tolist()
    ends = zip(PHASES, np.cumsum(lengths), strict=True)
    return {
        "rows": [phase._asdict() | {"trust": trust[end], "damage": damage[end]} for phase, end in ends],
        "series": {"actions": actions.tolist(), "trust": trust, "damage": damage},
        "baseline": BASELINE,
        "notes": [
            "Trust is Renault's in Nissan, and damage is to Nissan's reputation, both at the end of the phase.",
            "The authors' script lets trust exceed its ceiling of 1 − damage, so theirs is higher from the crisis on.",
        ],
    }


CASE = Case(
    title="Renault and Nissan, 1999-2025",
    env_id=ENV_ID,
    paper="TR-2 (arXiv:2510.24909)",
    authors_score="49/60",
    columns={
        "phase": "Phase",
        "period": "Period",
        "rounds": "Rounds",
        "action": "Coded action",
        "trust": "Trust",
        "damage": "Damage",
        "authors_trust": "Authors' trust",
    },
    replay=replay,
)
