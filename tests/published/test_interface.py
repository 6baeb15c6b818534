"""The attributes, infos and hints that users of the authors' library reach for."""

import copy
import pickle

import numpy as np
import pytest

import coopetition_gym as cg
from coopgym_core import environment_class
from playing import episode


def info_after(env_id, actions, **keywords):
    env = cg.make(env_id, **keywords)
    env.reset(seed=0)
    return env.step(actions)[4]


@pytest.mark.parametrize("factory", [cg.make, cg.make_parallel, cg.make_aec])
@pytest.mark.parametrize("env_id", ["SLCD-v0", "published/SLCD-v0"])
def test_a_made_environment_has_its_settings_as_read_only_attributes(env_id, factory):
    env = factory(env_id, max_steps=7, reward_type="private", trust_enabled=False)
    assert (env.max_steps, env.reward_type, env.trust_enabled) == (7, "private", False)
    assert env.alpha.tolist() == [0.55, 0.45]
    assert env.interdependence.tolist() == env.D.tolist() == [[0, 0.64], [0.86, 0]]
    for name in ("max_steps", "reward_type", "trust_enabled", "alpha", "interdependence", "D"):
        with pytest.raises(AttributeError, match=f"{name} is fixed"):
            setattr(env, name, getattr(env, name))
    with pytest.raises(ValueError, match="read-only"):
        env.D[0, 1] = 0


@pytest.mark.parametrize("env_id", ["TrustDilemma-v0", "published/TrustDilemma-v0"])
@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("trust_sensitivity", "kappa"), ("trust_building_rate", "lambda_plus"), ("trust_erosion_rate", "lambda_minus")],
)
def test_the_error_for_their_keyword_gives_ours(env_id, theirs, ours):
    with pytest.raises(cg.InputError, match=f"Here it is called '{ours}'"):
        cg.make(env_id, **{theirs: 0.2})


@pytest.mark.parametrize(
    ("name", "keyword"),
    [
        *(("LoyaltyTeam", keyword) for keyword in ("omega", "beta", "c", "phi_B", "phi_C")),
        ("PublicGoods", "multiplier"),
        ("DynamicPartnerSelection", "reputation_weight"),
        ("CooperativeNegotiation", "negotiation_rounds"),
    ],
)
def test_a_keyword_that_changes_no_reward_there_is_refused_with_the_reason(name, keyword):
    with pytest.raises(cg.InputError, match="changes no reward in the authors' game"):
        cg.make(f"published/{name}-v0", **{keyword: 1})
    assert getattr(cg.make(f"{name}-v0", **{keyword: 1}).environment, keyword) == 1


def test_actions_are_everyones_clipped_investments_in_the_units_of_the_model():
    env = cg.make("PartnerHoldUp-v0")
    at_reset = env.reset(seed=0)[1]["actions"]
    assert env.step([500, 30])[4]["actions"].tolist() == [120, 30]
    assert at_reset.tolist() == [42, 28]
    assert info_after("SLCD-v0", [0.5], normalize=True, partners="constant:0.4")["actions"].tolist() == [75, 40]


@pytest.mark.parametrize(
    "env_id", ["DynamicPartnerSelection-v0", "published/DynamicPartnerSelection-v0", "ReputationMarket-v0"]
)
def test_reputation_ranking_has_the_best_first(env_id):
    others = range(2, cg.make(env_id).n_agents)
    assert info_after(env_id, [20, 90] + [50] * len(others))["reputation_ranking"] == [1, *others, 0]


@pytest.mark.parametrize(("namespace", "agreed"), [("", [53, 53]), ("published/", [50, 56])])
def test_current_agreement(namespace, agreed):
    env_id = f"{namespace}CooperativeNegotiation-v0"
    assert info_after(env_id, [50, 56])["current_agreement"].tolist() == agreed
    assert info_after(env_id, [0, 0])["current_agreement"].tolist() == [0, 0]
    assert info_after(env_id, [50, 80])["current_agreement"] is None


