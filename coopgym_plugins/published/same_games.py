"""The seven games whose rules are ours already. Only the time in the full observation differs."""

from coopgym_plugins.environments.benchmark import recovery_race
from coopgym_plugins.environments.case_study import renault_nissan, slcd
from coopgym_plugins.environments.dyadic import partner_hold_up, trust_dilemma
from coopgym_plugins.environments.ecosystem import platform_ecosystem
from coopgym_plugins.environments.extended import reputation_market


class TrustDilemma(trust_dilemma.TrustDilemma):
    """The same game as TrustDilemma-v0."""

    id = "published/TrustDilemma-v0"
    counts_rounds = True


class PartnerHoldUp(partner_hold_up.PartnerHoldUp):
    """The same game as PartnerHoldUp-v0."""

    id = "published/PartnerHoldUp-v0"
    counts_rounds = True


class PlatformEcosystem(platform_ecosystem.PlatformEcosystem):
    """The same game as PlatformEcosystem-v0."""

    id = "published/PlatformEcosystem-v0"
    counts_rounds = True


class RecoveryRace(recovery_race.RecoveryRace):
    """The same game as RecoveryRace-v0."""

    id = "published/RecoveryRace-v0"
    counts_rounds = True


class SLCD(slcd.SLCD):
    """The same game as SLCD-v0."""

    id = "published/SLCD-v0"
    counts_rounds = True


class RenaultNissan(renault_nissan.RenaultNissan):
    """The same game as RenaultNissan-v0."""

    id = "published/RenaultNissan-v0"
    counts_rounds = True


class ReputationMarket(reputation_market.ReputationMarket):
    """The same game as ReputationMarket-v0."""

    id = "published/ReputationMarket-v0"
    counts_rounds = True
