"""The published games follow their equations, and work wherever ours do."""

import gymnasium
import numpy as np
import pettingzoo
import pytest

import coopetition_gym as cg
from playing import episode
from published import equations

EVERY_ID = cg.list_environments(namespace="published")
SAME_AS_OURS = [
    "TrustDilemma", "PartnerHoldUp", "PlatformEcosystem", "RecoveryRace", "SLCD", "RenaultNissan", "ReputationMarket",
]  # fmt: skip


def scripts(rounds, n_agents):
    """Shares of the endowment: anything, even out of range; high; nearly equal; and long spells of high and low."""
    rng = np.random.default_rng(0)
    draws = rng.random((rounds, n_agents))
    spells = rng.choice([0.0, 0.95], (rounds // 16 + 1, n_agents)).repeat(16, axis=0)[:rounds]
    return 1.4 * draws - 0.2, 0.48 + 0.5 * draws, 0.45 + 0.2 * draws, spells + 0.05 * draws


def test_there_is_one_for_each_of_our_games_and_the_default_list_has_none():
    names = [*SAME_AS_OURS, *equations.SETTINGS]
    assert sorted(EVERY_ID) == sorted(f"published/{name}-v0" for name in names)
    assert len(EVERY_ID) == 20
    assert {f"{name}-v0" for name in names} <= set(cg.list_environments())
    assert not set(EVERY_ID) & set(cg.list_environments())


@pytest.mark.parametrize("reward_type", ["private", "integrated", "cooperative"])
@pytest.mark.parametrize("name", equations.SETTINGS)
def test_rewards_observations_and_endings_follow_the_equations(name, reward_type):
    env = cg.make(f"published/{name}-v0", reward_type=reward_type)
    for seed, shares in enumerate(scripts(env.max_steps, env.n_agents)):
        game = equations.Game(name, reward_type, env.reset(seed=seed)[1].get("true_gamma"))
        played = [env.step(action) for action in shares * game.e]
        observations, rewards, terminated, truncated, _ = zip(*played, strict=True)
        expected_observations, expected_rewards = zip(*map(game.step, shares * game.e), strict=True)
        np.testing.assert_allclose(rewards, expected_rewards, rtol=1e-9)
        np.testing.assert_allclose(observations, expected_observations, rtol=1e-6, atol=1e-9)
        assert not any(terminated)
        assert truncated.index(True) == game.rounds - 1
    if name == "CoalitionFormation":
        assert game.returns_to_coalition > 0, "The last script should put members out and take some back."


@pytest.mark.parametrize("name", SAME_AS_OURS)
def test_seven_are_our_games_with_a_count_of_rounds(name):
    ours, published = cg.make(f"{name}-v0"), cg.make(f"published/{name}-v0")
    ours.reset(seed=0), published.reset(seed=0)
    time = ours.n_agents + 3 * ours.n_agents**2
    for played, action in enumerate(scripts(20, ours.n_agents)[1] * ours.endowments, start=1):
        (seen, rewards, *_), (published_seen, published_rewards, *_) = ours.step(action), published.step(action)
        seen[time] = played
        assert published_seen.tolist() == seen.tolist()
        assert published_rewards.tolist() == rewards.tolist()


def test_a_member_that_has_returned_is_the_last_to_be_put_out():
    def script(played):
        shirkers = [0] if played < 15 else [] if played < 60 else [0, 1, 2, 3, 4, 5]
        return [0 if agent in shirkers else 50 for agent in range(6)]

    infos = episode("published/CoalitionFormation-v0", script)[1]
    assert [infos[played]["excluded_agents"] for played in (14, 15, 60, 150)] == [[], [0], [], [1, 2, 3]]


def test_loyalty_that_meets_the_threshold_exactly_is_enough():
    infos = episode("published/CoalitionFormation-v0", [20] * 6)[1]
    assert [infos[played]["coalition_size"] for played in (70, 71)] == [6, 3]


def test_a_negligible_action_ends_the_synergy():
    actions = [1e-11] + [50] * 39
    expected = equations.Game("ApacheProject", "integrated").step(actions)[1]
    assert episode("published/ApacheProject-v0", actions, max_steps=1)[0] == pytest.approx(expected)


@pytest.mark.parametrize(("phase", "size"), [("emergence", 8), ("growth", 15), ("maturity", 40), ("evolution", 35)])
def test_apaches_phase_sets_its_size(phase, size):
    assert len(cg.describe("published/ApacheProject-v0", phase=phase)["agents"]) == size


def test_gamma_comes_from_the_seed_and_can_be_revealed():
    env = cg.make("published/SynergySearch-v0", reveal_gamma_in_obs=True)
    (seen, first), (_, other), (_, again) = (env.reset(seed=seed) for seed in (1, 2, 1))
    assert first["true_gamma"] == again["true_gamma"] != other["true_gamma"]
    assert seen[15:] == pytest.approx([first["true_gamma"]])


def test_the_solver_sees_a_games_own_rule():
    optimum = cg.solve("published/LoyaltyTeam-v0", max_steps=1)["social_optimum"]
    returns = episode("published/LoyaltyTeam-v0", optimum["actions"], max_steps=1, reward_type="private")[0]
    assert optimum["total_payoff"] == pytest.approx(returns.sum())
    assert min(optimum["actions"]) >= 25 - 1e-6


@pytest.mark.parametrize("env_id", EVERY_ID)
def test_gymnasium_and_pettingzoo_find_it(env_id):
    env = gymnasium.make(env_id)
    assert env.reset(seed=0)[0] in env.observation_space
    assert pettingzoo.make("parallel", env_id).environment.id == env_id


@pytest.mark.slow
@pytest.mark.parametrize("env_id", EVERY_ID)
def test_it_passes_the_conformance_kit(env_id):
    cg.check(env_id)
