"""The eight games. Each is one of the twenty with other defaults."""

from coopgym_plugins.environments.collective_action.public_goods import PublicGoods
from coopgym_plugins.environments.collective_action.team_production import TeamProduction
from coopgym_plugins.environments.dyadic.partner_hold_up import PartnerHoldUp
from coopgym_plugins.environments.dyadic.trust_dilemma import TrustDilemma
from coopgym_plugins.environments.ecosystem.platform_ecosystem import PlatformEcosystem
from coopgym_plugins.environments.extended.cooperative_negotiation import CooperativeNegotiation
from coopgym_plugins.environments.reciprocity.indirect_reciprocity import IndirectReciprocity
from coopgym_plugins.environments.reciprocity.reciprocal_dilemma import ReciprocalDilemma
from coopgym_plugins.hard.partners import held_out

NOISY_AND_LASTING = dict(action_noise=0.02, collapse_threshold=0)
"""Every action slips a little, and no collapse ends the game, so only the agents themselves can punish."""
COSTLY_TRUST = dict(baseline_share=0.6, theta=10)
"""Trust needs 60% of the endowment, while an agent's own payoff peaks near 10%."""


class HardTrustDilemma(TrustDilemma):
    """Two firms must each invest far more than suits them to keep the other's trust.

    It is TrustDilemma-v0 with higher baselines, less value from one's own investment, and noise.
    """

    id = "hard/TrustDilemma-v0"
    defaults = NOISY_AND_LASTING | COSTLY_TRUST
    held_out = held_out("TrustDilemma", cooperation=0.66, defection=0.11)


class HardPartnerHoldUp(PartnerHoldUp):
    """A strong firm is tempted three times as much as the weak one that depends on it, which cannot leave.

    It is PartnerHoldUp-v0 with higher baselines, less value from one's own investment, and noise.
    """

    id = "hard/PartnerHoldUp-v0"
    defaults = NOISY_AND_LASTING | COSTLY_TRUST
    held_out = held_out("PartnerHoldUp", cooperation=0.66, defection=0.11)


class HardPlatformEcosystem(PlatformEcosystem):
    """A platform and four developers all gain from trust, and each gains more by letting the others pay for it.

    It is PlatformEcosystem-v0 with higher baselines, less value from one's own investment, and noise.
    """

    id = "hard/PlatformEcosystem-v0"
    defaults = NOISY_AND_LASTING | COSTLY_TRUST | dict(theta=12)
    held_out = held_out("PlatformEcosystem", cooperation=0.66, defection=0.13)


class HardCooperativeNegotiation(CooperativeNegotiation):
    """Contracts can lock two firms into costly trust, or into mutual neglect.

    It is CooperativeNegotiation-v0 with higher baselines, less value from one's own investment, and noise.
    """

    id = "hard/CooperativeNegotiation-v0"
    defaults = NOISY_AND_LASTING | COSTLY_TRUST
    held_out = held_out("CooperativeNegotiation", cooperation=0.66, defection=0.11)


class HardTeamProduction(TeamProduction):
    """Four members share an output that is greatest at full effort, of which each would give an eighth.

    It is TeamProduction-v0 with lower productivity, and noise.
    """

    id = "hard/TeamProduction-v0"
    defaults = NOISY_AND_LASTING | dict(omega=15)
    held_out = held_out("TeamProduction", cooperation=1.0, defection=0.12)


class HardPublicGoods(PublicGoods):
    """The textbook public goods game for five, in which the only punishment is to give less.

    It is PublicGoods-v0 with private rewards, no fines, and noise.
    """

    id = "hard/PublicGoods-v0"
    defaults = NOISY_AND_LASTING | dict(reward_type="private", punishment=0)
    held_out = held_out("PublicGoods", cooperation=1.0, defection=0.0)


class HardReciprocalDilemma(ReciprocalDilemma):
    """Two firms must keep up costly trust, and each feels every rise and fall in the other's investment.

    It is ReciprocalDilemma-v0 with higher baselines, less value from one's own investment, and noise. Reciprocity
    weighs less, as otherwise cycles of rises would be worth more than steady cooperation.
    """

    id = "hard/ReciprocalDilemma-v0"
    defaults = NOISY_AND_LASTING | COSTLY_TRUST | dict(lambda_R=0.2)
    held_out = held_out("ReciprocalDilemma", cooperation=0.66, defection=0.11)


class HardIndirectReciprocity(IndirectReciprocity):
    """Three agents give gifts that follow a public image, which repays too little to make giving pay by itself.

    It is IndirectReciprocity-v0 with private rewards, little value from one's own investment, and noise.
    """

    id = "hard/IndirectReciprocity-v0"
    defaults = NOISY_AND_LASTING | dict(reward_type="private", n_agents=3, theta=4, gift_multiplier=1.05)
    held_out = held_out("IndirectReciprocity", cooperation=1.0, defection=0.03)
