import json

import numpy as np
import pytest

import coopetition_gym as cg
from coopetition_gym.analysis.equilibria import Opening
from coopetition_gym.catalogue import sources
from coopetition_gym.cli import main
from coopgym_core import Environment, Field

CONCEPTS = ("nash", "coopetitive", "stackelberg", "social_optimum")


def first_rewards(env_id, profiles, seed=0, **params):
    games = cg.make_vector(env_id, len(profiles), **params)
    games.reset(seed=[seed] * len(profiles))
    return games.step(np.array(profiles))[1]


@pytest.mark.parametrize(
    ("n", "omega", "beta", "c"), [(4, 25, 0.7, 1), (2, 3, 0.5, 1), (6, 5, 0.6, 2), (3, 100, 0.9, 1), (40, 30, 0.7, 1)]
)
def test_team_production_has_its_closed_forms(n, omega, beta, c):
    result = cg.solve("TeamProduction-v0", n_agents=n, omega=omega, beta=beta, c=c, max_steps=2)
    nash = min(50, (omega * beta / (c * n ** (2 - beta))) ** (1 / (1 - beta)))
    best = min(50, (omega * beta / c) ** (1 / (1 - beta)) / n)
    welfare = [omega * (n * effort) ** beta - c * n * effort for effort in (best, nash)]
    assert result["nash"]["actions"] == pytest.approx([nash] * n, rel=1e-5)
    assert result["social_optimum"]["actions"] == pytest.approx([best] * n, rel=1e-5)
    assert result["price_of_anarchy"] == pytest.approx(welfare[0] / welfare[1], rel=1e-5)
    assert result["nash"]["multiple"] == (nash < 50)


def test_a_split_that_is_not_unique_is_named():
    nash = cg.solve("TeamProduction-v0")["nash"]
    assert "symmetric" in nash["note"]
    assert np.ptp(nash["others"][0]["actions"]) > 1
    assert sum(nash["others"][0]["actions"]) == pytest.approx(4 * 34.24, rel=1e-4)
    assert cg.solve("TrustDilemma-v0")["nash"]["note"] is None


