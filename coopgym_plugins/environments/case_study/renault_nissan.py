from collections.abc import Iterator
from typing import Literal

from coopgym_core import DerivedInfo, keyword
from coopgym_plugins.environments.alliance import Alliance
from coopgym_plugins.environments.phases import PHASE_YEARS, phase_defaults, phase_fields

COLUMNS = ("period", "initial_trust", "initial_reputation_damage", "interdependence")
PHASES = {
    "formation": ("1999-2002", 0.45, 0.05, [[0, 0.78], [0.66, 0]]),
    "mature": ("2002-2018", 0.70, 0.02, [[0, 0.51], [0.66, 0]]),
    "crisis": ("2018-2020", 0.30, 0.45, [[0, 0.35], [0.72, 0]]),
    "strained": ("2020-2025", 0.40, 0.35, [[0, 0.28], [0.65, 0]]),
}


class RenaultNissan(Alliance):
    """The Renault-Nissan alliance, starting from one of four phases of its history.

    Agent 0 is Nissan.
    """

    id = "RenaultNissan-v0"
    category = "case_study"
    topics = ["trust", "recovery", "real-alliance"]
    fields = phase_fields(PHASES)
    defaults = dict(
        agent_names=("Nissan", "Renault"), endowments=(90, 100), baseline_share=0.30, alpha=(0.48, 0.52),
        theta=22, gamma=0.58,
        lambda_plus=0.08, lambda_minus=0.25, mu_R=0.55, delta_R=0.02, xi=0.50, kappa=1.0,
        **phase_defaults(COLUMNS, PHASES),
    )  # fmt: skip

    phase: Literal["formation", "mature", "crisis", "strained"] = keyword("It sets T₀, R₀ and D.", "mature")

    def derived_infos(self) -> Iterator[DerivedInfo]:
        yield from super().derived_infos()
        yield PHASE_YEARS
