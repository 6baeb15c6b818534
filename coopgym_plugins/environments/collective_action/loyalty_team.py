from collections.abc import Iterator

from coopgym_core import DerivedInfo
from coopgym_core.dynamics import LoyaltyKeywords, add_loyalty, move_loyalty
from coopgym_plugins.environments.collective_action import infos
from coopgym_plugins.environments.collective_action.team import CLOSE_TEAM, SolvedTeam, common_effort, share_output


class LoyaltyTeam(LoyaltyKeywords, SolvedTeam):
    """Team production in which effort builds loyalty, and loyalty makes effort worthwhile.

    A loyal member values its teammates' payoffs and minds its own costs less.
    """

    id = "LoyaltyTeam-v0"
    topics = ["free-riding", "loyalty"]
    rules = [share_output, add_loyalty, move_loyalty, *CLOSE_TEAM]
    deterministic = True

    def derived_infos(self) -> Iterator[DerivedInfo]:
        yield from super().derived_infos()
        yield infos.loyalty_lift(self, nash_effort=common_effort(self, share_of_output=1 / self.n_agents))
        yield infos.team_cohesion(self)
