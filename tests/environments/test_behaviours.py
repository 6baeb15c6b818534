"""Each environment shows what it is for."""

import copy

import numpy as np
import pytest

import coopetition_gym as cg
from playing import batch_returns, episode

AMOUNTS = np.arange(101.0)
RECIPROCITY = cg.list_environments(category="reciprocity")


def best_common(env_id, **params):
    returns = batch_returns(env_id, AMOUNTS[:, None] / 100 * cg.make(env_id).endowments, **params).sum(axis=1)
    return returns.argmax(), returns.max()


def first_agent_tries(env_id, amounts, others, **params):
    return batch_returns(env_id, [[amount, *others] for amount in amounts], **params)[:, 0]


def test_twenty_environments_in_seven_categories():
    built_in = [facts for facts in map(cg.describe, cg.list_environments()) if facts["id"] != "BiaxialSLCD-v0"]
    assert (len(built_in), len({facts["category"] for facts in built_in})) == (20, 7)


def test_total_value_of_the_first_report():
    assert episode("SLCD-v0", [50, 50])[1][1]["total_value"] == pytest.approx(189.77, abs=0.005)


def test_trust_dilemma_tempts_a_little():
    best, _ = best_common("TrustDilemma-v0")
    returns = first_agent_tries("TrustDilemma-v0", AMOUNTS, [best])
    assert 40 < best <= 42
    assert returns.argmax() == pytest.approx(28, abs=1)
    assert returns.max() / returns[best] - 1 == pytest.approx(0.008, abs=0.001)


@pytest.mark.parametrize(("weight", "generous", "stingy"), [(0.8, 8850, 7780), (0, 8010, 8340)])
def test_reputation_wins_partners(weight, generous, stingy):
    for own, expected in ((45, generous), (20, stingy)):
        actions = [[own, 45, 45, 45, 20, 20]] * 200
        returns = batch_returns("DynamicPartnerSelection-v0", actions, range(200), reputation_weight=weight)
        assert returns[:, 0].mean() == pytest.approx(expected, rel=0.01)


def test_an_odd_agent_plays_alone():
    _, infos = episode("DynamicPartnerSelection-v0", [60, 50, 40], n_agents=3, reputation_weight=1)
    assert all(info["partners"].tolist() == [1, 0, -1] for info in infos)
    assert infos[1]["total_value"] == pytest.approx(18 * np.log([61, 51, 41]).sum() + 0.55 * np.sqrt(60 * 50))


def test_recovery_takes_105_rounds_and_does_not_end_the_episode():
    _, infos = episode("RecoveryRace-v0", [60, 60])
    assert [infos[k]["recovery_step"] for k in (104, 105, 150)] == [-1, 105, 105]
    assert infos[0]["recovery_progress"] == 0
    assert infos[104]["recovery_progress"] < 1 <= infos[105]["recovery_progress"]


@pytest.mark.parametrize(("gamma", "best"), [(0.3, 37), (0.5, 44), (0.6, 69), (0.7, 100)])
def test_the_best_investment_depends_on_gamma(gamma, best):
    assert best_common("SynergySearch-v0", gamma_range=(gamma, gamma))[0] == pytest.approx(best, abs=1)


def test_knowing_gamma_is_worth_three_percent():
    common = AMOUNTS[:, None].repeat(2, axis=1)
    gammas = np.linspace(0.2, 0.9, 41)[1::2]
    returns = np.array([batch_returns("SynergySearch-v0", common, gamma_range=(g, g))[:, 0] for g in gammas])
    assert returns.max(axis=1).mean() / returns.mean(axis=0).max() - 1 == pytest.approx(0.03, abs=0.003)


def test_three_probes_classify_gamma():
    games = cg.make_vector("SynergySearch-v0", 20_000)
    high = games.reset(seed=0)[1]["true_gamma"] > 0.6
    first, _, third = (games.step(np.full((20_000, 2), amount))[1].sum(axis=1) for amount in (30, 50, 70))
    assert np.mean((third - first > 20) == high) == pytest.approx(0.87, abs=0.01)


def test_synergy_search_reports_its_rewards():
    env = cg.make("SynergySearch-v0", reveal_gamma_in_obs=True)
    env.reset(seed=3)
    steps = [env.step([40 + 3 * t, 60]) for t in range(13)]
    rewards, (observation, *_, info) = np.array([step[1] for step in steps]), steps[-1]
    assert observation[15:] == pytest.approx([*rewards[-1], info["true_gamma"]])
    assert info["cumulative_rewards"] == pytest.approx(rewards.sum(axis=0))
    assert info["reward_variance"] == pytest.approx(rewards[-10:].mean(axis=1).var())
    assert info["gamma_type"] == ("high_synergy" if info["true_gamma"] > 0.6 else "low_synergy")


def test_contracts_form_every_sixth_round():
    _, infos = episode("CooperativeNegotiation-v0", [50, 50])
    assert (1 + np.flatnonzero(np.diff([info["total_agreements"] for info in infos]))).tolist() == [*range(1, 101, 6)]


def test_reputation_noise_is_seen_but_not_reported():
    games = cg.make_vector("ReputationMarket-v0", 2000, observation="full", reputation_visibility=0.9)
    observations, infos = games.reset(seed=0)
    assert observations[:, 0, -5:].std() == pytest.approx(0.1, rel=0.05)
    assert (observations[:, 0] == observations[:, 1]).all()
    assert (infos["public_reputations"] == 0.5).all()


