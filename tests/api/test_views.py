import numpy as np
import pytest

import coopetition_gym as cg

D = np.array([[0, 0.3, 0.2], [0.8, 0, 0.15], [0.85, 0.1, 0]])


def after_two_rounds(observation):
    env = cg.make_parallel("AppleAppStore-v0", observation)
    env.reset(seed=0)
    for actions in ([10, 60, 30], [70, 20, 19]):
        observations, *_, infos = env.step(dict(zip(env.agents, actions, strict=True)))
    return env, observations, infos["agent_0"]


def test_the_full_view_and_the_state():
    env, observations, info = after_two_rounds("full")
    actions, trust, damage, dependence, clock, effects, averages = np.split(
        observations["agent_2"], [3, 12, 21, 30, 31, 34]
    )
    assert actions.tolist() == [70, 20, 19]
    assert (trust.sum() - 3) / 6 == pytest.approx(info["mean_trust"])
    assert damage.sum() / 6 == pytest.approx(info["mean_reputation_damage"])
    assert (*dependence, *clock, *effects) == pytest.approx((*D.ravel(), 2 / 66, *info["reciprocity_effects"]))
    assert averages == pytest.approx([35, 32, 21.25])
    assert env.state() == pytest.approx([*observations["agent_0"], 30, 30, 10, 70, 24, 24, 60, 20, 18, 18, 30, 19])


def test_local_and_minimal_views_start_with_the_observer():
    full = after_two_rounds("full")[1]["agent_0"]
    trust, damage, order = full[3:12].reshape(3, 3), full[12:21].reshape(3, 3), [1, 2, 0]
    pairs = [trust[1, order], trust[order, 1], damage[1, order], damage[order, 1], D[1, order]]
    extras = [full[31:34][order], full[34:][order]]
    local = np.concatenate([full[order], *pairs, [80, 24, 1 / 3, 2 / 66], *extras])
    assert after_two_rounds("local")[1]["agent_1"] == pytest.approx(local)
    assert after_two_rounds("minimal")[1]["agent_1"] == pytest.approx([20, *trust[1, order], 2 / 66])


def test_a_partner_is_an_index_in_the_full_view_and_a_one_hot_in_the_local():
    full, info = cg.make("DynamicPartnerSelection-v0").reset(seed=5)
    local, _ = cg.make("DynamicPartnerSelection-v0", observation="local").reset(seed=5)
    assert full[-6:].tolist() == info["partners"].tolist()
    assert (local[:, -6:] == np.eye(6)[(info["partners"] - np.arange(6)) % 6]).all()


def test_gamma_is_in_the_state_but_not_in_the_observation():
    env = cg.make("SynergySearch-v0")
    observation, info = env.reset(seed=0)
    assert observation.shape == (17,)
    assert env.state() == pytest.approx([*observation, info["true_gamma"]])


@pytest.mark.parametrize(("observation", "expected"), [("full", [100, -1, -1]), ("local", [-1, -1, 100])])
def test_later_movers_see_earlier_moves(observation, expected):
    env = cg.make_aec("AppleAppStore-v0", observation)
    env.reset(seed=0)
    env.step([500.0])
    assert env.observe("agent_1")[-3:].tolist() == expected
    assert env.observe("agent_1") in env.observation_space("agent_1")
    hidden = cg.make_aec("AppleAppStore-v0", observation, reveal_moves=False)
    hidden.reset(seed=0)
    assert (hidden.observe("agent_1") == env.observe("agent_1")[:-3]).all()