@pytest.mark.parametrize("loyalty", [[0.5] * 6, [0.5, 0.501, 0.502, 0.503, 0.504, 0.505]])
def test_the_most_loyal_member_sets_the_total_effort(loyalty):
    team = sources.configure("LoyaltyTeam-v0", {"n_agents": 6, "omega": 10, "initial_loyalty": loyalty})
    found = Opening(team).equilibrium("utilities")
    total = (10 * 0.7 * (1 + 0.8 * max(loyalty)) / (6 * (1 - 0.3 * max(loyalty)))) ** (1 / 0.3)
    shares = np.equal(loyalty, max(loyalty)) / loyalty.count(max(loyalty))
    assert found["converged"]
    assert found["actions"] == pytest.approx(total * shares, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(
    ("env_id", "params"),
    [
        ("TrustDilemma-v0", {"baselines": 25}),
        ("PartnerHoldUp-v0", {"baselines": [27, 25], "kappa": 20}),
        ("PlatformEcosystem-v0", {}),
        ("DynamicPartnerSelection-v0", {"n_agents": 5}),
        ("SynergySearch-v0", {}),
        ("ReputationMarket-v0", {}),
        ("PublicGoods-v0", {}),
    ],
)
def test_no_deviation_on_a_fine_grid_pays(env_id, params):
    result, endowments = cg.solve(env_id, max_steps=2, **params), cg.make(env_id, **params).endowments
    for concept, reward_type in (("nash", "private"), ("coopetitive", "integrated")):
        assert result[concept]["converged"]
        for agent, endowment in enumerate(endowments):
            profiles = np.tile(result[concept]["actions"], (1002, 1))
            profiles[1:, agent] = np.linspace(0, endowment, 1001)
            rewards = first_rewards(env_id, profiles, reward_type=reward_type, **params)[:, agent]
            assert rewards.max() <= rewards[0] + 1e-5


def test_a_cliff_at_the_baseline_has_an_equilibrium_on_each_side():
    result = cg.solve("TrustDilemma-v0", baselines=24.5, kappa=50, max_steps=2)
    distrust, trust = 0.5 - 0.45 * 0.5 * (1 + 0.6 * 0.6), 0.5 + 0.15 * 0.5
    nash, below, above = (20 / (1 - 0.7 / 4 * (1 + 0.6 * weight)) - 1 for weight in (0, distrust, trust))
    assert result["nash"]["actions"] == pytest.approx([nash] * 2, rel=1e-6)
    assert result["coopetitive"]["actions"] == pytest.approx([above] * 2, rel=1e-6)
    assert pytest.approx([below] * 2, rel=1e-6) in [other["actions"] for other in result["coopetitive"]["others"]]


@pytest.mark.parametrize("leader", [0, "agent_2"])
def test_a_teams_leader_leaves_the_work_to_the_followers(leader):
    found = cg.solve("TeamProduction-v0", leader=leader, max_steps=2)["stackelberg"]
    assert found["leader"] == (2 if leader else 0)
    assert found["actions"].pop(found["leader"]) == 0
    assert found["actions"] == pytest.approx([4 * 34.24 / 3] * 3, rel=1e-4)


@pytest.mark.parametrize("endowment", [100, 1e5, 1e7])
def test_a_lead_is_right_or_not_converged(endowment):
    """An endowment only adds a constant to the payoffs, until it is so large that rounding hides the peak."""
    found = cg.solve("TrustDilemma-v0", endowments=endowment, max_steps=1)["stackelberg"]
    assert found["converged"] == (endowment < 1e7)
    assert found["actions"][0] == pytest.approx(23.72, abs=0.02 if found["converged"] else 0.5)


def test_the_leader_may_maximise_utility():
    on_payoffs, on_utilities = (cg.solve("SLCD-v0", stackelberg_on=on, max_steps=2) for on in ("payoffs", "utilities"))
    assert on_payoffs["stackelberg"]["payoffs"][0] > on_payoffs["nash"]["payoffs"][0]
    assert on_utilities["stackelberg"]["utilities"][0] > on_utilities["coopetitive"]["utilities"][0]


@pytest.mark.parametrize(("gamma", "best"), [(0.3, 37), (0.5, 44), (0.6, 69), (0.7, 100)])
def test_the_best_constant_follows_the_synergy(gamma, best):
    constant = cg.solve("SynergySearch-v0", gamma_range=(gamma, gamma))["best_constant"]
    assert constant["actions"] == pytest.approx([best, best], abs=1)


def test_unequal_firms_do_better_than_with_a_common_share():
    constant = cg.solve("PlatformEcosystem-v0")["best_constant"]
    env = cg.make("PlatformEcosystem-v0")
    env.reset(seed=0)
    assert sum(env.step(constant["actions"])[1] for _ in range(100)) == pytest.approx(constant["returns"])
    assert constant["total_return"] > 1.001 * constant["common_total_return"]


def test_the_seed_fixes_hidden_draws():
    first, again, other = (cg.solve("SynergySearch-v0", seed=seed, max_steps=2) for seed in (3, 3, 4))
    assert first == again
    assert first["social_optimum"]["total_payoff"] != other["social_optimum"]["total_payoff"]
    rewards = first_rewards("SynergySearch-v0", [first["nash"]["actions"]], seed=3, reward_type="private")
    assert rewards[0] == pytest.approx(first["nash"]["payoffs"])


class NumpyGames:
    """The protocol without the rule engine."""

    def __init__(self, description, num_games, pay):
        self.description, self.pay, self.records = description, pay, np.zeros(num_games, description.dtype)

    def reset(self, mask, seeds, frame):
        self.records[mask] = self.description.initial_records()
        frame.fill(self.records, mask)

    def step(self, actions, frame):
        for name in ("payoffs", "utilities", "rewards"):
            self.records[name] = np.stack(self.pay(*actions.reshape(len(actions), -1).T), axis=1)
        frame.fill(self.records)

    def snapshot(self):
        return self.records.copy()

    def restore(self, records):
        self.records[:] = records


@pytest.fixture
def solve_game(monkeypatch):
    def solve(pay, *more_axes):
        class Plain(Environment):
            id = "Plain-v0"
            fields = more_axes

            def build(self, description, num_games):
                return NumpyGames(description, num_games, pay)

        monkeypatch.setattr(sources, "environment_class", lambda _: Plain)
        return cg.solve(Plain.id, max_steps=1)

    return solve


def test_cournot_has_its_textbook_solutions(solve_game):
    result = solve_game(lambda x, y: (x * (90 - x - y), y * (90 - x - y)))
    assert result["nash"]["actions"] == pytest.approx([30, 30], rel=1e-6)
    assert result["stackelberg"]["actions"] == pytest.approx([45, 22.5], abs=0.05)
    assert sum(result["social_optimum"]["actions"]) == pytest.approx(45, rel=1e-6)
    assert result["price_of_anarchy"] == pytest.approx(9 / 8)
    assert result["social_optimum"]["largest_gain"] == pytest.approx(11.25**2, rel=1e-5)


def test_a_game_without_a_pure_equilibrium_says_so(solve_game):
    result = solve_game(lambda x, y: (1e4 - (x - y) ** 2, (x - y) ** 2))
    assert not result["nash"]["converged"]
    assert result["nash"]["largest_gain"] >= 50**2 / 4
    assert "No convergence" in result["nash"]["note"]
    assert result["price_of_anarchy"] is None


def test_alike_agents_may_have_only_lopsided_equilibria(solve_game):
    nash = solve_game(lambda x, y: ((x - y) ** 2, (x - y) ** 2))["nash"]
    assert nash["converged"]
    assert sorted(nash["actions"]) == [0, 100]


def test_an_equilibrium_that_repels_best_responses_is_found(solve_game):
    nash = solve_game(lambda x, y: (1 - (x - 40 - 2 * (y - 60)) ** 2, 1 - (y - 60 + 2 * (x - 40)) ** 2))["nash"]
    assert nash["converged"]
    assert nash["actions"] == pytest.approx([40, 60], abs=1e-3)


def test_a_narrow_peak_beyond_the_baseline_is_found(solve_game):
    def own(action):
        return -action + 50 * (action > 35.001) * (action < 35.1)

    assert solve_game(lambda x, y: (own(x), own(y)))["nash"]["actions"] == pytest.approx([35.001] * 2, abs=1e-5)


def test_a_gain_that_needs_two_axes_to_move_at_once_is_found(solve_game):
    def own(action, effort):
        return 1 - action / 100 - effort + 5 * (action > 70) * (effort > 0.7)

    effort = Field("effort", "A second axis.", "agent", low=0, high=1, action=True)
    result = solve_game(lambda x, p, y, q: (own(x, p), own(y, q)), effort)
    assert result["axes"] == ["actions", "effort"]
    for concept in CONCEPTS:
        assert np.array(result[concept]["actions"]) == pytest.approx(np.array([[70, 0.7]] * 2), rel=1e-3)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"leader": 7}, "no agent 7"),
        ({"seed": -1}, "seed"),
        ({"stackelberg_on": "luck"}, "stackelberg_on"),
        ({"omeg": 3}, "Did you mean 'omega'"),
        ({"n_agents": 500}, "up to 200 agents"),
    ],
)
def test_bad_input_is_named(keywords, cause):
    with pytest.raises(cg.InputError, match=cause):
        cg.solve("TeamProduction-v0", **keywords)


def test_the_command_prints_a_table_or_json(capsys):
    def output(*options):
        with pytest.raises(SystemExit, match="0"):
            main(
                ["solve", "SLCD-v0", "--set", "gamma=0", "--set", "agent_names=[a,'[b]']", "--leader", "[b]", *options]
            )
        return capsys.readouterr().out

    result = json.loads(output("--json"))
    for concept in ("nash", "stackelberg", "social_optimum"):
        assert result[concept]["actions"] == pytest.approx([19, 19], abs=1e-3)
    assert "The Stackelberg leader is [b]," in output()
