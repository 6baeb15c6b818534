"""Returns under two scripts, against figures from an independent implementation of the model."""

import numpy as np
import pytest

import coopetition_gym as cg

# Waves: rounds, agent 0's return, the sum, the final mean trust. Lapses: rounds, agent 0's return, the sum.
FIGURES = {
    "TrustDilemma-v0": ((100, 18859.89, 40690.60, 0.91050), (100, 20061.22, 33250.66)),
    "PartnerHoldUp-v0": ((100, 17234.73, 41189.43, 0.92624), (3, 504.99, 845.51)),
    "PlatformEcosystem-v0": ((100, 28613.31, 130429.54, 0.96152), (4, 1085.12, 3543.71)),
    "DynamicPartnerSelection-v0": ((50, 7818.20, 48255.79, 0.78984), (50, 7904.83, 45265.89)),
    "RecoveryRace-v0": ((150, 24520.59, 52380.04, 0.78727), (150, 25750.02, 44128.55)),
    "SynergySearch-v0": ((100, 22104.34, 47137.76, 0.94428), (100, 25642.95, 42124.34)),
    "SLCD-v0": ((100, 18861.21, 43662.11, 0.89673), (100, 20267.00, 33273.09)),
    "RenaultNissan-v0": ((100, 17598.71, 40333.51, 0.88806), (100, 18641.77, 32205.74)),
    "CooperativeNegotiation-v0": ((100, 14828.23, 34595.82, 0.59704), (100, 18669.05, 31347.78)),
    "ReputationMarket-v0": ((100, 31269.58, 156360.04, 0.94227), (100, 21334.34, 124194.53)),
    "TeamProduction-v0": ((100, 16558.59, 66351.75, 0.95851), (100, 19254.86, 72267.44)),
    "LoyaltyTeam-v0": ((100, 29474.85, 117174.84, 0.95851), (100, 25324.25, 122871.25)),
    "CoalitionFormation-v0": ((150, 41369.21, 247481.22, 0.98988), (150, 35978.82, 270338.24)),
    "ApacheProject-v0": ((60, 7814.16, 312781.82, 0.98979), (60, 8295.40, 359508.37)),
    "PublicGoods-v0": ((100, 13353.52, 66433.88, 0.96683), (100, 12192.88, 71083.48)),
    "ReciprocalDilemma-v0": ((100, 17821.41, 38669.07, 0.94428), (100, 18547.87, 31488.67)),
    "GiftExchange-v0": ((100, 16192.74, 38997.29, 0.94428), (100, 16845.95, 29253.46)),
    "IndirectReciprocity-v0": ((150, 59395.24, 242517.82, 0.99392), (150, 62296.45, 228826.23)),
    "GraduatedSanction-v0": ((200, 64013.51, 381335.23, 0.99911), (200, 58359.59, 324383.30)),
    "AppleAppStore-v0": ((66, 10970.80, 39278.97, 0.89619), (66, 11061.12, 27114.85)),
}
WITHOUT_CHANCE = {
    "SynergySearch-v0": {"gamma_range": (0.7, 0.7)},
    "DynamicPartnerSelection-v0": {"reputation_weight": 1},
}


def waves(t, n):
    shares = 0.72 + 0.3 * np.sin(0.37 * t + 1.3 * np.arange(n))
    if t in (20, 21):
        shares[-1] = 0.1
    return shares


def lapses(t, n):
    return np.array([0.02 if t % 50 < 18 else 0.9] + [0.9] * (n - 1))


def play(env_id, script):
    env = cg.make(env_id, **WITHOUT_CHANCE.get(env_id, {}))
    _, info = env.reset(seed=0)
    returns, ended = 0, False
    while not ended:
        _, rewards, terminated, truncated, info = env.step(script(info["step"], env.n_agents) * env.endowments)
        returns, ended = returns + rewards, terminated or truncated
    return info["step"], returns[0], returns.sum(), info["mean_trust"]


@pytest.mark.parametrize("env_id", FIGURES)
def test_returns_match_the_published_figures(env_id):
    assert play(env_id, waves) == pytest.approx(FIGURES[env_id][0], rel=1e-5)
    assert play(env_id, lapses)[:3] == pytest.approx(FIGURES[env_id][1], rel=1e-5)
