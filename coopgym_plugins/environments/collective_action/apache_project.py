from collections.abc import Iterator
from typing import Literal

from coopgym_core import DerivedInfo, Share, keyword
from coopgym_plugins.environments.collective_action.loyalty_team import LoyaltyTeam
from coopgym_plugins.environments.phases import PHASE_YEARS, phase_defaults, phase_fields

COLUMNS = ("period", "n_agents", "omega", "loyalty_cap")
PHASES = {
    "emergence": ("1995-1999", 8, 20, 1.00),
    "growth": ("2000-2005", 15, 25, 0.85),
    "maturity": ("2006-2015", 40, 30, 0.70),
    "evolution": ("2016-2023", 35, 28, 0.60),
}


class ApacheProject(LoyaltyTeam):
    """The Apache HTTP Server's contributors, in one of four phases of the project's life.

    The team grows while the most loyalty that a member can have falls. Loyalty starts at half that cap.
    """

    id = "ApacheProject-v0"
    topics = ["free-riding", "loyalty", "many-agents", "real-alliance"]
    fields = [*LoyaltyTeam.fields, *phase_fields(PHASES)]
    defaults = dict(
        phi_B=0.75, phi_C=0.25, max_steps=60, initial_loyalty=lambda p: p.loyalty_cap / 2,
        **phase_defaults(COLUMNS, PHASES),
    )  # fmt: skip

    phase: Literal["emergence", "growth", "maturity", "evolution"] = keyword("It sets N, ω and the cap.", "maturity")
    loyalty_cap: Share = keyword("The most loyalty that a member can have.")

    def derived_infos(self) -> Iterator[DerivedInfo]:
        yield from super().derived_infos()
        yield PHASE_YEARS
