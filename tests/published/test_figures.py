"""The figures that the model's authors published, and those that their library gives at commit d2dffd5."""

import numpy as np
import pytest

import coopetition_gym as cg
from playing import batch_returns

TIERS = {
    "TR-1": ["PartnerHoldUp", "PlatformEcosystem", "DynamicPartnerSelection", "SynergySearch", "SLCD"],
    "TR-2": ["TrustDilemma", "RecoveryRace", "RenaultNissan", "CooperativeNegotiation", "ReputationMarket"],
    "TR-3": ["TeamProduction", "LoyaltyTeam", "CoalitionFormation", "ApacheProject", "PublicGoods"],
    "TR-4": ["ReciprocalDilemma", "GiftExchange", "IndirectReciprocity", "GraduatedSanction", "AppleAppStore"],
}
ORACLE_LOYALTY = {
    "ApacheProject": 5_484_826,
    "CoalitionFormation": 421_152,
    "LoyaltyTeam": 123_359,
    "PublicGoods": 182_166,
    "TeamProduction": 89_390,
}
TIT_FOR_TAT = {"TR-1": 34_182, "TR-2": 43_646, "TR-3": 610_835, "TR-4": 110_098}
RANDOM = {"TR-1": 22_762, "TR-2": 27_250, "TR-3": 144_218, "TR-4": 65_103}
PUBLISHED_EPISODES = 50  # Their TitForTat figures fit a mean over this many.
MIDDLE_GAMMA = {"SynergySearch": {"gamma_range": (0.55, 0.55)}}


def constant_return(name, share, **keywords):
    env_id = f"published/{name}-v0"
    return batch_returns(env_id, [share * cg.make(env_id).endowments], **keywords).sum()


def total_returns(name, count, choose, **keywords):
    """An episode's sum of returns in each game. `choose` gets the last actions, the round and the largest endowment."""
    games = cg.make_vector(f"published/{name}-v0", count, "minimal", **keywords)
    observations, _ = games.reset(seed=0)
    totals, alive = np.zeros(count), np.ones(count, bool)
    for played in range(games.max_steps):
        actions = choose(observations[..., 0], played, games.endowments.max())
        observations, rewards, terminated, _, _ = games.step(actions)
        totals += alive * rewards.sum(axis=1)
        alive &= ~terminated
    return totals


@pytest.mark.parametrize(("name", "published"), ORACLE_LOYALTY.items())
def test_oracle_loyalty_which_invests_everything(name, published):
    assert constant_return(name, 1.0) == pytest.approx(published, abs=1)


@pytest.mark.parametrize(("tier", "published"), TIT_FOR_TAT.items())
def test_tit_for_tat_which_copies_the_next_agent(tier, published):
    def copy_next_agent(last_actions, played, largest_endowment):
        actions = np.roll(last_actions, -1, axis=1)
        if played == 0:  # It opens with a half in its first episode only. Later it copies the baselines.
            actions[0] = largest_endowment / 2
        return actions

    first, later = np.mean(
        [total_returns(name, 2, copy_next_agent, **MIDDLE_GAMMA.get(name, {})) for name in TIERS[tier]], axis=0
    )
    assert (first + (PUBLISHED_EPISODES - 1) * later) / PUBLISHED_EPISODES == pytest.approx(published, rel=5e-4)


@pytest.mark.parametrize(("tier", "published"), RANDOM.items())
def test_random_play_up_to_the_largest_endowment(tier, published):
    rng, episodes = np.random.default_rng(0), 400

    def draw(last_actions, played, largest_endowment):
        return rng.uniform(0, largest_endowment, last_actions.shape)

    tier_means = np.mean([total_returns(name, episodes, draw) for name in TIERS[tier]], axis=0)
    standard_error = tier_means.std(ddof=1) * np.sqrt(1 / episodes + 1 / PUBLISHED_EPISODES)
    assert tier_means.mean() == pytest.approx(published, abs=3 * standard_error)


@pytest.mark.parametrize(
    ("name", "share", "in_their_library", "their_best_learner"),
    [
        ("ApacheProject", 0.61, 5_831_332, 5_539_736),
        ("CoalitionFormation", 0.61, 436_588, 424_560),
        ("LoyaltyTeam", 0.66, 126_215, 124_120),
        ("PublicGoods", 0.63, 187_799, 183_372),
        ("TeamProduction", 0.47, 97_144, 90_548),
    ],
)
def test_a_constant_beats_their_best_learner(name, share, in_their_library, their_best_learner):
    found = constant_return(name, share)
    assert found == pytest.approx(in_their_library, rel=4e-7, abs=1)  # Their library works in float32.
    assert found > their_best_learner


@pytest.mark.parametrize(("name", "in_their_library"), [("SynergySearch", 42_139), ("TrustDilemma", 46_267)])
def test_a_constant_half(name, in_their_library):
    assert constant_return(name, 0.5, **MIDDLE_GAMMA.get(name, {})) == pytest.approx(in_their_library, abs=1)
