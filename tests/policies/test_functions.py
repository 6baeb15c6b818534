"""A function sees in `evaluate` exactly what it would see through an adapter."""

import numpy as np
import pytest

import coopetition_gym as cg


def recurrent(observations, memory):
    """It depends on every feature, and on its memory."""
    weights = np.cos(np.arange(observations.shape[-1]))
    memory = 0.8 * memory + np.tanh(observations @ weights)[..., None] * [1, -0.5]
    return 0.3 + 0.1 * np.tanh(memory.sum(axis=-1)), memory


@pytest.mark.parametrize("options", [{}, {"observation": "full"}, {"observation": "local+reward"}, {"history": 3}])
@pytest.mark.parametrize("env_id", ["PartnerHoldUp-v0", "SynergySearch-v0"])
def test_its_return_is_that_of_a_rollout_through_the_adapter(env_id, options):
    games = cg.adapt("vector", env_id, num_games=3, max_steps=20, **options)
    (observations, _), memory = games.reset(seed=[0, 1, 2]), np.zeros((3, 2, 2))
    for _ in range(20):
        assert observations in games.observation_space
        actions, memory = recurrent(observations, memory)
        observations, *_, infos = games.step(actions)
    policy = cg.as_policy(recurrent, normalize=True, memory=2, **options)
    result = cg.evaluate(env_id, policy, episodes=3, brief=True, max_steps=20)
    assert result["mean_return"] == pytest.approx(infos["true_returns"].mean(axis=0), rel=1e-6)


def test_the_last_feature_of_local_and_reward_is_the_scaled_reward():
    games = cg.adapt("vector", "PartnerHoldUp-v0", observation="local+reward")
    assert not games.reset(seed=0)[0][..., -1].any()
    observations, rewards, *_ = games.step([[0.1, 0.7]])
    assert observations[..., -1] == pytest.approx(rewards)


def test_weights_for_each_agent_keep_to_their_seats():
    by_agent = cg.as_policy(lambda seen: 0 * seen[..., 0] + [10, 20, 30], normalize=False, agents=[0, 2, 3])
    actions = cg.run("PublicGoods-v0", [by_agent, "constant:1", "constant:1", by_agent, "constant:1"]).series["actions"]
    assert actions[1].tolist() == [10, 50, 50, 30, 50]
    with pytest.raises(cg.InputError, match="not trained to play"):
        cg.run("PublicGoods-v0", by_agent)


def test_levels_become_evenly_spaced_investments():
    policy = cg.as_policy(lambda seen: np.full(seen.shape[:2], 3), normalize=True, discrete=5)
    assert cg.run("PartnerHoldUp-v0", policy).series["actions"][1].tolist() == [90, 60]


def test_a_bare_function_is_refused_with_a_pointer():
    for use in (cg.evaluate, cg.run, lambda env_id, function: cg.make(env_id, partners=function)):
        with pytest.raises(cg.InputError, match=r"cg\.as_policy"):
            use("SLCD-v0", lambda observations: 0)
    with pytest.raises(TypeError, match="normalize"):
        cg.as_policy(lambda observations: 0)


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (lambda seen: seen[0, :, 0], {}, "gave actions as"),
        (lambda seen: seen[..., :2], {}, "an action for each of"),
        (lambda seen: seen[..., 0] * np.nan, {}, "not finite"),
        (lambda seen: (seen[..., 0], seen), {}, "give as_policy its size"),
        (lambda seen, memory: seen[..., 0], {"memory": 1}, "must return actions, memory"),
        (lambda seen, memory: (seen[..., 0], seen), {"memory": 1}, "gave a memory as"),
        (lambda seen: seen[..., 0] * 0 + 0.5, {"discrete": 3}, "whole levels"),
    ],
)
def test_a_wrong_output_is_named(function, options, message):
    with pytest.raises(cg.InputError, match=message):
        cg.run("SLCD-v0", cg.as_policy(function, normalize=True, **options))


def with_a_network_for_each(amounts):
    return lambda seen: np.stack([0 * seen[:, agent, 0] + amounts[agent] for agent in range(seen.shape[1])], axis=1)


def test_each_agent_gets_its_own_network_although_no_seats_were_named():
    by_agent = cg.as_policy(with_a_network_for_each([10, 20, 30, 40, 45]), normalize=False)
    assert cg.run("TrustDilemma-v0", ["constant", by_agent]).series["actions"][1].tolist() == [50, 20]
    result = cg.evaluate("PublicGoods-v0", "constant", partners={3: by_agent, 1: by_agent}, brief=True, max_steps=2)
    assert result["mean_action"] == pytest.approx([25, 20, 25, 40, 25])


def test_networks_for_some_of_the_agents_must_name_their_seats():
    for_two = cg.as_policy(with_a_network_for_each([10, 20]), normalize=False)
    result = cg.evaluate("PublicGoods-v0", "constant", partners={3: for_two, 1: for_two}, brief=True, max_steps=2)
    assert result["mean_action"] == pytest.approx([25, 10, 25, 20, 25])
    with pytest.raises(cg.InputError, match=r"agents=\["):
        cg.run("PublicGoods-v0", ["constant", for_two, "constant"])


def test_a_function_that_treats_agents_alike_gets_only_those_that_it_plays():
    def mean_of_its_agents(seen):
        return seen[..., 12].mean(axis=1, keepdims=True) + 0 * seen[..., 0]

    played = cg.run("PartnerHoldUp-v0", ["constant", cg.as_policy(mean_of_its_agents, normalize=False)])
    assert played.series["actions"][1, 1] == 80


def test_every_part_of_a_module_is_left_in_its_mode():
    torch = pytest.importorskip("torch")
    module = torch.nn.Sequential(torch.nn.Dropout().eval(), torch.nn.Linear(16, 1))
    cg.run("TrustDilemma-v0", cg.as_policy(module, normalize=True), max_steps=2)
    assert [part.training for part in module.modules()] == [True, False, True]


@pytest.mark.parametrize(("option", "limit"), [({"memory": 10**10}, "100000"), ({"history": 10**9}, "1000")])
def test_a_huge_memory_or_history_is_refused_at_once(option, limit):
    with pytest.raises(cg.InputError, match=f"equal to {limit}\\."):
        cg.as_policy(recurrent, normalize=True, **option)