def test_team_equilibrium_and_optimum():
    info = cg.make("TeamProduction-v0").reset()[1]
    assert (info["nash_equilibrium"], info["social_optimum"]) == pytest.approx((34.24, 50), abs=0.005)
    assert "mean_loyalty" not in info
    replies = first_agent_tries("TeamProduction-v0", AMOUNTS[:51], [34.24] * 3)
    assert replies.argmax() == 34


@pytest.mark.parametrize(("omega", "effort"), [(25, 50), (3, 0), (4, np.exp(-1) / 4)])
def test_the_equilibrium_has_its_limit_at_constant_returns(omega, effort):
    for beta in (1, 1 - 1e-7):
        info = cg.make("TeamProduction-v0", beta=beta, omega=omega).reset()[1]
        assert info["nash_equilibrium"] == pytest.approx(effort, rel=1e-4)


def test_exclusion_deters_free_riding():
    tried = first_agent_tries("CoalitionFormation-v0", [0, 50], [50] * 5, reward_type="private")
    unchecked = first_agent_tries("CoalitionFormation-v0", [0], [50] * 5, reward_type="private", exit_threshold=0)
    assert [*tried, *unchecked] == pytest.approx([3280, 29761, 32797], abs=1)
    assert episode("CoalitionFormation-v0", [2] * 6)[1][-1]["step"] == 16


@pytest.mark.parametrize(("punishment", "free_riding"), [(0, 13_000), (0.5, 11_000), (1, 9000)])
def test_fines_change_what_free_riding_earns(punishment, free_riding):
    returns = first_agent_tries("PublicGoods-v0", [50, 0], [50] * 4, reward_type="private", punishment=punishment)
    assert returns == pytest.approx([10_000, free_riding])


@pytest.mark.parametrize("env_id", RECIPROCITY)
def test_raising_the_stakes_beats_every_constant(env_id):
    env = cg.make(env_id)
    ramp = np.linspace(env.baselines + 2, env.endowments, cg.describe(env_id)["keywords"]["max_steps"]["value"])
    assert 0.105 < episode(env_id, ramp.__getitem__)[0].sum() / best_common(env_id)[1] - 1 < 0.155


@pytest.mark.parametrize(("agent", "expected"), [(0, [17, 27, 58]), (1, [10, 29, 80])])
def test_a_gift_shifts_the_best_response(agent, expected):
    responses = []
    for move in (-5, 0, 5):
        env = cg.make("GiftExchange-v0")
        env.reset()
        for _ in range(20):
            env.step([45, 45])
        env.step(np.roll([45, 45 + move], agent))
        replies = [copy.deepcopy(env).step(np.roll([own, 45 + move], agent))[1][agent] for own in range(81)]
        responses.append(np.argmax(replies))
    assert responses == pytest.approx(expected, abs=1)


@pytest.mark.parametrize(("multiplier", "best"), [(1, 58), (0, 20)])
def test_gifts_repay_a_good_image(multiplier, best):
    params = {"reward_type": "private", "gift_multiplier": multiplier}
    assert first_agent_tries("IndirectReciprocity-v0", AMOUNTS, [60] * 3, **params).argmax() == pytest.approx(
        best, abs=1
    )


def test_sanctions_spare_a_first_offence():
    def earned(own):
        return episode("GraduatedSanction-v0", lambda t: [own(t), *[42] * 5], reward_type="private")[0][0]

    assert [earned(lambda t: 40), earned(lambda t: 20)] == pytest.approx([27_757, 26_012], abs=1)
    assert earned(lambda t: 20 if t == 50 else 40) - earned(lambda t: 40) == pytest.approx(3, abs=0.5)


def test_the_app_store_labels_its_quarters():
    _, infos = episode("AppleAppStore-v0", [50, 40, 30])
    phases = [infos[k]["phase"] for k in (0, 16, 17, 37, 49, 55)]
    assert phases == ["symbiosis", "symbiosis", "maturation", "tension", "crisis", "adjustment"]


def test_explicit_keywords_win_over_phases_and_shorthands_set_defaults():
    def value(env_id, name, **params):
        return cg.describe(env_id, **params)["keywords"][name]["value"]

    assert value("RenaultNissan-v0", "initial_trust", phase="crisis") == 0.3
    assert value("RenaultNissan-v0", "initial_trust", phase="crisis", initial_trust=0.5) == 0.5
    assert value("PartnerHoldUp-v0", "interdependence", strong_dependency=0.1) == [[0, 0.1], [0.85, 0]]
    assert value("ApacheProject-v0", "n_agents", phase="growth") == 15
    assert value("TrustDilemma-v0", "baselines", endowments=[10, 20]) == [4, 8]


def test_without_trust_utility_is_that_of_the_first_report():
    payoffs = episode("SLCD-v0", [5, 70], max_steps=3, reward_type="private")[0]
    utilities, infos = episode("SLCD-v0", [5, 70], max_steps=3, trust_enabled=False, initial_reputation_damage=0.5)
    assert utilities == pytest.approx(payoffs + np.array([0.64, 0.86]) * payoffs[::-1])
    assert {(info["mean_trust"], info["mean_reputation_damage"]) for info in infos} == {(1, 0)}