@pytest.mark.parametrize("env_id", ["PublicGoods-v0", "published/PublicGoods-v0"])
def test_contribution_rate_is_of_all_endowments_together(env_id):
    info = info_after(env_id, [10, 10, 10, 0, 0], endowments=[10, 10, 10, 10, 60])
    assert info["contribution_rate"] == pytest.approx(0.3)


def test_a_team_is_compared_with_its_equilibrium_and_its_optimum():
    nash = info_after("LoyaltyTeam-v0", [0] * 4)["nash_equilibrium"]
    assert info_after("LoyaltyTeam-v0", [nash] * 4)["loyalty_lift"] == pytest.approx(1)
    assert info_after("LoyaltyTeam-v0", [50] * 4)["loyalty_lift"] == pytest.approx((50 / nash) ** 0.7)
    assert info_after("TeamProduction-v0", [10, 20, 30, 40])["efficiency_ratio"] == pytest.approx(25 / 50)
    futile = info_after("LoyaltyTeam-v0", [10] * 4, beta=1, omega=0.5)
    assert futile["loyalty_lift"] is futile["efficiency_ratio"] is None


@pytest.mark.parametrize(("interdependence", "cohesion"), [([[0, 0.6], [0.2, 0]], 0.75 * 0.8 + 0.25 * 0.4), (0, 0.6)])
def test_team_cohesion_weights_loyalty_by_dependence(interdependence, cohesion):
    env = cg.make("LoyaltyTeam-v0", n_agents=2, initial_loyalty=[0.8, 0.4], interdependence=interdependence)
    assert env.reset(seed=0)[1]["team_cohesion"] == pytest.approx(cohesion)


@pytest.mark.parametrize("env_id", ["CoalitionFormation-v0", "published/CoalitionFormation-v0"])
def test_a_coalition_reports_who_is_out(env_id):
    first, *_, last = episode(env_id, [50, 0, 50, 50, 0, 50], max_steps=20)[1]
    assert (first["excluded_agents"], first["coalition_stability"]) == ([], 1)
    assert (last["excluded_agents"], last["coalition_stability"]) == ([1, 4], 4 / 6)


def test_trust_asymmetry_is_the_weak_firms_trust_less_the_strong_firms():
    info = info_after("PartnerHoldUp-v0", [100, 0])
    assert info["trust_asymmetry"] == info["weak_trust_in_strong"] - info["strong_trust_in_weak"] > 0.2


@pytest.mark.parametrize(
    ("env_id", "years"),
    [("RenaultNissan-v0", "2002-2018"), ("ApacheProject-v0", "2006-2015"), ("published/ApacheProject-v0", "2006-2015")],
)
def test_phase_years(env_id, years):
    assert cg.make(env_id).reset(seed=0)[1]["phase_years"] == years


def test_only_make_reports_the_derived_infos():
    env_id, extra = "PartnerHoldUp-v0", {"actions", "trust_asymmetry"}
    of_make = cg.make(env_id).reset(seed=0)[1]
    assert of_make.keys() - cg.make_vector(env_id, 2).reset(seed=0)[1].keys() == extra
    assert of_make.keys() - cg.make_parallel(env_id).reset(seed=0)[1]["agent_0"].keys() == extra
    assert "trust_asymmetry" in cg.describe(env_id)["infos"]


def test_copies_keep_the_derived_infos():
    env = cg.make("PublicGoods-v0")
    env.reset(seed=0)
    for twin in (pickle.loads(pickle.dumps(env)), copy.deepcopy(env)):
        info = twin.step(np.full(5, 10))[4]
        assert (info["contribution_rate"], info["actions"].tolist()) == (0.2, [10] * 5)


def test_a_subclass_without_the_rule_goes_without_its_derived_info():
    class Unreported(environment_class("PartnerHoldUp-v0")):
        rules = environment_class("TrustDilemma-v0").rules

    assert "trust_asymmetry" not in info_after(Unreported, [60, 40])
