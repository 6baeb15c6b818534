"""Any policy can be played in a loop of one's own, where it does what it does when it is scored."""

import numpy as np
import pytest

import coopetition_gym as cg
from action_games import Mixed, Prisoners

REMEMBERING = cg.as_policy(
    lambda seen, memory: (0.3 * seen[..., 17] + memory[..., 0], memory + 0.05), normalize=True, memory=1, history=2
)


def actions_in_a_loop(policy, env, rounds, seed):
    (observations, _), played = env.reset(seed=seed), []
    for _ in range(rounds):
        played.append(policy.act(observations, env))
        observations, *_ = env.step(played[-1])
    return played


@pytest.mark.parametrize(
    ("env_id", "source"),
    [
        ("PartnerHoldUp-v0", "random"),
        ("PartnerHoldUp-v0", "best-response"),
        ("PartnerHoldUp-v0", REMEMBERING),
        ("SynergySearch-v0", "thompson-sampling"),
    ],
)
def test_a_policy_acts_as_it_does_in_run(env_id, source):
    policy = cg.make_policy(source)
    expected = cg.run(env_id, policy, seed=3, max_steps=6).series["actions"][1:]
    env = cg.make(env_id, observation="local", max_steps=6)
    for _ in range(2):  # It forgets the first episode.
        assert np.array(actions_in_a_loop(policy, env, len(expected), seed=3)) == pytest.approx(expected)
    by_name = actions_in_a_loop(policy, cg.make_parallel(env_id, "local+reward", max_steps=6), 1, seed=3)[0]
    assert np.concatenate(list(by_name.values())) == pytest.approx(expected[0])


def test_a_policy_acts_on_the_observations_that_it_is_given():
    policy, games = cg.make_policy("tit-for-tat"), cg.make_vector("TrustDilemma-v0", 2, "local")
    observations = games.step(policy.act(games.reset(seed=0)[0], games))[0].copy()
    observations[1, 0, 1] = 12
    assert policy.act(observations, games)[:, 0] == pytest.approx([70, 12])


def test_discrete_axes_come_as_levels():
    env = cg.make_parallel(Prisoners, "local", endowments=40)
    actions = cg.make_policy("constant:0.9").act(env.reset(seed=0)[0], env)
    assert actions == {"agent_0": 1, "agent_1": 1}
    assert actions["agent_0"] in env.action_space("agent_0")
    played = np.array(actions_in_a_loop(cg.make_policy("random"), cg.make(Mixed, observation="local"), 10, seed=0))
    assert set(played[..., 3].ravel()) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [({"observation": "minimal"}, "observation='local'"), ({"observation": "full"}, "observation='local'"),
     ({"observation": "local", "normalize": True}, "without normalize")],
)  # fmt: skip
def test_an_environment_that_does_not_show_what_it_needs_is_refused(options, message):
    policy, env = cg.make_policy("tit-for-tat"), cg.make("TrustDilemma-v0", **options)
    observations, _ = env.reset(seed=0)
    with pytest.raises(cg.InputError, match=message):
        policy.act(observations, env)
    with pytest.raises(cg.InputError, match=r"policy\.act\(observations, env\)"):
        policy.act(observations)
